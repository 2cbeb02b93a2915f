"""Extra processes for a long run of quick items, on which threads would mostly wait for Python's lock."""

import logging
import os
import pickle
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, Generic, Self

from .parallel import Item, Result, thread_count

# So many items are timed before deciding. By then every kernel is compiled and cached.
SAMPLE = 12

# A slower item spends its time in kernels, which threads do share, and may need too much memory to be held twice.
QUICK_SECONDS = 0.04

# Work that must be left for each process: a few times what its start takes.
WORTH_SECONDS = 2.0

# Each takes about 150 MB.
MOST_PROCESSES = 7


class Spread(Generic[Item, Result]):
    """Stands in for a picklable `function` without side effects, in a map over `count` items.

    A thread that calls it hands the item to an idle process if there is one, and otherwise does the work itself. So
    nothing waits for a process to start, and nothing is lost if one dies.
    """

    def __init__(self, function: Callable[[Item], Result], count: int) -> None:
        self._function, self._count = function, count
        self._seconds: list[float] = []
        self._lock = threading.Lock()
        self._idle: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()
        self.processes: list[subprocess.Popen[bytes]] = []

    def __call__(self, item: Item) -> Result:
        with suppress(Empty, *_GONE):
            return self._ask(self._idle.get_nowait(), item)
        start = time.thread_time()
        result = self._function(item)
        with self._lock:
            if len(self._seconds) < SAMPLE:
                self._seconds.append(time.thread_time() - start)
                if len(self._seconds) == SAMPLE:
                    self._start(statistics.median(self._seconds), item)
        return result

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._count = 0
        for process in self.processes:
            with suppress(*_GONE), process:
                process.kill()

    def _start(self, seconds: float, item: Item) -> None:
        worth = int((self._count - SAMPLE) * seconds / WORTH_SECONDS) if seconds < QUICK_SECONDS else 0
        command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
        environment = {**os.environ, "JETGRAPH_THREADS": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
        for _ in range(min(worth, thread_count() - 1, MOST_PROCESSES)):
            with suppress(OSError):
                process = subprocess.Popen(
                    command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, start_new_session=True
                )
                self.processes.append(process)
                threading.Thread(target=self._warm_up, args=(process, item), daemon=True).start()

    def _warm_up(self, process: Any, item: Item) -> None:
        with suppress(*_GONE, RuntimeError):  # the last, if another thread adds to a cache that is being pickled
            process.stdin.write(pickle.dumps(self._function))
            self._ask(process, item)

    def _ask(self, process: Any, item: Item) -> Result:
        process.stdin.write(pickle.dumps(item))
        process.stdin.flush()
        result = pickle.load(process.stdout)
        self._idle.put(process)
        return result


# What a pipe raises once its process has ended.
_GONE = (OSError, EOFError, ValueError, pickle.UnpicklingError)


def serve() -> None:
    """Read a function and then items from standard input, and write the results. Ends when the parent does."""
    logging.disable()
    results, sys.stdout = sys.stdout.buffer, sys.stderr
    with suppress(*_GONE):
        function = pickle.load(sys.stdin.buffer)
        while True:
            results.write(pickle.dumps(function(pickle.load(sys.stdin.buffer))))
            results.flush()
    os._exit(0)  # with the parent gone, flushing on exit would only complain
