"""One ordered map over the package's thread pool, or over Dask workers."""

import os
import pickle
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing, suppress
from functools import cache
from itertools import starmap
from typing import Any

from ..errors import InputError

# Items started ahead, for each thread: enough that one slow item does not leave the others idle.
IN_FLIGHT = 2

_worker = threading.local()


def thread_count() -> int:
    """The number of threads to use: `JETGRAPH_THREADS`, or else the cores that this process may run on."""
    setting = os.environ.get("JETGRAPH_THREADS")
    if not setting:
        return os.process_cpu_count() or 1
    if not setting.isdecimal() or int(setting) < 1:
        raise InputError(f"JETGRAPH_THREADS is {setting!r}; set it to a whole number, 1 or more.")
    return int(setting)


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    # Keyed by process, since a forked child inherits the pool but not its threads.
    return ThreadPoolExecutor(threads, "jetgraph", initializer=lambda: setattr(_worker, "inside", True))


def imap[Item, Result](
    function: Callable[[Item], Result],
    items: Iterable[Item],
    client: Any = None,
    on_crash: Callable[[Item], Result] | None = None,
) -> Iterator[Result]:
    """Yield `function(item)` in order, with few items in flight. Inside another map it runs serially.

    With a `distributed.Client`, the work goes to its workers, each of which receives `function` once. `on_crash`
    gives the result for an item that kills its worker again and again.
    """
    if client is not None:
        yield from _on_workers(function, items, client, on_crash)
    elif (threads := thread_count()) == 1 or getattr(_worker, "inside", False):
        yield from map(function, items)
    else:
        pool = _pool(threads, os.getpid())
        with closing(_in_order(lambda item: pool.submit(function, item), items, lambda: threads)) as started:
            yield from (future.result() for _, future, _ in started)


def parallel_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], client: Any = None
) -> list[Result]:
    """`imap` as a list. A single item runs on the calling thread, where it may start a map of its own."""
    items = list(items)
    return [function(items[0])] if len(items) == 1 and client is None else list(imap(function, items, client))


def _in_order(submit: Callable[[Any], Any], items: Iterable[Any], threads: Callable[[], int]) -> Generator[Any]:
    """Each item with its future, and the futures that were started after it."""
    pending: deque[Any] = deque()
    try:
        for item in items:
            pending.append((item, submit(item)))
            if len(pending) > IN_FLIGHT * threads():
                yield *pending.popleft(), (future for _, future in pending)
        while pending:
            yield *pending.popleft(), (future for _, future in pending)
    finally:
        for _, future in pending:
            future.cancel()


def _on_workers[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], client: Any, on_crash: Callable[[Item], Result] | None
) -> Iterator[Result]:
    from cloudpickle import dumps
    from distributed import KilledWorker
    from distributed.comm import CommClosedError

    def submit(item: Item) -> Any:
        # Everything travels as bytes, so that Dask does not take an item for a key or a nested task.
        return client.submit(_run_packed, shared, dumps(item), pure=False)

    def result(item: Item, future: Any, later: Iterable[Any]) -> Result:
        with suppress(KilledWorker):
            return future.result()
        for other in later:  # Dask blames all that a dead worker held, so the item gets a trial on its own
            other.exception()
        with suppress(KilledWorker):
            return submit(item).result()
        if on_crash is None:
            raise InputError("The work kills each Dask worker that takes it; give the workers more memory.")
        return on_crash(item)

    try:
        # As a task's result, and not scattered, the function can be made again when the workers that hold it die.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            shared = client.submit(pickle.loads, dumps(function), pure=False)
        # Workers come and go.
        yield from starmap(result, _in_order(submit, items, lambda: max(1, sum(client.nthreads().values()))))
    except Exception as error:
        if client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
            raise
        raise InputError("The Dask scheduler was lost; start it again, and go on with --resume.") from error


def _run_packed[Result](function: Callable[[Any], Result], item: bytes) -> Result:
    _worker.inside = True  # Dask already has a thread for each core
    return function(pickle.loads(item))
