"""`jetgraph gallery list|remove|calibrate`"""

from pathlib import Path
from typing import Annotated

import typer

from ...errors import InputError
from ...extras import import_extra
from ...files import check_outputs, write_bytes
from .. import options
from ..folders import finish, named_pictures
from ..printing import Column, Printer, complain, counted, note, progress, text_column

PLOT_SUFFIXES = (".png", ".svg", ".pdf")
# The ranks that the CMC curve shows.
RANKS = 20

command = typer.Typer(help="List, remove from or calibrate a gallery.")


@command.command("list")
def list_names(gallery: options.GalleryPath, as_json: options.Json = False) -> None:
    """Print each name with its number of entries."""
    from ...gallery import Gallery

    with Gallery(gallery, create=False) as opened:
        counts = opened.counts
    print_record = Printer([text_column("name", counts), Column("entries", 0)], as_json)
    for name, entries in counts.items():
        print_record({"name": name, "entries": entries})
    if not counts:
        note(f"{gallery} is empty.")


@command.command("remove")
def remove(gallery: options.GalleryPath, names: Annotated[list[str], typer.Argument(metavar="NAME...")]) -> None:
    """Erase all entries of these names, leaving no trace in the file."""
    from ...gallery import Gallery

    with Gallery(gallery, create=False) as opened:
        opened.remove(*names)
        note(f"Removed {counted(len(set(names)), 'name')}; {gallery} holds {counted(len(opened.names), 'name')}.")


@command.command("calibrate")
def calibrate(
    gallery: options.GalleryPath,
    false_accepts: Annotated[
        float, typer.Option(metavar="RATE", help="The share of strangers that may get a name, such as 0.01.")
    ],
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[PATH...]", help="Pictures, named as by enroll. By default the entries themselves."),
    ] = None,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw CMC and ROC, as PNG, SVG or PDF.")] = None,
    as_json: options.Json = False,
    force: options.Force = False,
) -> None:
    """Set the threshold for giving a name from your own pictures, and store it in the gallery."""
    from ...batch import map_pictures, plain
    from ...gallery import Gallery
    from ...pictures import load_matchable
    from ...report.curves import plot_calibration

    names = named_pictures(paths) if paths else {}
    if plot:
        if plot.suffix.lower() not in PLOT_SUFFIXES:
            raise InputError(f"{plot}: a plot's name ends in {', '.join(PLOT_SUFFIXES)}; choose one of them.")
        import_extra("matplotlib", "plot", "--plot")
        check_outputs([plot], [gallery, *names], force)
    with Gallery(gallery, create=False) as opened:
        readable = []
        for outcome in map_pictures(lambda picture: load_matchable(picture).shape, names) if names else ():
            if outcome.error:
                complain(outcome.error)
            else:
                readable.append((names[outcome.picture], outcome.picture))
        result = opened.calibrate(
            false_accepts, readable if paths else None, lambda trials, total: progress(trials, total, "Pictures")
        )
    record = {
        "threshold": result.threshold,
        "strangers": len(result.stranger_margins),
        "false_accepts": result.false_accepts(),
        "known": len(result.known_margins),
        "true_accepts": result.true_accepts(),
        "first_rank": result.within_rank(1),
    }
    Printer([Column(key, 4 * isinstance(value, float)) for key, value in record.items()], as_json)(plain(record))
    if not record["known"]:
        note("No name has a second picture, so how many known pictures get their name is not measured or plotted.")
    elif plot:
        within_rank = [result.within_rank(rank) for rank in range(1, RANKS + 1)]
        chosen = result.false_accepts(), result.true_accepts()
        write_bytes(plot, plot_calibration(within_rank, result.roc(), chosen, plot.suffix))
    finish(len(names), len(names) - len(readable))
