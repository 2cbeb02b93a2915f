import os
import time

import pytest

from jetgraph.runtime import processes
from jetgraph.runtime.parallel import imap
from jetgraph.runtime.processes import Spread


def square(number):
    return number**2, os.getpid()


@pytest.fixture(autouse=True)
def two_threads(monkeypatch):
    monkeypatch.setenv("JETGRAPH_THREADS", "2")


def test_a_process_takes_items_and_its_death_loses_none(monkeypatch):
    monkeypatch.setattr(processes, "WORTH_SECONDS", 1e-12)
    with Spread(square, 10**6) as spread:
        for number, (value, pid) in enumerate(imap(spread, range(6000))):
            assert value == number**2
            if pid != os.getpid():
                break
            time.sleep(0.01)
        [process] = spread.processes
        assert pid == process.pid
        process.kill()
        assert [value for value, _ in imap(spread, range(50))] == [number**2 for number in range(50)]


def test_a_process_ends_when_its_parent_is_gone(monkeypatch):
    monkeypatch.setattr(processes, "WORTH_SECONDS", 1e-12)
    with Spread(square, 10**6) as spread:
        list(imap(spread, range(processes.SAMPLE)))
        [process] = spread.processes
        process.stdin.close()
        assert process.wait(60) == 0


@pytest.mark.parametrize("limits", [{}, {"WORTH_SECONDS": 1e-12, "QUICK_SECONDS": 0}], ids=["short run", "slow items"])
def test_no_process_starts_where_it_would_not_pay(monkeypatch, limits):
    for name, value in limits.items():
        monkeypatch.setattr(processes, name, value)
    with Spread(square, 100) as spread:
        assert {pid for _, pid in imap(spread, range(100))} == {os.getpid()}
        assert not spread.processes
