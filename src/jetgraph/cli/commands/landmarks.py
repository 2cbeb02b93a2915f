"""`jetgraph landmarks`"""

import math
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...errors import InputError
from .. import options
from ..folders import FolderRun, folder_command
from ..leave_one_out import print_check
from ..printing import Column, counted, note

if TYPE_CHECKING:
    import numpy as np

    from ...batch import Output, Record
    from ...example import Example
    from ...formats import Annotation
    from ...model import Model

COLUMNS = [Column("found"), Column("score", 3), Column("reliability", 2), Column("remark")]

OutputPath = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="OUT", help="Ends in .tps, .csv, .json (COCO), .xml or .pts.")
]
Format = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="tps, csv, csv-wide, imagej, coco, dlib, deeplabcut; into a folder: labelme, pts, stereomorph.",
    ),
]
Check = Annotated[bool, typer.Option("--check", help="Measure the error on the examples, leaving one out in turn.")]
Units = Annotated[float | None, typer.Option(metavar="NUMBER", help="The physical scale of all the pictures.")]
Scales = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Each picture's scale: a CSV of image,units_per_pixel, or a TPS.")
]


@folder_command
def command(
    run: FolderRun,
    annotations: Annotated[
        Path, typer.Argument(metavar="ANNOTATIONS", help="The marked examples: a landmark file, or a folder of them.")
    ],
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="PATH", readable=False, help="Pictures, or folders of them.")
    ] = None,
    output: OutputPath = None,
    format: Format = None,
    pictures: options.Pictures = None,
    unrotated: options.Unrotated = False,
    check: Check = False,
    units_per_pixel: Units = None,
    scales: Scales = None,
    advice: Annotated[int, typer.Option(min=0, metavar="N", help="How many pictures to suggest marking next.")] = 5,
    scale: options.Scale = None,
    angle: options.Angle = None,
    mirror: options.Mirror = False,
    method: options.Method = None,
) -> None:
    """Place the examples' landmarks in other pictures."""
    from ...example import precedence
    from ...formats import (
        annotation_files,
        choose_format,
        describe_left_out,
        landmark_files,
        read_examples,
        write_annotations,
    )
    from ...model import Model

    if not (paths and output) and not (check and not output):
        raise InputError("Give the pictures to mark and -o OUT, or --check to measure the examples alone.")
    if run.report and not output:
        raise InputError("--report shows the pictures that were marked; give them, and -o OUT.")
    search, by_method = options.search_options(scale, angle, mirror), options.given(method=method)
    specimens = read_examples(annotations, pictures, unrotated=unrotated, require_pictures=True)
    examples = _examples(specimens, annotations)
    if examples[0].landmarks is None and not examples[0].curves:
        raise InputError(f"{annotations}: it has boxes or areas but no landmarks; mark points in at least one picture.")
    if not paths or not output:
        print_check(examples, search | by_method, run.as_json)
        if paths:
            note("Only the examples were checked; add -o OUT to mark the pictures.")
        return
    format, targets = choose_format(output, format), run.collect(paths)
    own = _own_examples(specimens, targets)
    units = _units(targets, own, units_per_pixel, scales)
    inputs = [*annotation_files(annotations), *options.example_files(specimens), *filter(None, [scales])]
    run.prepare(inputs, list(dict.fromkeys(landmark_files(output, targets, format).values())))
    model = Model(sorted(examples, key=precedence), **by_method)
    if check:
        print_check(examples, search | by_method, run.as_json)
    results = _Results(own, units, model.landmark_names)
    columns = [*COLUMNS[:-1], Column("mirrored"), COLUMNS[-1]] if mirror else COLUMNS
    for _ in run.records(partial(_place, model, search), columns, _remark, results.add):
        pass
    if results.annotations:
        left_out = write_annotations(output, results.annotations, format, unrotated=unrotated, force=run.force)
        if left_out:
            note(describe_left_out(output, left_out))
        _note_losses(output, format, examples, bool(units))
        if format == "tps" and any(one.has_missing and not one.is_unusable for one in results.annotations):
            note(f"{output} has missing points, as -1 -1; in geomorph, read it with negNA = TRUE.")
        results.summarise(output, len(left_out), advice)


def _examples(specimens: "list[Example]", file: Path) -> "list[Example]":
    from ...example import accepted_examples

    examples = accepted_examples(specimens)
    if placed := len(specimens) - len(examples):
        note(f"Not used as examples: {counted(placed, 'specimen')} in {file}, placed by a program and not accepted.")
    return examples


def _own_examples(examples: "list[Example]", pictures: list[Path]) -> "dict[Path, Example]":
    """The pictures that the annotations have too, with one specimen."""
    marked = options.examples_by_file(examples)
    return {picture: found[0] for picture in pictures if len(found := marked.get(picture.resolve(), [])) == 1}


