"""`jetgraph landmarks`"""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...errors import InputError
from .. import options
from ..folders import FolderRun, folder_command
from ..leave_one_out import print_check
from ..printing import Column, counted, note

if TYPE_CHECKING:
    from ...batch import Record
    from ...example import Example
    from ...formats import Annotation
    from ...morphometrics.ruler import Ruler

COLUMNS = [
    Column("specimen", 0),
    Column("found"),
    Column("score", 3),
    Column("reliability", 2),
    Column("mirrored"),
    Column("units_per_pixel", 8),
    Column("remark"),
]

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
Units = Annotated[
    float | None, typer.Option(metavar="NUMBER", help="The scale of all pictures; with --ruler, of the first example.")
]
RulerBox = Annotated[
    str | None, typer.Option(metavar="X,Y,W,H", help="The ruler in the first example. It gives each picture its scale.")
]
KeepGuesses = Annotated[
    bool, typer.Option("--keep-guesses", help="Each picture holds a specimen: write even the best guess, flagged.")
]
Mirror = Annotated[
    bool | None, typer.Option("--mirror/--no-mirror", help="Search for the mirror image too. --all does by default.")
]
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
    ruler: RulerBox = None,
    every: Annotated[bool, typer.Option("--all", help="Mark every specimen in a picture, in reading order.")] = False,
    semilandmarks: options.Semilandmarks = None,
    keep_guesses: KeepGuesses = False,
    advice: Annotated[int, typer.Option(min=0, metavar="N", help="How many pictures to suggest marking next.")] = 5,
    scale: options.Scale = None,
    angle: options.Angle = None,
    mirror: Mirror = None,
    method: options.Method = None,
    adapt: options.Adapt = True,
    features: options.Features = None,
) -> None:
    """Place the examples' landmarks in other pictures."""
    from ...example import precedence
    from ...formats import (
        annotation_files,
        choose_format,
        describe_left_out,
        landmark_files,
        read_examples,
        sliders_file,
        write_annotations,
        write_sliders,
    )
    from ...formats.writing import HOLD_SEVERAL
    from ...model import Model
    from ...morphometrics.curves import Semilandmarks, have_curves
    from ...morphometrics.tracing import CurveTracer
    from ..placing import Placed, Placing

    if not (paths and output) and not (check and not output):
        raise InputError("Give the pictures to mark and -o OUT, or --check to measure the examples alone.")
    if run.report and not output:
        raise InputError("--report shows the pictures that were marked; give them, and -o OUT.")
    search, by_model = (
        options.search_options(scale, angle, bool(mirror)),
        options.given(method=method, features=features),
    )
    specimens = read_examples(annotations, pictures, unrotated=unrotated, require_pictures=True)
    examples = _examples(specimens, annotations)
    if examples[0].landmarks is None and not examples[0].curves:
        raise InputError(f"{annotations}: it has boxes or areas but no landmarks; mark points in at least one picture.")
    if not paths or not output:
        print_check(examples, search | by_model, run.as_json)
        if paths:
            note("Only the examples were checked; add -o OUT to mark the pictures.")
        return
    format, targets = choose_format(output, format), run.collect(paths)
    if every and format not in HOLD_SEVERAL:
        raise InputError(f"{format} holds one specimen a picture; for --all, choose from {', '.join(HOLD_SEVERAL)}.")
    if units_per_pixel is not None and not 0 < units_per_pixel < math.inf:
        raise InputError(f"--units-per-pixel is {units_per_pixel}; give a positive number.")
    marked, ordered = options.examples_by_file(specimens), sorted(examples, key=precedence)
    own = {picture: marked[picture.resolve()] for picture in targets if picture.resolve() in marked}
    units = _units(targets, own, units_per_pixel, scales, ruler is not None)
    spaced = None if semilandmarks is None else Semilandmarks(ordered, options.parse_counts(semilandmarks))
    inputs = [*annotation_files(annotations), *options.example_files(specimens), *filter(None, [scales])]
    sliders = sliders_file(output)
    run.prepare(inputs, [*dict.fromkeys(landmark_files(output, targets, format).values()), *[sliders] * bool(spaced)])
    rule = None if ruler is None else _ruler(ruler, examples[0], units_per_pixel)
    tracer = CurveTracer(ordered) if have_curves(examples) else None
    model = Model(tracer.examples if tracer else ordered, **by_model)
    if check:
        print_check(examples, search | by_model, run.as_json)
    if adapt and model.method == "elastic":
        model = run.adapted(model, search)
    job = Placing(model, search | options.given(mirror=mirror), every, keep_guesses, tracer, rule)
    results = Placed(own, units, model.landmark_names, every, spaced)
    shown = {"specimen": every, "mirrored": every or mirror or model.both_hands, "units_per_pixel": rule}
    for _ in run.records(job, [column for column in COLUMNS if shown.get(column.key, True)], _remark, results.add):
        pass
    if not results.annotations:
        return
    how = {"unrotated": unrotated, "force": run.force, "keep_guesses": keep_guesses}
    if left_out := write_annotations(output, results.annotations, format, **how):
        note(describe_left_out(output, left_out))
    if spaced:
        write_sliders(sliders, spaced.sliders)
        note(f"Wrote the semilandmarks' neighbours, which geomorph's gpagen takes as `curves`, to {sliders}.")
    _note_losses(output, format, examples, results.annotations, bool(units or rule))
    results.summarise(output, len(left_out), advice, model.features)


