"""`jetgraph review`"""

import threading
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...errors import InputError
from ...extras import import_extra
from .. import options
from ..folders import collect_pictures, finish
from ..printing import complain, counted, note, progress
from .landmarks import Format, Mirror, Units

if TYPE_CHECKING:
    from ...review.importing import Imported
    from ...review.store import ReviewFile
    from ...review.study import Study


def command(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="The pictures, in it and below it.")],
    annotations: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Landmarks to start from. The file is never changed.")
    ] = None,
    pictures: options.Pictures = None,
    unrotated: options.Unrotated = False,
    every: Annotated[
        bool, typer.Option("--all", help="A picture may hold several specimens. The review remembers this.")
    ] = False,
    parts: Annotated[
        str | None, typer.Option(metavar="NAME,...", help="Paint these parts, in place of landmarks. It is remembered.")
    ] = None,
    store: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where edits are kept, if not in FOLDER/jetgraph-review.db.")
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="The port; 0 picks a free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page, or only print its address.")] = True,
    export: Annotated[Path | None, typer.Option(metavar="OUT", help="Write the results, and open no page.")] = None,
    format: Format = None,
    accepted_only: Annotated[bool, typer.Option("--accepted-only", help="Export only the accepted pictures.")] = False,
    units_per_pixel: Units = None,
    semilandmarks: options.Semilandmarks = None,
    force: options.Force = False,
    scale: options.Scale = None,
    angle: options.Angle = None,
    mirror: Mirror = None,
    adapt: options.Adapt = True,
    features: options.Features = None,
) -> None:
    """Place and correct landmarks, curves or parts in the browser."""
    from ...formats import annotation_files
    from ...review.importing import import_annotations
    from ...review.store import FILE_NAME, ReviewFile
    from ...review.study import Study

    if not folder.is_dir():
        raise InputError(f"{folder}: there is no such folder; name the folder that holds the pictures.")
    store, search = store or folder / FILE_NAME, options.search_options(scale, angle, bool(mirror))
    if export:
        if not (annotations or store.exists()):
            raise InputError(f"{store}: there is no such review; run the command without --export first.")
    elif format or accepted_only or semilandmarks or force:
        raise InputError("--format, --accepted-only, --semilandmarks and --force belong to --export; add it.")
    else:
        for module in ("flask", "waitress"):
            import_extra(module, "review", "jetgraph review")
    names = _pictures_in(folder)
    inputs = annotation_files(annotations) if annotations else []
    exporting: dict[str, Any] = {"inputs": inputs, "unrotated": unrotated, "units_per_pixel": units_per_pixel}
    exporting["semilandmarks"] = None if semilandmarks is None else options.parse_counts(semilandmarks)
    with closing(ReviewFile(store)) as opened:
        _set_kind(opened, every, parts, bool(annotations or format or semilandmarks or unrotated))
        _set_features(opened, features)
        if annotations:
            _note_import(import_annotations(opened, folder.resolve(), names, annotations, pictures, unrotated))
        study = Study(folder.resolve(), names, opened, search | options.given(mirror=mirror), adapt)
        _note_absences(study)
        if export:
            _export(study, export, format=format, accepted_only=accepted_only, force=force, **exporting)
        else:
            from ...review.server import serve

            serve(study, partial(_announce, study, browser), port, **exporting)
            note(f"Stopped. Your edits are in {store}; run the same command to go on.")


def _set_kind(store: ReviewFile, every: bool, parts: str | None, is_for_landmarks: bool) -> None:
    from ...pictures.paints import MAX_PARTS

    settings = store.read()[0]
    names = settings["parts"] if parts is None else [name.strip() for name in parts.split(",")]
    if names and (settings["names"] or settings["all"]):
        raise InputError(f"{store.path}: this review has landmarks; keep the parts in another with --store.")
    if names and (every or is_for_landmarks):
        raise InputError("A review of parts takes no --all, --annotations, --format, --semilandmarks or --unrotated.")
    if not all(names) or len(set(names)) < len(names) or len(names) > MAX_PARTS:
        raise InputError(f"--parts is {parts!r}; give 1 to {MAX_PARTS} different names, as head,wing.")
    if names[: len(settings["parts"])] != settings["parts"]:
        raise InputError(f"{store.path}: its parts are {','.join(settings['parts'])}; name new ones after those.")
    store.write({"all": every or settings["all"], "parts": names})


def _set_features(store: ReviewFile, given: str | None) -> None:
    """They are remembered, so that an export has the guesses that the page showed. A folder is stored in full."""
    from ...pretrained.network import network_for

    features = given or store.read()[0]["features"]
    try:
        network = network_for(features)
    except InputError as error:
        raise error if given else InputError(f"{error} Or go on with this review by --features jets.") from None
    store.write({"features": f"dinov2:{network.folder}" if network and network.folder else features})


def _pictures_in(folder: Path) -> list[str]:
    from ...review.folder import is_inside

    pictures, resolved = collect_pictures([folder]), folder.resolve()
    inside = [picture.relative_to(folder).as_posix() for picture in pictures if is_inside(picture, resolved)]
    if not inside:
        raise InputError(f"{folder}: its pictures are links that lead out of it; name the folder that holds the files.")
    if left_out := len(pictures) - len(inside):
        note(f"Leaving out {counted(left_out, 'picture')} behind links that lead out of {folder}.")
    return inside


def _note_import(imported: Imported | None) -> None:
    if imported is None:
        return
    note(f"Took {counted(imported.accepted, 'marked picture')} from the annotations.")
    if imported.open:
        note(f"A program placed the points of {counted(imported.open, 'other')}; only those that a person set stay.")
    if imported.kept:
        note(f"For {counted(imported.kept, 'picture')}, your edits in this review count instead of the annotations.")


def _note_absences(study: Study) -> None:
    if lost := study.lost():
        note(f"{counted(len(lost), 'marked picture')} cannot be used; the marks are kept. {lost[0].problem}")
    if elsewhere := study.examples_elsewhere():
        note(f"{counted(len(elsewhere), 'example')} outside the folder will guide the placing, but not be shown.")


def _announce(study: Study, browser: bool, address: str, single_use_address: str) -> None:
    import webbrowser

    _complain_of_pictures(study)
    note(f"Reviewing {counted(len(study.indices), 'picture')} at this address. Press Ctrl+C here when you are done.")
    print(address, flush=True)
    if browser:  # some browsers keep the call waiting until they are closed
        threading.Thread(target=webbrowser.open, args=[single_use_address], daemon=True).start()


def _export(study: Study, path: Path, **choices: Any) -> None:
    from ...formats import choose_format
    from ...review.exporting import export
    from ...review.exporting_parts import export_parts
    from ...review.placer import Placer
    from ...review.scale_reader import read_waiting
    from ...runtime.parallel import imap

    if not study.parts:
        choose_format(path, choices["format"])  # before the work
    if not choices["accepted_only"]:
        for _ in progress(Placer(study).place_waiting(), len(study.waiting()), "Pictures"):
            pass
    for _ in progress(read_waiting(study, imap), len(study.unread()), "Rulers"):
        pass
    failures = _complain_of_pictures(study)
    for remark in [
        *study.faults,
        *study.ruler_faults,
        *(export_parts if study.parts else export)(study, path, **choices),
    ]:
        note(remark)
    finish(len(study.indices), failures)


def _complain_of_pictures(study: Study) -> int:
    problems = [one.problem for one in study.specimens if one.problem and not one.slot]
    for problem in problems:
        complain(problem)
    return len(problems)
