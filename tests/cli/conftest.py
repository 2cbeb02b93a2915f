from pathlib import Path

import pytest

from jetgraph import Example, write_landmarks
from tests.samples import FACE_NAMES, FACE_POINTS, portrait, save


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    """Keeps the journals of runs that only print out of the home folder."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))


@pytest.fixture
def study(tmp_path, monkeypatch):
    """A working folder: face.png, marked in face.tps, and moved/N.png, in which the face lies 10·N pixels right."""
    monkeypatch.chdir(tmp_path)
    example = Example(save(Path("face.png"), portrait()), FACE_POINTS, landmark_names=FACE_NAMES, units_per_pixel=0.5)
    write_landmarks("face.tps", [example])
    for number in (1, 2, 3):
        save(Path(f"moved/{number}.png"), portrait(10 * number, 2))
