"""The kernel cache, tried in processes of their own on a module with one small kernel."""

import os
import subprocess
import sys

import pytest

MODULE = """
from jetgraph.runtime.kernels import kernel

@kernel
def half(value):
    return value // 2
"""

# The superuser may write anywhere, so a folder is made unusable by putting a file in its place.
CALL = "import tiny; print(*[tiny.half(value) for value in {}], sum(tiny.half.stats.cache_hits.values()))"


@pytest.fixture
def start(tmp_path):
    (tmp_path / "tiny.py").write_text(MODULE)
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    environment |= {"HOME": str(tmp_path / "home"), "XDG_CACHE_HOME": str(tmp_path / "home/cache")}
    return lambda *values: subprocess.Popen(
        [sys.executable, "-c", CALL.format(values)], cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True
    )


def printed(process):
    return process.communicate()[0].split()


def test_two_first_runs_at_once_leave_a_sound_cache(start):
    assert [printed(process) for process in [start(7), start(7.0)]] == [["3", "0"], ["3.0", "0"]]
    *results, hits = printed(start(9, 9.0))
    assert results == ["4", "4.0"]
    assert int(hits) >= 1


def test_a_read_only_installation_caches_in_the_home_folder_and_mends_it(tmp_path, start):
    (tmp_path / "__pycache__").touch()
    assert printed(start(7)) == ["3", "0"]
    [index] = tmp_path.glob("home/**/*.nbi")
    index.write_bytes(index.read_bytes()[:20])
    assert [printed(start(7)), printed(start(7))] == [["3", "0"], ["3", "1"]]


def test_it_runs_with_nowhere_to_write(tmp_path, start):
    (tmp_path / "__pycache__").touch()
    (tmp_path / "home").touch()
    assert printed(start(7)) == ["3", "0"]
