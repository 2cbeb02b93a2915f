"""`jetgraph review --parts`"""

import csv
from contextlib import closing

import numpy as np
import pytest
from skimage.draw import disk, ellipse

from jetgraph.formats import read_parts
from jetgraph.review import masks
from jetgraph.review.edit import Edit
from tests.browser import browser, page  # noqa: F401
from tests.cli.running import run
from tests.review.pages import choose, drag, on_screen, press, reviewing, settle
from tests.review.studies import edit, edit_json, opened, truth
from tests.samples import save

# ruff: noqa: F811 (fixtures)


def cell(number):
    parts = np.zeros((121, 161), int)
    parts[ellipse(60, 70 + 8 * number, 34, 46 + 2 * number)] = 1
    parts[disk((52, 55 + 8 * number), 14)] = 2
    return parts


@pytest.fixture
def cells(tmp_path):
    colours, noise = np.array([(225, 225, 210), (210, 120, 130), (60, 40, 130)]), np.random.default_rng(0)
    for number in range(3):
        save(tmp_path / f"{number}.png", (colours[cell(number)] + noise.normal(0, 2, (121, 161, 3))).astype(np.uint8))
    return tmp_path.resolve()


def exported(folder, number):
    return read_parts(folder / "parts" / f"{number}.png", folder / f"{number}.png").parts


def test_parts_are_clicked_filled_in_corrected_and_exported(cells, page):
    with reviewing(page, cells, "--parts", "body,<nucleus>"):
        assert page.texts("#parts bdi") == ["background", "body", "<nucleus>"]
        for key, point in ("1", (95, 70)), ("2", (55, 52)):
            page.press(key)
            page.click(on_screen(page, point))
            settle(page)
        press(page, "Enter")
        choose(page, "1.png")
        press(page, "0")
        drag(page, (100, 50), (100, 70))
        press(page, "2")
        drag(page, (10, 10), (30, 10))
        press(page, "Control+z")
        page.press("e")
        page.fill("[name=scale]", "0.5")
        page.press("Enter")
        page.wait_for("output", "Wrote")
        press(page, "Escape")
        before = page.evaluate("() => window.inner.study.bunch")
        press(page, "Enter")
        assert page.text("#name") == "2.png" and page.evaluate("() => window.inner.current().guess.bunch") != before
    for number in range(3):
        assert (exported(cells, number) == cell(number)).mean() > 0.97
    assert not exported(cells, 1)[50:70, 100].any() and not exported(cells, 1)[10, 10:30].any()
    rows = list(csv.DictReader((cells / "parts/areas.csv").read_text().splitlines()))
    assert len(rows) == 6 and float(rows[5]["area"]) == np.count_nonzero(exported(cells, 2) == 2) / 4
    corrected = exported(cells, 1)
    assert run("review", cells, "--export", cells / "parts", "--accepted-only", "--force").status == 0
    assert np.array_equal(exported(cells, 1), corrected) and not (cells / "parts/2.png").exists()


def test_a_large_picture_is_painted_reduced_and_a_part_keeps_its_number(cells, monkeypatch):
    monkeypatch.setattr(masks, "GRID_SIDE", 100)
    with closing(opened(cells)) as study:
        study.store.write({"parts": ["a", "b", "c"]})
    with closing(opened(cells)) as study:
        parts = masks.to_runs(np.array([0, 3, 2])[cell(0)[::2, ::2]])
        study.apply(Edit.from_json(edit_json(study, 0, [], accepted=True, names=()) | {"parts": parts}))
    assert run("review", cells, "--export", cells / "parts").status == 0
    assert (exported(cells, 2) == np.array([0, 3, 2])[cell(2)]).mean() > 0.95
    assert "would replace the input" in run("review", cells, "--export", cells, "--force").err
    assert "name new ones after" in run("review", cells, "--parts", "b,a,c", "--export", "x").err


def test_parts_stay_out_of_a_review_of_landmarks(study, faces):
    edit(study, 0, truth(0), accepted=True)
    study.store.close()
    assert "has landmarks" in run("review", faces, "--parts", "a", "--export", "out").err
