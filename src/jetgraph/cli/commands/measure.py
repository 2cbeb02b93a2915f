"""`jetgraph measure`"""

import csv
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...errors import InputError
from ...files import check_outputs
from .. import options
from ..printing import Column, Printer, counted, note, text_column

if TYPE_CHECKING:
    from ...morphometrics.measuring import Measurements

# The table on the screen has this many outliers at most, and a message names this many specimens.
OUTLIERS_SHOWN, NAMES_SHOWN = 30, 10


def command(
    landmarks: Annotated[Path, typer.Argument(metavar="LANDMARKS", help="A landmark file, or a folder of them.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="OUT.csv", help="A row for each specimen.")],
    distance: Annotated[
        list[str] | None, typer.Option(metavar="NAME=A,B", help="Add the distance between landmarks. May be repeated.")
    ] = None,
    angle: Annotated[
        list[str] | None, typer.Option(metavar="NAME=A,B,C", help="Add the angle at landmark B. May be repeated.")
    ] = None,
    semilandmarks: options.Semilandmarks = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write a page of the shape space and the outliers.")
    ] = None,
    pictures: options.Pictures = None,
    unrotated: options.Unrotated = False,
    as_json: options.Json = False,
    force: options.Force = False,
) -> None:
    """Measure size, shape, distances and angles, and find outliers."""
    from ...formats import annotation_files, read_shapes
    from ...formats.reading import read_shown
    from ...morphometrics.measuring import measure, with_semilandmarks

    for file, suffixes in (output, (".csv",)), (report, (".html", ".htm")):
        if file and file.suffix.lower() not in suffixes:
            raise InputError(f"{file}: end its name in {suffixes[0]}.")
    check_outputs([output, *filter(None, [report])], annotation_files(landmarks), force)
    counts = None if semilandmarks is None else options.parse_counts(semilandmarks)
    distances, angles = _named(distance, "--distance", "A,B"), _named(angle, "--angle", "A,B,C")
    specimens = read_shapes(landmarks)
    result = measure(specimens, distances, angles, counts)
    shown = with_semilandmarks(read_shown(landmarks, pictures, unrotated), counts) if report else []
    result.write(output, force=force)
    _print(result, as_json)
    _summarise(result, output)
    if counts is None and any(one.curves for one in specimens):
        note("The curves were passed over; --semilandmarks N adds N points of each to the shape.")
    if report:
        from ...report.shape_space import write_shape_report

        if absent := write_shape_report(report, landmarks.name, result, shown, [*distances, *angles]):
            note(f"The report lacks the picture of {counted(absent, 'specimen')}; name their folder with --pictures.")
        note(f"Wrote the report to {report}.")


def _named(texts: list[str] | None, option: str, form: str) -> dict[str, list[str]]:
    named = {}
    for text in texts or []:
        name, _, listed = map(str.strip, " ".join(text.splitlines()).partition("="))
        if not (name and listed) or name in named:
            raise InputError(f"{option} is {text!r}; write it as NAME={form}, each with a name of its own.")
        named[name] = [cell.strip() for cell in next(csv.reader([listed], skipinitialspace=True))]
    return named


def _print(result: Measurements, as_json: bool) -> None:
    """All rows as JSON, or else the outliers, worst first."""
    from ...batch import plain

    table, rows = result.table, list(range(len(result.scores)))
    if not as_json:
        outliers = filter(table["outlier"].__getitem__, rows)
        rows = sorted(outliers, key=lambda row: -table["outlier_score"][row])[:OUTLIERS_SHOWN]
    columns = [text_column("image", (table["image"][row] for row in rows)), Column("specimen", 0)]
    print_record = Printer([*columns, Column("outlier_score", 1), Column("outlier_landmark")], as_json)
    for row in rows:
        print_record(plain({name: column[row] for name, column in table.items()}))


def _summarise(result: Measurements, output: Path) -> None:
    import numpy as np

    table, unit = result.table, "the scales' unit" if result.has_scale else "pixels"
    specimens, points = counted(len(result.scores), "specimen"), counted(len(result.landmark_names), "landmark")
    note(f"Wrote {specimens} of {points} to {output}, with lengths in {unit}.")
    if len(result.variances):
        shares = (f"pc{n} {share:.0%}" for n, share in enumerate(result.variances[:3] / result.variances.sum(), 1))
        note(f"Shares of the variance in shape: {', '.join(shares)}.")
    is_whole = table["missing"] == 0
    for remark, chosen in {
        "Without a size or shape, for missing landmarks": ~is_whole,
        "Without lengths, for want of a scale": np.isnan(table["units_per_pixel"]) & result.has_scale,
        "Doubtful": table["doubtful"] & is_whole,
        "Mirrored to fit the others": table["mirrored"],
        "Outliers to look at": table["outlier"],
    }.items():
        if names := [table["image"][row] for row in np.flatnonzero(chosen)]:
            note(f"{remark} ({len(names)}): {', '.join(names[:NAMES_SHOWN])}{', …' * (len(names) > NAMES_SHOWN)}")
