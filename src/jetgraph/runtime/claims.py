"""One run at a time for each output."""

import glob
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ..errors import InputError
from ..files import discard_drafts, hidden_name, write_error


@contextmanager
def claimed(places: Iterable[Path], files: Collection[Path]) -> Iterator[None]:
    """Keep other runs from these outputs, and remove the drafts that a killed one left.

    `files` are all that the run writes. Each of `places` is one of them, or a folder that holds some.
    """
    places = list(places)
    with ExitStack() as stack:
        for lock, place in {side_file(place, place in files, ".lock"): place for place in places}.items():
            stack.enter_context(_locked(lock, place))
        for file in (Path(os.path.realpath(place)) for place in places if place in files):
            discard_drafts(file.parent, glob.escape(hidden_name(file.name)))
        for folder, suffix in {(file.parent, file.suffix) for file in files if file not in places}:
            discard_drafts(folder, f"*{suffix}")
        yield


def side_file(place: Path, is_file: bool, suffix: str) -> Path:
    """A hidden file beside an output file, or inside an output folder, however that is spelt."""
    place = Path(os.path.realpath(place))
    return place.with_name(hidden_name(place.name + suffix)) if is_file else place / f".jetgraph{suffix}"


@contextmanager
def _locked(path: Path, place: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    made = [folder for folder in path.parents if not folder.exists()]
    try:
        lock = FileLock(path, timeout=0).acquire()  # the system frees it if the process is killed
    except Timeout:
        raise InputError(f"{place}: another run is writing it; wait for that one, or choose another name.") from None
    except OSError as error:
        raise write_error(place, error) from error
    try:
        with lock:
            try:
                yield
            finally:
                with suppress(OSError):  # as on Windows, where freeing the lock removes it
                    path.unlink()
    finally:
        with suppress(OSError):  # the run wrote something
            for folder in made:
                folder.rmdir()
