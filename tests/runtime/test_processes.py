import os
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from jetgraph.runtime import processes
from jetgraph.runtime.processes import spread

ROOT = Path(__file__).parents[2]

# As users write scripts: with no `if __name__` guard.
SCRIPT = """
import os, sys, time
sys.path.append(sys.argv[1])
from jetgraph.runtime import processes
from tests.runtime.test_processes import square

print("started", flush=True)
processes.WORTH_SECONDS = 1e-12
try:
    for _, pid in processes.spread(square, range(10**6)):
        if pid != os.getpid():
            print("shared", flush=True)
        time.sleep(0.01)
except KeyboardInterrupt:
    pass
"""


def square(number):
    return number**2, os.getpid()


@pytest.fixture(autouse=True)
def two_threads(monkeypatch):
    monkeypatch.setenv("JETGRAPH_THREADS", "2")


def test_a_process_takes_items_and_its_death_loses_none(monkeypatch):
    monkeypatch.setattr(processes, "WORTH_SECONDS", 1e-12)
    monkeypatch.syspath_prepend(ROOT)
    values, is_killed = [], False
    with closing(spread(square, range(6000))) as results:
        for value, pid in results:
            values.append(value)
            if not is_killed and pid != os.getpid():
                os.kill(pid, signal.SIGKILL)
                is_killed = True
            time.sleep(0 if is_killed else 0.01)
    assert is_killed and values == [number**2 for number in range(6000)]


@pytest.mark.parametrize("stop", ["kill", "Ctrl-C"])
def test_a_script_runs_once_and_leaves_no_process_behind(tmp_path, stop):
    (tmp_path / "script.py").write_text(SCRIPT)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, tmp_path / "script.py", ROOT], start_new_session=True, **pipes) as script:
        assert [script.stdout.readline(), script.stdout.readline()] == ["started\n", "shared\n"]
        script.kill() if stop == "kill" else os.killpg(script.pid, signal.SIGINT)
        out, err = script.communicate(timeout=60)  # ends when no process holds the pipes
    assert "started" not in out and "Traceback" not in err


@pytest.mark.parametrize("limits", [{}, {"WORTH_SECONDS": 1e-12, "QUICK_SECONDS": 0}], ids=["short run", "slow items"])
def test_no_process_starts_where_it_would_not_pay(monkeypatch, limits):
    for name, value in limits.items():
        monkeypatch.setattr(processes, name, value)
    monkeypatch.delattr(processes, "_shared")
    assert [value for value, _ in spread(square, range(100))] == [number**2 for number in range(100)]
