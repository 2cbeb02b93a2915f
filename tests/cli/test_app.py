import io
import subprocess
import sys

import pytest

from jetgraph.cli.printing import progress
from tests.cli.running import run


def test_help_lists_the_commands_without_loading_the_engine():
    script = (
        "import sys, jetgraph.cli\ntry: jetgraph.cli.main(['--help'])\nfinally: print(*sys.modules, file=sys.stderr)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert {"compare", "enroll", "find", "identify", "landmarks"} <= set(done.stdout.split())
    assert {"numpy", "numba", "PIL"}.isdisjoint(done.stderr.split())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--box", "1,2,3"], "write it as X,Y,W,H"),
        (["--box", "100,0,90,50"], "face.png: the box"),
        (["--scale", "2,1"], "--scale"),
        (["--angle", "nan,1"], "LOW,HIGH"),
        (["--method", "magic"], "give one of"),
        (["--overlay", "face.tps"], "not a folder"),
        (["--nonsense"], "No such option"),
    ],
)
def test_a_bad_call_has_status_2(study, options, message):
    result = run("find", "face.png", "moved", *options)
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_a_bad_thread_count_is_one_message(study, monkeypatch):
    monkeypatch.setenv("JETGRAPH_THREADS", "many")
    result = run("find", "face.png", "moved")
    assert (result.status, result.err.count("JETGRAPH_THREADS")) == (2, 1)


def test_a_missing_extra_is_named(study, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    result = run("find", "face.png", "moved", "--scheduler", "anywhere")
    assert result.status == 2
    assert "pip install 'jetgraph[dask]'" in result.err


def test_a_terminal_gets_a_progress_bar(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    assert list(progress("abc", 3, "[b]Pictures")) == ["a", "b", "c"]
    assert "[b]Pictures" in terminal.getvalue() and "/3" in terminal.getvalue()
