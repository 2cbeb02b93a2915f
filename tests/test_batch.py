import time

import numpy as np
import pytest

from jetgraph import batch, map_pictures
from tests.samples import save


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("JETGRAPH_THREADS", "4")
    for number in range(8):
        save(tmp_path / f"{number}.png", np.zeros((10, 10), np.uint8))
    return tmp_path


def test_any_failure_becomes_a_message_that_names_the_picture(folder):
    outcomes = list(map_pictures(lambda picture: 12 // int(picture.stem), folder))
    assert [outcome.value for outcome in outcomes] == [None, 12, 6, 4, 3, 2, 2, 1]
    assert outcomes[0].error.startswith(f"{folder / '0.png'}: jetgraph failed on it (ZeroDivisionError")


@pytest.mark.parametrize(("budget", "most"), [(250, 2), (50, 1)])
def test_large_pictures_wait_for_each_other(folder, monkeypatch, budget, most):
    monkeypatch.setattr(batch, "PIXELS_AT_ONCE", budget)
    in_work = set()

    def count_company(picture):
        in_work.add(picture)
        time.sleep(0.02)
        count = len(in_work)
        in_work.remove(picture)
        return count

    assert max(outcome.value for outcome in map_pictures(count_company, folder)) <= most
