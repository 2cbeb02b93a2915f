"""`jetgraph find`"""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .. import options
from ..folders import FolderRun, folder_command
from ..printing import POSE, Column, without_guess

if TYPE_CHECKING:
    import numpy as np

    from ...batch import Output
    from ...model import Model

COLUMNS = [Column("found"), Column("score", 3), Column("reliability", 2)]

CROP_NAME = re.compile(r"(.*)\.crop[0-9]+\.png", re.DOTALL)


@folder_command
def command(
    run: FolderRun,
    example: Annotated[Path, typer.Argument(metavar="EXAMPLE", help="A picture of the object, or annotations.")],
    paths: options.Paths,
    box: options.BoxText = None,
    mask: options.Mask = None,
    every: Annotated[bool, typer.Option("--all", help="Find every instance, best first.")] = False,
    scale: options.Scale = None,
    angle: options.Angle = None,
    mirror: options.Mirror = False,
    method: options.Method = None,
    crops: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Cut out what is found, aligned with the example, into DIR.")
    ] = None,
    pictures: options.Pictures = None,
    unrotated: options.Unrotated = False,
) -> None:
    """Find the example's object: its place, size and angle."""
    from ...example import Example, accepted_examples
    from ...formats import annotation_files, is_annotation, read_examples
    from ...model import Model

    search = options.search_options(scale, angle, mirror)
    examples, files = [Example(example)], []
    if is_annotation(example):
        examples = accepted_examples(read_examples(example, pictures, unrotated=unrotated, require_pictures=True))
        files = annotation_files(example)
    examples[0] = replace(examples[0], **options.given(box=options.parse_box(box), mask=mask))
    run.collect(paths)
    inputs = [*files, *options.example_files(examples), *([mask] if mask else [])]
    run.prepare(inputs, (), [(crops, _crop_suffix(0))] if crops else [], _earlier_crops(crops, set(run.stems.values())))
    job = partial(
        _find, Model(examples, **options.given(method=method)), search, every, crops, bool(run.overlay or run.report)
    )
    for _ in run.records(job, [*COLUMNS, *POSE, *[Column("mirrored")] * mirror], without_guess):
        pass


def _crop_suffix(index: int) -> str:
    return f".crop{index + 1}.png" if index else ".crop.png"


def _earlier_crops(folder: Path | None, stems: set[str]) -> list[tuple[str, Path]]:
    """The files that a second and further instances could replace, however many are found."""
    files = sorted(folder.rglob("*.crop*.png")) if folder else []
    names = ((file, CROP_NAME.fullmatch(file.relative_to(folder or "").as_posix())) for file in files)
    return [(found[1], file) for file, found in names if found and found[1] in stems]


def _find(
    model: "Model", search: dict[str, Any], every: bool, crops: Path | None, draws: bool, pixels: "np.ndarray"
) -> "Output":
    from ...batch import Output
    from ...pictures.saving import encode_pixels

    matches = model.find_all(pixels, **search) if every else [model.match(pixels, **search)]
    found = enumerate(match for match in matches if match.found)
    files = {(crops, _crop_suffix(n)): encode_pixels(model.crop(pixels, match)) for n, match in found if crops}
    guess = [replace(model.match(pixels, **search), found=False)] if draws and not matches else []
    return Output([options.match_record(match) for match in matches] or [{"found": False}], files, matches or guess)
