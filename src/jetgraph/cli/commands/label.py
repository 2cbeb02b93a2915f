"""`jetgraph label`"""

import math
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...errors import InputError
from .. import options
from ..folders import FolderRun, folder_command
from ..printing import Column, counted, note
from .solve import Seed, Solver

if TYPE_CHECKING:
    import numpy as np

    from ...batch import Output, Record
    from ...example import Example
    from ...model import Model

COLUMNS = [Column("found"), Column("score", 3), Column("reliability", 2), Column("areas")]
AREAS_HEADER = ("image", "part", "name", "pixels", "found", "reliability")
# The sub-folder for masks that are only guesses.
NOT_FOUND = "not-found"


@folder_command
def command(
    run: FolderRun,
    example: Annotated[Path, typer.Argument(metavar="EXAMPLE", help="A picture of the object, or a folder of them.")],
    mask: Annotated[
        Path, typer.Argument(metavar="MASK", help="Its parts, as a picture or a LabelMe file; or a folder of them.")
    ],
    paths: options.Paths,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="For the masks, areas.csv and overlays/.")
    ],
    box: options.BoxText = None,
    method: Annotated[str, typer.Option(metavar="NAME", help="'elastic', or 'regions' (2002).")] = "elastic",
    solver: Solver = "auto",
    seed: Seed = 0,
    rough: Annotated[
        str, typer.Option(metavar="NAME", help="What places the parts roughly: 'elastic' or 'wavelet-network'.")
    ] = "elastic",
    unlabelled_cost: Annotated[
        float, typer.Option(metavar="COST", help="Leave regions unlabelled that fit worse than this; try 0.2.")
    ] = math.inf,
    scale: options.Scale = None,
    angle: options.Angle = None,
    mirror: options.Mirror = False,
    adapt: options.Adapt = True,
    features: options.Features = None,
) -> None:
    """Label the example's parts in other pictures, and measure their areas."""
    from ...formats import csv_writer
    from ...model import Model
    from ...parts import check_options
    from ...results import RELIABLE, UNLABELLED

    check_options(method, solver, rough, unlabelled_cost)
    settings = {"method": method, "solver": solver, "rough": rough, "unlabelled_cost": unlabelled_cost, "rng": seed}
    settings |= (search := options.search_options(scale, angle, mirror))
    pairs = _pairs(example, mask)
    if box and len(pairs) > 1:
        raise InputError(f"--box fits one example, and {example} holds {len(pairs)}; leave it out.")
    examples = [_example(*pair, box) for pair in pairs]
    run.collect(paths)
    run.overlay = run.overlay or output / "overlays"
    run.prepare(
        [file for pair in pairs for file in pair],
        [output / "areas.csv"],
        [(output, ".png"), (output / NOT_FOUND, ".png")],
    )
    model = Model(examples, **options.given(features=features))
    parts = [*model.parts_model.numbering.parts[1:], *[UNLABELLED] * (unlabelled_cost < math.inf)]
    model, guesses, doubts = run.adapted(model, search) if adapt else model, 0, []
    with csv_writer(output / "areas.csv", AREAS_HEADER) as write:
        for record in run.records(partial(_label, model, settings, parts, output), COLUMNS, _shown):
            guesses += not record["found"]
            doubts.append(record["reliability"] < RELIABLE)
            for part, pixels in record["areas"].items():
                name = record["part_names"].get(part)
                write((record["image"], int(part), name, pixels, record["found"], record["reliability"]))
    if guesses:
        note(f"The object was not found in {counted(guesses, 'picture')}; guessed masks are in {output / NOT_FOUND}.")
    options.suggest_features(model.features, sum(doubts), len(doubts))


def _pairs(example: Path, mask: Path) -> list[tuple[Path, Path]]:
    """Pictures with their masks. In folders, they are paired by name."""
    from ...pictures import find_pictures
    from ...pictures.folders import SUFFIXES, walk

    if example.is_dir() != mask.is_dir():
        raise InputError(f"Only one of {example} and {mask} is a folder; give two files, or two folders.")
    if not example.is_dir():
        return [(example, mask)]
    # LabelMe saves beside the picture, which is then no mask.
    files = walk(mask, {".json"} if mask.samefile(example) else {".json", *SUFFIXES})
    masks = {file.relative_to(mask).with_suffix(""): file for file in files}
    keys = {picture: picture.relative_to(example).with_suffix("") for picture in find_pictures([example])}
    pairs = [(picture, masks[key]) for picture, key in keys.items() if key in masks]
    if not pairs:
        raise InputError(f"{mask}: no mask there has the name of a picture in {example}; name them alike.")
    if len(pairs) < len(keys):
        note(f"Leaving out {counted(len(keys) - len(pairs), 'example')} without a mask in {mask}.")
    return pairs


def _example(picture: Path, mask: Path, box: str | None) -> Example:
    from ...example import Example
    from ...formats import read_parts
    from ...pictures.labels import MAX_PARTS

    drawn = read_parts(mask, picture)
    if not 0 < drawn.parts.max() <= MAX_PARTS:
        raise InputError(f"{mask}: its highest part is {drawn.parts.max()}; number the parts from 1 to {MAX_PARTS}.")
    return Example(
        picture, box=options.parse_box(box), parts=drawn.parts, part_names=drawn.part_names, palette=drawn.palette
    )


def _label(model: Model, settings: dict[str, Any], parts: list[int], folder: Path, pixels: np.ndarray) -> Output:
    import numpy as np

    from ...batch import Output
    from ...pictures import encode_parts

    result = model.label(pixels, **settings)
    areas = {part: np.count_nonzero(result.parts == part) if result.match.found else None for part in parts}
    record = {**options.match_record(result.match), "areas": areas, "part_names": dict(result.part_names)}
    record["reliability"] = result.reliability
    mask = encode_parts(result.parts, result.palette, result.part_names)
    return Output([record], {(folder if result.match.found else folder / NOT_FOUND, ".png"): mask}, result)


def _shown(record: Record) -> Record:
    areas = [f"{record['part_names'].get(part, part)}: {area}" for part, area in record["areas"].items()]
    return {"areas": areas if record["found"] else None}
