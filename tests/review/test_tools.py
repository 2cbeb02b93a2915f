"""The ruler and the curves in real browsers."""

from contextlib import closing

import numpy as np
import pytest

from jetgraph.formats import read_annotations
from tests.browser import browser, page  # noqa: F401
from tests.cli.running import run
from tests.review.pages import choose, drag, on_screen, press, reviewing, settle
from tests.review.studies import edit, opened, truth
from tests.rulers import BOX, UNITS_PER_PIXEL, scene
from tests.samples import portrait, save

# ruff: noqa: F811 (fixtures)


def measure(page, start, end, length):
    page.click(on_screen(page, start))
    page.click(on_screen(page, end))
    page.wait_for("#ruler")
    page.type(length)
    press(page, "Enter")


def test_the_ruler_gives_each_picture_its_own_scale(tmp_path, page):
    folder = tmp_path.resolve()
    for name, kind, size in ("first", "numbered", 1), ("near", "numbered", 1.25), ("none", None, 1):
        pixels = scene(kind, size).copy()
        pixels[20:140, 30:174] = portrait().mean(axis=2)
        save(folder / f"{name}.png", pixels)
    with closing(opened(folder)) as study:
        edit(study, 0, np.add(truth(0), (30, 20)), accepted=True)
    x, y, width, height = BOX
    with reviewing(page, folder):
        choose(page, "first.png")
        press(page, "s")
        drag(page, (x + width, y + height), (x, y))
        settle(page)
        measure(page, (x + 10, y + 5), (x + 410, y + 5), "80,0")
        assert float(page.text("#scale").split()[0]) == pytest.approx(UNITS_PER_PIXEL, rel=0.003)
        assert "1 without a scale" in page.text("#tally")
        page.press("e", "Enter")
        page.wait_for("output", "No scale is written for none.png.")
        scales = [one.units_per_pixel for one in read_annotations(folder / "landmarks.tps")]
        assert scales == [pytest.approx(0.2, rel=0.003), pytest.approx(0.16, rel=0.003), None]
        press(page, "Escape")

        choose(page, "no scale")
        assert (page.text("#name"), page.text("#scale")) == ("none.png", "no scale")
        press(page, "s")
        measure(page, (100, 300), (800, 300), "350")
        press(page, "Control+z")
        assert page.text("#scale") == "no scale"
        press(page, "Control+Shift+z")
    with closing(opened(folder)) as study:
        assert study.unread() == []
    assert run("review", folder, "--export", folder / "all.csv").status == 0
    later = [one.units_per_pixel for one in read_annotations(folder / "all.csv")]
    assert later == pytest.approx([*scales[:2], 0.5], rel=0.003)
