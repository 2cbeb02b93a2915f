"""`jetgraph identify`"""

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from .. import options
from ..folders import FolderRun, folder_command
from ..printing import Column

if TYPE_CHECKING:
    import numpy as np

    from ...batch import Output, Record
    from ...gallery import Gallery

COLUMNS = [Column("status", width=10), Column("name", width=14), Column("score", 3, 6), Column("runners-up")]


@folder_command
def command(
    run: FolderRun,
    gallery: options.GalleryPath,
    paths: options.Paths,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="How many names of the ranking to print.")] = 5,
    exhaustive: Annotated[bool, typer.Option("--exhaustive", help="Match every entry, with no shortlist.")] = False,
    method: options.Method = None,
    device: options.Device = None,
    features: options.Features = None,
) -> None:
    """Say which of the gallery's entries each picture shows."""
    from ...gallery import Gallery

    with Gallery(gallery, create=False, **options.given(method=method, device=device, features=features)) as opened:
        run.collect(paths)
        run.prepare([gallery])
        for _ in run.records(partial(_identify, opened, exhaustive, top), COLUMNS, _runners_up):
            pass


def _identify(gallery: Gallery, exhaustive: bool, top: int, pixels: np.ndarray) -> Output:
    from ...batch import Output

    answer = gallery.identify(pixels, exhaustive=exhaustive)
    record = {
        "status": answer.status,
        "name": answer.name,
        "score": answer.ranking[0][1] if answer.ranking else None,
        "message": answer.message or None,
        "ranking": answer.ranking[:top],
        "match": answer.match and options.match_record(answer.match),
    }
    return Output([record], result=answer)


def _runners_up(record: Record) -> Record:
    others = record["ranking"][record["name"] is not None :]
    return {"runners-up": [f"{name} {score:.3f}" for name, score in others]}
