import csv
from pathlib import Path

import numpy as np
import pytest

from jetgraph import compare, comparison
from tests.cli.running import run
from tests.samples import other, save


@pytest.mark.parametrize(("measure", "key"), [("elastic", "score"), ("gabor-jet", "distance")])
def test_the_matrix_holds_the_pictures_that_could_be_read(study, measure, key):
    pictures = ["face.png", str(save(Path("=cat.png"), other("chelsea"))), "moved/1.png"]
    result = run("compare", "gone.png", *pictures, "-o", "scores.csv", "--measure", measure, "--json")
    header, *rows = csv.reader(Path("scores.csv").read_text().splitlines())
    matrix = np.array([row[1:] for row in rows], float)
    assert result.status == 1
    assert header[1:] == [row[0] for row in rows] == ["face.png", "'=cat.png", "moved/1.png"]
    assert matrix == pytest.approx(compare(pictures, measure), abs=1e-5)
    assert result.records[0] == {"image": "face.png", "nearest": "moved/1.png", key: matrix[0, 2]}


def test_resuming(study, monkeypatch):
    def rows(measure, indices, original=comparison.Elastic.rows):
        asked.extend(indices)
        if len(asked) == 2:
            raise KeyboardInterrupt
        return original(measure, indices)

    assert run("compare", "moved", "-o", "clean.csv").status == 0
    asked = []
    monkeypatch.setenv("JETGRAPH_THREADS", "1")
    monkeypatch.setattr(comparison, "BLOCK", 1)
    monkeypatch.setattr(comparison.Elastic, "rows", rows)
    assert run("compare", "moved", "-o", "scores.csv").status == 130
    assert run("compare", "moved", "-o", "scores.csv", "--resume").status == 0
    assert asked == [0, 1, 1, 2]
    assert Path("scores.csv").read_text() == Path("clean.csv").read_text()


@pytest.mark.parametrize("command", [("compare", "moved", "-o", "scores.csv"), ("identify", "g.db", "moved")])
def test_the_device_reaches_the_gallery(study, command):
    run("enroll", "g.db", "face.png")
    result = run(*command, "--device", "abacus")
    assert result.status == 2
    assert "abacus" in result.err and "cuda" in result.err
