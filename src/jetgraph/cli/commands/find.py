"""`jetgraph find`"""

import re
from dataclasses import dataclass, replace
from itertools import chain, groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...errors import InputError
from .. import options
from ..folders import FolderRun, collect_pictures, folder_command
from ..printing import POSE, Column, counted, note, text_column, without_guess

if TYPE_CHECKING:
    import numpy as np

    from ...batch import Output
    from ...model import Model
    from ...results import Match

COLUMNS = [Column("found"), Column("score", 3), Column("reliability", 2)]

CROP_NAME = re.compile(r"(.*)\.crop[0-9]+\.png", re.DOTALL)


@folder_command
def command(
    run: FolderRun,
    example: Annotated[
        Path, typer.Argument(metavar="EXAMPLE", help="A picture, annotations, or a folder of pictures that compete.")
    ],
    paths: options.Paths,
    box: options.BoxText = None,
    mask: options.Mask = None,
    every: Annotated[bool, typer.Option("--all", help="Find every instance, best first.")] = False,
    most: Annotated[int | None, typer.Option(metavar="N", min=1, help="Find up to this many instances.")] = None,
    alike: Annotated[
        bool | None,
        typer.Option("--alike/--same", help="Any of its kind; or this very thing, as from a bare picture."),
    ] = None,
    min_score: Annotated[float, typer.Option(metavar="SCORE", min=0, max=1, help="Find nothing that scores less.")] = 0,
    scale: options.Scale = None,
    angle: options.Angle = None,
    mirror: options.Mirror = False,
    method: options.Method = None,
    features: options.Features = None,
    crops: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Cut out what is found, aligned with the example, into DIR.")
    ] = None,
    pictures: options.Pictures = None,
    unrotated: options.Unrotated = False,
) -> None:
    """Find the example's object: its place, size and angle."""
    from ...example import Example, accepted_examples
    from ...formats import annotation_files, is_annotation, read_examples
    from ...formats.reading import folder_annotations
    from ...model import Model

    search, files = options.search_options(scale, angle, mirror) | options.given(alike=alike), []
    if example.is_dir() and not folder_annotations(example):
        if box or mask:
            raise InputError(f"{example}: --box and --mask describe one example; crop each of these pictures instead.")
        groups = {path.relative_to(example).as_posix(): [Example(path)] for path in collect_pictures([example])}
    else:
        examples = [Example(example)]
        if is_annotation(example):
            examples = accepted_examples(read_examples(example, pictures, unrotated=unrotated, require_pictures=True))
            files = annotation_files(example)
        groups = {"": [replace(examples[0], **options.given(box=options.parse_box(box), mask=mask)), *examples[1:]]}
    run.collect(paths)
    inputs = [*files, *options.example_files(list(chain(*groups.values()))), *([mask] if mask else [])]
    run.prepare(inputs, (), [(crops, _crop_suffix(0))] if crops else [], _earlier_crops(crops, set(run.stems.values())))
    settings = options.given(method=method, features=features)
    models = {name: Model(examples, **settings) for name, examples in groups.items()}
    job = _Find(models, search, every or most is not None, most, min_score, crops, bool(run.overlay or run.report))
    columns = [*[text_column("example", groups)] * ("" not in groups), *COLUMNS, *POSE, *[Column("mirrored")] * mirror]
    records = groupby(run.records(job, columns, without_guess), lambda record: record["image"])
    if count := sum(next(own)["look_alikes"] for _, own in records):
        note(f"Passed over {counted(count, 'look-alike')}; --alike finds those too.")
    if features not in (None, "jets") and not any(
        model.seeks_kind if alike is None else alike for model in models.values()
    ):
        note("The network was not used, since pixels decide on this very thing; add --alike for any of its kind.")


def _crop_suffix(index: int) -> str:
    return f".crop{index + 1}.png" if index else ".crop.png"


def _earlier_crops(folder: Path | None, stems: set[str]) -> list[tuple[str, Path]]:
    """The files that a second and further instances could replace, however many are found."""
    files = sorted(folder.rglob("*.crop*.png")) if folder else []
    names = ((file, CROP_NAME.fullmatch(file.relative_to(folder or "").as_posix())) for file in files)
    return [(found[1], file) for file, found in names if found and found[1] in stems]


@dataclass(frozen=True)
class _Find:
    """The job for one picture. Several models compete, and each place goes to the one that scores best there."""

    models: dict[str, Model]
    search: dict[str, Any]
    every: bool
    most: int | None
    min_score: float
    crops: Path | None
    draws: bool

    def __call__(self, pixels: np.ndarray) -> Output:
        from ...batch import Output
        from ...pictures.saving import encode_pixels

        seen = [(name, match) for name, model in self.models.items() for match in self._seen(model, pixels)]
        places: list[tuple[str, Match]] = []
        for name, match in sorted(seen, key=lambda pair: (not pair[1].found, -pair[1].score)):
            if not any(name != rival and _share_a_place(match, other) for rival, other in places):
                places.append((name, match))
        kept = [pair for pair in places if pair[1].found][: self.most] if self.every else places[:1]
        passed = sum(match.look_alikes for _, match in (places if self.every else kept))
        records = [options.given(example=name or None) | options.match_record(match) for name, match in kept]
        files = {
            (self.crops, _crop_suffix(n)): encode_pixels(self.models[name].crop(pixels, match))
            for n, (name, match) in enumerate(kept)
            if self.crops and match.found
        }
        drawn = [match for _, match in kept or places[:1]]
        if self.draws and not drawn:
            drawn = [replace(next(iter(self.models.values())).match(pixels, **self.search), found=False)]
        return Output([{**record, "look_alikes": passed} for record in records or [{"found": False}]], files, drawn)

    def _seen(self, model: Model, pixels: np.ndarray) -> list[Match]:
        if self.every:
            found = model.find_all(pixels, **self.search)
            matches = [*found, *(replace(match, look_alikes=1) for match in found.look_alikes)]
        else:
            matches = [model.match(pixels, **self.search)]
        return [replace(match, found=match.found and match.score >= self.min_score) for match in matches]


def _share_a_place(*matches: Match) -> bool:
    from ...engine.places import OVERLAP, overlap

    def pose(match: Match) -> np.ndarray:
        x, y, width, height = match.example_box
        return match.warp.matrix @ [[width, 0, x + (width - 1) / 2], [0, height, y + (height - 1) / 2], [0, 0, 1]]

    return overlap(pose(matches[0]), pose(matches[1]), 1.0, 1.0) > OVERLAP
