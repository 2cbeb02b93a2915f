"""The ruler and the curves in real browsers."""

from contextlib import closing

import numpy as np
import pytest
from skimage.draw import polygon2mask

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


def arch(bulge, shares):
    """The upper edge of a leaf from (30, 90) to (170, 90)."""
    return np.column_stack([30 + 140 * shares, 90 - bulge * np.sin(np.pi * shares)])


def shown_curves(page):
    return list(map(np.array, page.evaluate("() => window.inner.curvesOf(window.inner.place.picture)")))


def misses(points, bulge):
    return np.linalg.norm(points[:, None] - arch(bulge, np.linspace(0, 1, 999)), axis=2).min(axis=1)


def test_a_curve_is_drawn_traced_bent_and_exported_as_semilandmarks(tmp_path, page):
    folder, corners = tmp_path.resolve(), [(30, 90), (170, 90), (110, 140)]
    for number, bulge in enumerate([40, 45, 36]):
        outline = np.vstack([arch(bulge, np.linspace(0, 1, 99)), corners[2]])
        leaf = polygon2mask((680, 800), 4 * outline[:, ::-1] + 1.5).reshape(170, 4, 200, 4).mean(axis=(1, 3))
        save(folder / f"{number}.png", (220 - 150 * leaf).astype(np.uint8))
    with closing(opened(folder)) as study:
        for number in 0, 2:
            edit(study, number, corners, accepted=True, names=("base", "tip", "lobe"))
    with reviewing(page, folder):
        choose(page, "0.png")
        press(page, "w", "c")
        *clicks, last = arch(40, np.linspace(0, 1, 7))
        for point in *clicks, (100, 100):
            page.click(on_screen(page, point))
        page.press("Backspace")
        page.click(on_screen(page, last + 1))
        settle(page)
        [drawn] = shown_curves(page)
        assert misses(drawn, 40).max() < 0.7 and drawn[[0, -1]].tolist() == [[30, 90], [170, 90]]
        choose(page, "lacks a curve")
        press(page, "u")
        assert page.text("#name") == "2.png" and misses(shown_curves(page)[0], 36).max() < 1.5

        choose(page, "1.png")
        [placed] = shown_curves(page)
        assert misses(placed, 45).max() < 1.5
        drag(page, placed[30], placed[30] + (0, 6))
        settle(page)
        [bent] = shown_curves(page)
        assert bent[30] - placed[30] == pytest.approx((0, 6), abs=0.4) and np.array_equal(bent[:9], placed[:9])
        press(page, "Delete")
        assert shown_curves(page) == [] and len(page.texts("#landmarks li")) == 3
        press(page, "Control+z")
        drag(page, bent[0], bent[0] + (-4, 4))
        settle(page)
        assert shown_curves(page)[0][0] == pytest.approx(bent[0] + (-4, 4), abs=1)
        [mine] = shown_curves(page)
        page.press("e")
        page.fill("[name=semilandmarks]", "5")
        page.press("Enter")
        page.wait_for("output", "landmarks.sliders.csv")
    first, second, third = read_annotations(folder / "landmarks.tps")
    assert misses(first.landmarks[3:], 40).max() < 0.7 and misses(third.landmarks[3:], 36).max() < 1.5
    assert second.landmarks[5] == pytest.approx((100, 51), abs=3)
    assert (folder / "landmarks.sliders.csv").read_text().split()[1::4] == ["1,4,5", "7,8,2"]
    assert run("review", folder, "--export", folder / "all.csv").status == 0
    assert read_annotations(folder / "all.csv")[1].curves[0] == pytest.approx(mine, abs=0.001)