def _units(
    pictures: list[Path], own: "dict[Path, Example]", everywhere: float | None, file: Path | None
) -> dict[Path, float]:
    """A scale for every picture or for none: a mixture would pass pixels for millimetres."""
    from ...formats import read_scales

    if everywhere is not None and not 0 < everywhere < math.inf:
        raise InputError(f"--units-per-pixel is {everywhere}; give a positive number.")
    units = dict.fromkeys(pictures, everywhere) if everywhere else {}
    if file is not None:
        units |= {picture: example.units_per_pixel for picture, example in own.items() if example.units_per_pixel}
        units |= read_scales(file, pictures)
        for picture in (picture for picture in pictures if picture not in units):
            raise InputError(f"{file}: it has no scale for {picture}; add one, or give the rest --units-per-pixel.")
    return units


def _place(model: "Model", search: dict[str, Any], pixels: "np.ndarray") -> "Output":
    from ...batch import Output
    from ...formats import Annotation

    match = model.match(pixels, **search)
    placed = Annotation.from_match(match)
    points = {"landmarks": placed.landmarks, "confidence": placed.origin.confidence, "curves": placed.curves}
    record = {**options.match_record(match), "landmark_names": placed.names, **points, "appearance": match.appearance}
    return Output([record], result=match)


class _Results:
    """Gathers the records as annotations. The points that a person set or accepted stay."""

    def __init__(self, own: "dict[Path, Example]", units: dict[Path, float], names: tuple[str, ...]) -> None:
        self._own, self._units, self._names = own, units, names or None
        self.annotations: list[Annotation] = []
        self._placed: list[Any] = []

    def add(self, record: "Record") -> "Record":
        import numpy as np

        from ...batch import plain
        from ...formats import Annotation
        from ...provenance import Provenance

        picture, appearance = Path(record["image"]), np.array(record.pop("appearance"), np.float32)
        landmarks = np.array(record["landmarks"], float).reshape(-1, 2)
        confidence = np.array(record["confidence"], float)
        origin = Provenance(np.zeros(len(landmarks), bool), False, confidence, record["reliability"])
        curves = tuple(np.array(curve, float) for curve in record["curves"])
        result = Annotation(picture, landmarks, self._names, curves, None, self._units.get(picture), origin)
        if own := self._own.get(picture):
            result = result.under(Annotation.from_example(own))
        origin = result.origin
        if not origin.accepted:
            judged = {key: record[key] for key in ("found", "reliability")}
            self._placed.append(SimpleNamespace(picture=picture, appearance=appearance, **judged))
        self.annotations.append(result)
        record |= {"manual": origin.accepted, "found": origin.accepted or record["found"]}
        record |= {"reliability": origin.reliability, "units_per_pixel": result.units_per_pixel}
        return record | plain({"landmarks": result.landmarks, "confidence": origin.confidence, "curves": result.curves})

    def summarise(self, output: Path, left_out: int, advice: int) -> None:
        from ...checking import advise
        from ...results import RELIABLE

        missed = sum(not placed.found for placed in self._placed)
        doubtful = sum(placed.found and placed.reliability < RELIABLE for placed in self._placed)
        note(f"Wrote {counted(len(self.annotations) - left_out, 'picture')} to {output}.")
        if missed:
            note(f"The object was not found in {counted(missed, 'picture')}.")
        if doubtful:
            note(f"Look at the {counted(doubtful, 'picture')} with a reliability below {RELIABLE}.")
        if advice and len(self._placed) > 1:
            note("To improve the model most, mark these next and add them to the examples:")
            for index in advise(self._placed, min(advice, len(self._placed) // 2)):
                note(f"  {self._placed[index].picture}")


def _remark(record: "Record") -> "Record":
    from ...report.cards import remark

    return {"remark": remark(record) if record["found"] else "points missing"}


def _note_losses(output: Path, format: str, examples: "list[Example]", has_units: bool) -> None:
    from ...formats.writing import HOLD_CURVES, HOLD_SCALE

    if any(example.curves for example in examples) and format not in HOLD_CURVES:
        note(f"{output} lacks the curves, which its format cannot hold; these can: {', '.join(HOLD_CURVES)}.")
    if has_units and format not in HOLD_SCALE:
        note(f"{output} is in pixels: its format cannot hold a scale; these can: {', '.join(HOLD_SCALE)}.")
    elif not has_units and any(example.units_per_pixel for example in examples):
        note(f"The examples have a scale, but {output} is in pixels; pass --units-per-pixel or --scales to add one.")
