"""Extra processes for a long run of quick items, on which threads would mostly wait for Python's lock."""

import logging
import os
import pickle
import signal
import statistics
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing import Pipe
from typing import Any

from .parallel import imap, thread_count

# So many items are timed before deciding. By then every kernel is compiled and cached.
SAMPLE = 12

# A slower item spends its time in kernels, which threads do share, and may need too much memory to be held twice.
QUICK_SECONDS = 0.04

# Work that must be left for each process: a few times what its start takes.
WORTH_SECONDS = 2.0

# Each takes about 150 MB.
MOST_PROCESSES = 7

_function: Callable[[Any], Any]  # in a worker


def spread[Item, Result](function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`imap` of a picklable function without side effects.

    A thread hands its item to an idle process if there is one, and otherwise does the work itself. So nothing waits
    for a process to start, and nothing is lost if one dies.
    """
    seconds = []

    def timed(item: Item) -> Result:
        start, result = time.thread_time(), function(item)
        seconds.append(time.thread_time() - start)
        return result

    yield from imap(timed, items[:SAMPLE])
    rest, each = items[SAMPLE:], statistics.median(seconds or [0])
    workers = min(int(len(rest) * each / WORTH_SECONDS), thread_count() - 1, MOST_PROCESSES)
    with ExitStack() as stack:
        if workers and each < QUICK_SECONDS:
            with suppress(OSError, NotImplementedError):  # a system without semaphores, or out of processes
                function = stack.enter_context(_shared(function, rest[0], workers))
        yield from imap(function, rest)


@contextmanager
def _shared[Item, Result](
    function: Callable[[Item], Result], trial: Item, workers: int
) -> Iterator[Callable[[Item], Result]]:
    from loky import ProcessPoolExecutor

    def call(item: Item) -> Result:
        if idle.acquire(blocking=False):
            with suppress(RuntimeError):  # the pool is broken or shut down
                result = pool.submit(_call, item).result()
                idle.release()
                return result
        return function(item)

    idle, (theirs, ours) = threading.Semaphore(0), Pipe(duplex=False)
    setup, environment = (pickle.dumps(function), theirs), {"JETGRAPH_THREADS": "1"}
    with theirs, ours, ProcessPoolExecutor(workers, initializer=_start, initargs=setup, env=environment) as pool:
        for _ in range(workers):
            pool.submit(_call, trial).add_done_callback(lambda _: idle.release())
        yield call


def _start(function: bytes, parent: Any) -> None:
    def end_with_parent() -> None:
        with suppress(EOFError, OSError):
            parent.recv()
        os._exit(0)

    global _function
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to report
    threading.Thread(target=end_with_parent, daemon=True).start()
    logging.disable()
    _function = pickle.loads(function)


def _call(item: Any) -> Any:
    return _function(item)
