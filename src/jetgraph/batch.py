"""A job over many pictures: in order, with flat memory, going on after a failure and after an interruption."""

import json
import math
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from .errors import InputError
from .files import PathLike, write_bytes, write_error
from .pictures import UNNAMED, find_pictures, load_pixels, picture_header
from .pictures.planes import chosen_plane, in_chosen_plane
from .pictures.saving import is_our_output
from .runtime.parallel import imap, parallel_map
from .runtime.processes import spread

Value = TypeVar("Value")
Record = dict[str, Any]

# About 3 GB. Without a bound, a folder of scans would fill the memory of a machine with many cores.
PIXELS_AT_ONCE = 200_000_000

_room = threading.Condition()
_in_work: dict[int, int] = {}  # pixels, by thread


@dataclass(frozen=True)
class Outcome(Generic[Value]):
    """What became of one picture: a value, or else a message."""

    picture: Path
    value: Value | None = None
    error: str | None = None


@dataclass(frozen=True)
class Output:
    """What a command makes of one picture."""

    records: list[Record]
    """Its lines of results."""
    files: dict[tuple[Path, str], bytes] = field(default_factory=dict)
    """Contents by (folder, suffix). The picture's own unique stem goes between the two."""
    result: Any = None
    """The match, answer or labelling, for drawing. It stays on the worker."""


def map_pictures(
    function: Callable[[Path], Value], paths: PathLike | Iterable[PathLike], client: Any = None
) -> Iterator[Outcome[Value]]:
    """Call a function on pictures and folders of them, on all cores. One bad file does not stop the rest.

    Parameters
    ----------
    function : callable
        Takes a picture's path, as `model.match` does. It is called from several threads at once.
    paths : path or iterable of paths
        Pictures, and folders to search at any depth. What a folder holds but is left out is counted in a warning.
    client : distributed.Client, optional
        Sends the work to its workers, which must see the pictures under the same paths.

    Returns
    -------
    iterator of Outcome
        One for each picture, in order: its `picture`, and either the function's `value` or an `error` message.
    """
    return outcomes(function, find_pictures(paths), client, is_portable=False)


def attempt(function: Callable[[Path], Value], picture: Path) -> Outcome[Value]:
    """`function(picture)`, with any failure turned into a message that names the picture."""
    try:
        return Outcome(picture, function(picture))
    except InputError as error:
        message = str(error).removeprefix(f"{UNNAMED}: ")
    except MemoryError:
        message = "there is not enough memory for it; reduce it, or set JETGRAPH_THREADS=1."
    except Exception as error:
        message = f"jetgraph failed on it ({type(error).__name__}: {error}); please report this."
    return Outcome(picture, error=message if message.startswith(str(picture)) else f"{picture}: {message}")


def outcomes(
    function: Callable[[Path], Value], pictures: Sequence[Path], client: Any, is_portable: bool = True
) -> Iterator[Outcome[Value]]:
    """`attempt` on each picture, in order. A portable function is one that another process can be given."""
    # Workers have working folders of their own.
    sent = pictures if client is None else [picture.absolute() for picture in pictures]
    work = in_chosen_plane(partial(_when_there_is_room, function))
    guarded: Callable[[Path], Outcome[Value]] = partial(attempt, work)
    if client is not None:
        done: Iterable[Outcome[Value]] = imap(guarded, sent, client, _crashed)
    else:
        done = (parallel_map if len(sent) < 2 else spread if is_portable else imap)(guarded, sent)
    for picture, outcome in zip(pictures, done, strict=True):
        yield Outcome(picture, outcome.value, outcome.error)


def _crashed(picture: Path) -> Outcome[Any]:
    return Outcome(
        picture, error=f"{picture}: it kills each worker that takes it; reduce it, or give them more memory."
    )


def _when_there_is_room(function: Callable[[Path], Value], picture: Path) -> Value:
    thread = threading.get_ident()
    if thread in _in_work:  # a map within a map would wait for itself
        return function(picture)
    pixels = math.prod(picture_header(picture).size)
    with _room:
        _room.wait_for(lambda: not _in_work or sum(_in_work.values()) + pixels <= PIXELS_AT_ONCE)
        _in_work[thread] = pixels
    try:
        return function(picture)
    finally:
        with _room:
            del _in_work[thread]
            _room.notify_all()


def file_state(path: PathLike) -> list[object]:
    """What changes when a file is replaced or edited."""
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return [os.fspath(path)]
    return [str(Path(path).absolute()), status.st_size, status.st_mtime_ns]


