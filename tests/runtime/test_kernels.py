"""The kernel cache, tried in processes of their own on a package with small kernels."""

import os
import subprocess
import sys

import pytest

KERNEL = "from jetgraph.runtime.kernels import kernel\n"
FILES = {
    "__init__.py": "",
    "constants.py": "DIVISOR = 2",
    "callee.py": KERNEL + "@kernel\ndef same(value): return value",
    "caller.py": KERNEL + "from . import callee\nfrom .constants import DIVISOR\n"
    "@kernel\ndef half(value): return callee.same(value) // DIVISOR",
}
CALL = """
import sys
from tiny.caller import half
{}
print(*map(half, {}), sum(half.stats.cache_hits.values()), "numba.np.linalg" in sys.modules)
"""
COMPILED, LOADED = ["0", "True"], ["1", "False"]


@pytest.fixture
def start(tmp_path):
    (tmp_path / "tiny").mkdir()
    for name, text in FILES.items():
        (tmp_path / "tiny" / name).write_text(text)
    environment = {key: value for key, value in os.environ.items() if key not in ("NUMBA_CACHE_DIR", "PYTHONSAFEPATH")}
    environment |= {"HOME": str(tmp_path / "home"), "XDG_CACHE_HOME": str(tmp_path / "home/cache")}
    options = {"cwd": tmp_path, "env": environment, "stdout": subprocess.PIPE, "text": True}
    return lambda *values, first="": subprocess.Popen(
        [sys.executable, "-B", "-c", CALL.format(first, values)], **options
    )


def printed(process):
    return process.communicate()[0].split()


def test_two_first_runs_at_once_leave_a_sound_cache_that_loads_without_the_compiler(start):
    assert [printed(process) for process in [start(7), start(7.0)]] == [["3", *COMPILED], ["3.0", *COMPILED]]
    assert printed(start(9, 9.0)) == ["4", "4.0", "2", "False"]


def test_a_change_of_a_callee_or_a_constant_in_another_file_counts(tmp_path, start):
    assert printed(start(12)) == ["6", *COMPILED]
    (tmp_path / "tiny/callee.py").write_text(FILES["callee.py"] + " * 10")
    assert printed(start(12)) == ["60", *COMPILED]
    (tmp_path / "tiny/constants.py").write_text("DIVISOR = 3")
    assert printed(start(12)) == ["40", *COMPILED]


def test_a_read_only_installation_caches_in_the_home_folder_and_mends_it(tmp_path, start):
    (tmp_path / "tiny/__pycache__").touch()  # the superuser may write in any folder, so a file takes its place
    assert printed(start(7)) == ["3", *COMPILED]
    [code] = tmp_path.glob("home/**/caller*.nbc")
    code.write_bytes(code.read_bytes()[:200])
    assert [printed(start(7)), printed(start(7))] == [["3", *COMPILED], ["3", *LOADED]]


def test_it_runs_on_a_full_disk_and_with_nowhere_to_write(tmp_path, start):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99))"
    assert printed(start(7, first=full)) == ["3", *COMPILED]
    (tmp_path / "tiny/__pycache__").rmdir()
    (tmp_path / "tiny/__pycache__").touch()
    (tmp_path / "home").touch()
    assert printed(start(7)) == ["3", *COMPILED]
