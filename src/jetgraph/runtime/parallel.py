"""One ordered map over the package's thread pool, or over Dask workers."""

import os
import pickle
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

from ..errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

# Items started ahead, for each thread: enough that one slow item does not leave the others idle.
IN_FLIGHT = 2

_worker = threading.local()


def thread_count() -> int:
    """The number of threads to use: `JETGRAPH_THREADS`, or else the cores that this process may run on."""
    setting = os.environ.get("JETGRAPH_THREADS")
    if not setting:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not setting.isdecimal() or int(setting) < 1:
        raise InputError(f"JETGRAPH_THREADS is {setting!r}; set it to a whole number, 1 or more.")
    return int(setting)


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    # Keyed by process, since a forked child inherits the pool but not its threads.
    return ThreadPoolExecutor(threads, "jetgraph", initializer=lambda: setattr(_worker, "inside", True))


def imap(function: Callable[[Item], Result], items: Iterable[Item], client: Any = None) -> Iterator[Result]:
    """Yield `function(item)` in order, with few items in flight. Inside another map it runs serially.

    With a `distributed.Client`, the work goes to its workers, each of which receives `function` once.
    """
    if client is not None:
        yield from _on_workers(function, items, client)
    elif (threads := thread_count()) == 1 or getattr(_worker, "inside", False):
        yield from map(function, items)
    else:
        pool = _pool(threads, os.getpid())
        yield from _in_order(lambda item: pool.submit(function, item), items, lambda: threads)


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item], client: Any = None) -> list[Result]:
    """`imap` as a list. A single item runs on the calling thread, where it may start a map of its own."""
    items = list(items)
    return [function(items[0])] if len(items) == 1 and client is None else list(imap(function, items, client))


def _in_order(submit: Callable[[Any], Any], items: Iterable[Any], threads: Callable[[], int]) -> Iterator[Any]:
    pending: deque[Any] = deque()
    try:
        for item in items:
            pending.append(submit(item))
            if len(pending) > IN_FLIGHT * threads():
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def _on_workers(function: Callable[[Item], Result], items: Iterable[Item], client: Any) -> Iterator[Result]:
    from cloudpickle import dumps

    # As a task's result, and not scattered, the function can be made again when the workers that hold it die.
    # Everything travels as bytes, so that Dask does not take an item for a key or a nested task.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        shared = client.submit(pickle.loads, dumps(function), pure=False)
    yield from _in_order(
        lambda item: client.submit(_run_packed, shared, dumps(item), pure=False),
        items,
        lambda: max(1, sum(client.nthreads().values())),  # workers come and go
    )


def _run_packed(function: Callable[[Any], Result], item: bytes) -> Result:
    _worker.inside = True  # Dask already has a thread for each core
    return function(pickle.loads(item))
