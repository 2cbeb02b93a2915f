import itertools
import threading
import time

import pytest

from jetgraph.runtime.parallel import imap, parallel_map


@pytest.fixture(autouse=True)
def three_threads(monkeypatch):
    monkeypatch.setenv("JETGRAPH_THREADS", "3")


def test_items_run_side_by_side_and_come_back_in_order():
    together = threading.Barrier(3, timeout=30)

    def slow_first(number):
        together.wait()
        time.sleep(0.01 * (2 - number % 3))
        return -number

    assert parallel_map(slow_first, range(6)) == [0, -1, -2, -3, -4, -5]


def test_only_a_few_items_are_taken_ahead():
    numbers = itertools.count()
    assert list(itertools.islice(imap(str, numbers), 2)) == ["0", "1"]
    assert next(numbers) < 12


def test_a_map_within_a_map_stays_on_its_thread():
    def threads_used(_):
        return {threading.get_ident(), *parallel_map(lambda _: threading.get_ident(), range(5))}

    assert [len(used) for used in parallel_map(threads_used, range(9))] == [1] * 9


def test_an_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda number: 1 / number, [2, 1, 0, 3])