def plain(value: Any) -> Any:
    """A value as JSON holds it: arrays as lists, paths as text, and null for NaN."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return float(f"{value:.8g}") if np.isfinite(value) else None
    return os.fspath(value) if isinstance(value, os.PathLike) else value


class Journal:
    """The results so far, one line a picture, so that a run that was killed can go on.

    Its first line holds the run's settings. A picture's files are listed before they are written, and its records
    after. A line does not count if it was cut short, or if its picture or the stem of its outputs has changed.
    """

    def __init__(self, path: Path, settings: object, stems: Mapping[Path, str], resume: bool) -> None:
        self.path, self._settings = path, json.dumps(plain([settings, chosen_plane()]), sort_keys=True).encode() + b"\n"
        self._stems = {str(picture.absolute()): stem for picture, stem in stems.items()}
        self._places: dict[str, int] = {}
        self._files: dict[str, set[Path]] = defaultdict(set)
        self.is_resumed = resume and path.is_file()
        if not self.is_resumed:
            return
        with path.open("rb") as file:
            if file.readline() != self._settings:
                raise InputError(
                    f"{path}: the interrupted run had other examples or options; use the same, or leave out --resume."
                )
            place = file.tell()
            for line in file:
                with suppress(ValueError, LookupError, TypeError):
                    self._read(json.loads(line), place)
                place += len(line)

    @property
    def files(self) -> set[Path]:
        """The absolute paths that the interrupted run wrote."""
        return set().union(*self._files.values())

    def __contains__(self, picture: Path) -> bool:
        return str(picture.absolute()) in self._places

    def records(self, picture: Path) -> list[Record]:
        with self.path.open("rb") as file:
            file.seek(self._places[str(picture.absolute())])
            return json.loads(file.readline())["records"]

    def start(self) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            if not self.is_resumed:
                self.path.unlink(missing_ok=True)
        except OSError as error:
            raise write_error(self.path, error) from error
        self._append(b"\n" if self.is_resumed else self._settings)
        # A picture that is done again may get another stem, and its old one may go to another picture.
        discard_outputs(file for key in self._stems.keys() - self._places.keys() for file in self._files.get(key, ()))

    def add(self, picture: Path, records: list[Record], files: Mapping[Path, bytes] = {}) -> None:
        """Write a picture's files, and note it as done."""
        entry = {"picture": file_state(picture), "files": [str(file.absolute()) for file in files]}
        if files:
            self._append(json.dumps(entry).encode() + b"\n")
        _write_all(files)
        done = {"stem": self._stems[str(picture.absolute())], "records": records}
        self._append(json.dumps(entry | done).encode() + b"\n")

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)

    def _read(self, entry: Record, place: int) -> None:
        picture = entry["picture"][0]
        self._files[picture].update(map(Path, entry["files"]))
        self._places.pop(picture, None)
        is_same = entry["picture"] == file_state(picture) and entry["stem"] == self._stems[picture]
        if is_same and all(map(os.path.exists, entry["files"])):
            self._places[picture] = place

    def _append(self, line: bytes) -> None:
        try:
            with open(self.path, "ab", opener=partial(os.open, mode=0o600)) as file:  # it may hold people's names
                file.write(line)
        except OSError as error:
            raise write_error(self.path, error) from error


def run_job(
    job: Callable[[np.ndarray], Output],
    stems: Mapping[Path, str],
    earlier: Mapping[str, Iterable[Path]],
    journal: Journal | None,
    client: Any,
) -> Iterator[Outcome[list[Record]]]:
    """Run `job` on each picture's pixels, write its files, and yield its records with the key `image` added.

    `earlier` lists by stem what another run may have written. Of that, only what is written anew stays.
    """
    if journal:
        journal.start()
    fresh = outcomes(partial(_run_one, job), [picture for picture in stems if picture not in (journal or ())], client)
    for picture, stem in stems.items():
        if journal and picture in journal:
            records = journal.records(picture)
        else:
            outcome = next(fresh)
            output = outcome.value or Output([])
            files = {folder / f"{stem}{suffix}": contents for (folder, suffix), contents in output.files.items()}
            discard_outputs(file for file in earlier[stem] if file not in files)
            if outcome.error:
                yield Outcome(picture, error=outcome.error)
                continue
            records = output.records
            if journal:
                journal.add(picture, records, files)
            else:
                _write_all(files)
        yield Outcome(picture, [{"image": str(picture), **record} for record in records])


def discard_outputs(files: Iterable[Path]) -> None:
    """Remove those of these files that are pictures which jetgraph wrote."""
    for file in filter(is_our_output, files):
        try:
            file.unlink()
        except OSError as error:
            raise write_error(file, error) from error


def _write_all(files: Mapping[Path, bytes]) -> None:
    for file, contents in files.items():
        write_bytes(file, contents)


def _run_one(job: Callable[[np.ndarray], Output], picture: Path) -> Output:
    output = job(load_pixels(picture))
    return Output(plain(output.records), output.files)