def _examples(specimens: list[Example], file: Path) -> list[Example]:
    from ...example import accepted_examples

    examples = accepted_examples(specimens)
    if placed := len(specimens) - len(examples):
        note(f"Not used as examples: {counted(placed, 'specimen')} in {file}, placed by a program and not accepted.")
    return examples


def _ruler(text: str, first: Example, units_per_pixel: float | None) -> Ruler:
    from ...morphometrics.ruler import Ruler

    box = options.parse_box(text, "--ruler")
    if not (box and (units := units_per_pixel or first.units_per_pixel)):
        raise InputError(
            f"{first.picture}: --ruler needs the scale of this first example, and its file has none; divide a length "
            "on the ruler by its pixels, and pass that as --units-per-pixel."
        )
    return Ruler(first.picture, box, units)


def _units(
    pictures: list[Path], own: dict[Path, list[Example]], given: float | None, file: Path | None, has_ruler: bool
) -> dict[Path, float]:
    """The scales that are known before any ruler is read. Without one they are for every picture, or for none."""
    from ...formats import read_scales

    units = dict.fromkeys(pictures, given) if given and not has_ruler else {}
    if not given if has_ruler else file:  # a ruler's given scale may be in other units than the examples' own
        units |= {picture: one.units_per_pixel for picture in own for one in own[picture] if one.units_per_pixel}
    if file is not None:
        units |= read_scales(file, pictures)
        for picture in (picture for picture in pictures if picture not in units and not has_ruler):
            raise InputError(f"{file}: it has no scale for {picture}; add one, or give the rest --units-per-pixel.")
    return units


def _remark(record: Record) -> Record:
    from ...report.cards import remark

    words = [remark(record) if record["found"] else "best guess" if record["guess"] else "points missing"]
    words += ["a second specimen"] * record["second"] + ["no ruler"] * (record.get("ruler") is False)
    return {"remark": "; ".join(filter(None, words))}


def _note_losses(
    output: Path, format: str, examples: list[Example], written: list[Annotation], has_units: bool
) -> None:
    from ...formats.writing import HOLD_CURVES, HOLD_SCALE

    if any(one.curves for one in written) and format not in HOLD_CURVES:
        note(f"{output} lacks the curves, which its format cannot hold; these can: {', '.join(HOLD_CURVES)}.")
    if has_units and format not in HOLD_SCALE:
        note(f"{output} is in pixels: its format cannot hold a scale; these can: {', '.join(HOLD_SCALE)}.")
    elif not has_units and any(example.units_per_pixel for example in examples):
        note(f"The examples have a scale, but {output} is in pixels; pass --ruler, --scales or --units-per-pixel.")
    if has_units and (bare := dict.fromkeys(str(one.picture) for one in written if not one.units_per_pixel)):
        note(f"No ruler was found, and so no scale written, for: {', '.join(bare)}. Give theirs with --scales.")
        if format == "tps":
            note("Until then geomorph reads all specimens in pixels.")
    if format == "tps" and any(one.has_missing and not one.is_unusable for one in written):
        note(f"{output} has missing points, as -1 -1; in geomorph, read it with negNA = TRUE.")
