"""A job over many pictures: in order, with flat memory, going on after a failure and after an interruption."""

import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .errors import InputError
from .files import PathLike
from .journal import Journal, Record, discard_outputs
from .pictures import UNNAMED, find_pictures, load_pixels, picture_header
from .pictures.planes import in_chosen_plane
from .runtime.parallel import imap, parallel_map
from .runtime.processes import spread

# About 3 GB. Without a bound, a folder of scans would fill the memory of a machine with many cores.
PIXELS_AT_ONCE = 200_000_000

_room = threading.Condition()
_in_work: dict[int, int] = {}  # pixels, by thread


@dataclass(frozen=True)
class Outcome[Value]:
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


def map_pictures[Value](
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


def attempt[Value](function: Callable[[Path], Value], picture: Path) -> Outcome[Value]:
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


def outcomes[Value](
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


def _when_there_is_room[Value](function: Callable[[Path], Value], picture: Path) -> Value:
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


def run_job(
    job: Callable[[np.ndarray], Output],
    stems: Mapping[Path, str],
    earlier: Mapping[str, Iterable[Path]],
    journal: Journal,
    client: Any,
) -> Iterator[Outcome[list[Record]]]:
    """Run `job` on each picture's pixels, write its files, and yield its records with the key `image` added.

    `earlier` lists by stem what another run may have written. Of that, only what is written anew stays.
    """
    journal.start()
    fresh = outcomes(partial(_run_one, job), [picture for picture in stems if picture not in journal], client)
    for picture, stem in stems.items():
        if picture in journal:
            records = journal.records(picture)
        else:
            outcome = next(fresh)
            output = outcome.value or Output([])
            files = {folder / f"{stem}{suffix}": contents for (folder, suffix), contents in output.files.items()}
            discard_outputs(file for file in earlier[stem] if file not in files)
            if outcome.error:
                yield Outcome(picture, error=outcome.error)
                continue
            journal.add(picture, records := output.records, files)
        yield Outcome(picture, [{"image": str(picture), **record} for record in records])


def _run_one(job: Callable[[np.ndarray], Output], picture: Path) -> Output:
    output = job(load_pixels(picture))
    return Output(plain(output.records), output.files)
