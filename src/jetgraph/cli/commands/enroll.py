"""`jetgraph enroll`"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...errors import InputError
from ...files import check_outputs, output_stems, write_bytes
from .. import options
from ..folders import OVERLAY_SUFFIX, collect_pictures, finish, named_pictures
from ..printing import Printer, complain, counted, note, progress, text_column

if TYPE_CHECKING:
    from ...example import Example
    from ...gallery import Gallery

# Pictures a transaction: each one waits for the disk.
BATCH = 32


def command(
    gallery: Annotated[Path, typer.Argument(metavar="GALLERY", help="The gallery's file; it is made if need be.")],
    paths: options.Paths,
    name: Annotated[
        str | None, typer.Option(metavar="N", help="By default a sub-folder's name, or else the file's stem.")
    ] = None,
    box: options.BoxText = None,
    mask: options.Mask = None,
    annotations: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Each picture's own box or landmarks, in any landmark format.")
    ] = None,
    pictures: options.Pictures = None,
    unrotated: options.Unrotated = False,
    as_json: options.Json = False,
    overlay: options.Overlay = None,
    force: options.Force = False,
    features: options.Features = None,
) -> None:
    """Add pictures to a gallery. What it already holds is not added again."""
    from ...example import Example
    from ...formats import read_examples
    from ...gallery import Gallery
    from ...pictures import encode_picture
    from ...report import show

    if name is not None and not name.strip():
        raise InputError("--name is empty; give a name, or leave it out.")
    names = named_pictures(paths) if name is None else dict.fromkeys(collect_pictures(paths), name)
    examples = {picture: Example(picture) for picture in names}
    if annotations:
        examples = _marked(list(names), read_examples(annotations, pictures, unrotated=unrotated), annotations)
    marks = options.given(box=options.parse_box(box), mask=mask)
    entries = {picture: (names[picture], replace(examples[picture], **marks)) for picture in names}
    stems = zip(names, output_stems(list(names)), strict=True)
    drawings = {picture: overlay / f"{stem}{OVERLAY_SUFFIX}" for picture, stem in stems} if overlay else {}
    check_outputs(drawings.values(), filter(None, [gallery, mask, annotations, *names]), force)
    print_record = Printer([text_column("image", names), text_column("name", names.values())], as_json)
    failures = 0
    with Gallery(gallery, **options.given(features=features)) as opened:
        for picture, error in progress(_enrol(opened, entries), len(entries), "Pictures"):
            if error:
                failures += 1
                complain(error)
                continue
            print_record({"image": str(picture), "name": names[picture]})
            if overlay:
                write_bytes(drawings[picture], encode_picture(show(entries[picture][1]), ".jpg"))
        note(f"{gallery} holds {counted(len(opened.names), 'name')}.")
    finish(len(entries), failures)


def _marked(pictures: list[Path], examples: list[Example], annotations: Path) -> dict[Path, Example]:
    marked = options.examples_by_file(examples)
    for picture in pictures:
        if (count := len(marked.get(picture.resolve(), ()))) != 1:
            raise InputError(f"{annotations}: it marks {counted(count, 'object')} in {picture}; mark exactly one.")
    return {picture: marked[picture.resolve()][0] for picture in pictures}


def _enrol(gallery: Gallery, entries: dict[Path, tuple[str, Example]]) -> Iterator[tuple[Path, str | None]]:
    """Each picture once it is stored, or with the reason why it is not."""
    from ...batch import attempt

    pictures = list(entries)
    for batch in (pictures[first : first + BATCH] for first in range(0, len(pictures), BATCH)):
        try:
            gallery.enroll_many([entries[picture] for picture in batch])
        except InputError, MemoryError:  # find out which are bad; those stored already are not stored twice
            enrol_one = partial(attempt, lambda picture: gallery.enroll(*entries[picture]))
            yield from ((picture, enrol_one(picture).error) for picture in batch)
        else:
            yield from ((picture, None) for picture in batch)
