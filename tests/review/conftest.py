from pathlib import Path

import pytest

from tests.review.studies import opened
from tests.samples import portrait, save


@pytest.fixture
def faces(tmp_path, monkeypatch):
    """A working folder with faces/N.png, in which the face lies 10·N pixels to the right."""
    monkeypatch.chdir(tmp_path)
    for number in range(4):
        save(Path(f"faces/{number}.png"), portrait(10 * number))
    return tmp_path.resolve() / "faces"


@pytest.fixture
def study(faces):
    study = opened(faces)
    yield study
    study.close()
