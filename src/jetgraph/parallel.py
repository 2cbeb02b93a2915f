"""One ordered map over the package's thread pool."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from .errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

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


def imap(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield `function(item)` in order, with few items in flight. Inside another map it runs serially."""
    threads = thread_count()
    if threads == 1 or getattr(_worker, "inside", False):
        yield from map(function, items)
        return
    pool = _pool(threads, os.getpid())
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`imap` as a list. A single item runs on the calling thread, where it may start a map of its own."""
    items = list(items)
    return [function(items[0])] if len(items) == 1 else list(imap(function, items))
