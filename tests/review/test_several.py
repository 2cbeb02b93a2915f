"""`jetgraph review --all`"""

from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from jetgraph.formats import read_annotations
from tests.browser import browser, page  # noqa: F401
from tests.cli.running import run
from tests.morphometrics.test_specimens import FACE_POINTS, TRUTH, slide  # noqa: F401
from tests.review.pages import choose, on_screen, press, reviewing, settle, shown_points
from tests.review.studies import edit, opened, place
from tests.samples import portrait, save

# ruff: noqa: F811 (fixtures)


@pytest.fixture
def slides(slide):
    Path("slides").mkdir()
    Path("slide.png").rename("slides/slide.png")
    return Path("slides").resolve()


def landmarks(path):
    return np.array([one.landmarks for one in read_annotations(path)])


def test_specimens_keep_their_marks_through_restarts_and_an_import(slides):
    assert run("review", slides, "--all", "--annotations", "face.tps", "--export", "a.csv").status == 0
    assert landmarks("a.csv") == pytest.approx(np.array(TRUTH), abs=1.2)
    with closing(opened(slides, adapt=True)) as study:
        assert study.waiting() == []
        edit(study, 1, np.full((6, 2), np.nan), accepted=True)
        edit(study, 2, TRUTH[2] + 2, manual=[0])
        edit(study, 3, TRUTH[3] + 0.25, accepted=True)
        assert len(place(study)) == 1
    with closing(opened(slides, adapt=True)) as study:
        study.store.write(forget_guesses=True)
    run("review", slides, "--export", "b.csv")
    assert [one.specimen for one in read_annotations("b.csv")] == [1, 2, 3]
    written = landmarks("b.csv")
    assert written[0] == pytest.approx(TRUTH[0], abs=1.2) and written[1, 1:] == pytest.approx(TRUTH[2][1:], abs=1.2)
    assert np.array_equal(written[1, 0], TRUTH[2][0] + 2) and np.array_equal(written[2], TRUTH[3] + 0.25)
    run("review", slides, "--all", "--store", "2.db", "--annotations", "b.csv", "--export", "c.csv", "--accepted-only")
    [again] = read_annotations("c.csv")
    assert again.specimen == 3 and np.array_equal(again.landmarks, written[2])
    assert "holds one specimen" in run("review", slides, "--export", "out", "--format", "pts").err


def test_specimens_are_listed_opened_dismissed_and_added(slides, page):
    pixels = np.array(Image.open(slides / "slide.png"))
    pixels[150:270, :144] = portrait()[::-1, ::-1]  # beyond the angles that are searched
    save(slides / "slide.png", pixels)
    turned = (143, 269) - FACE_POINTS
    with reviewing(page, slides, "--all", "--angle", "-10,10", "--annotations", "face.tps"):
        assert sorted(page.texts("#pictures .name")) == [f"slide.png #{number}" for number in (1, 2, 3)]
        choose(page, "#1")
        press(page, "w")
        page.click(on_screen(page, TRUTH[1][2]))
        settle(page)
        assert page.text("#name") == "slide.png #2" and shown_points(page) == pytest.approx(TRUTH[1], abs=1.2)
        press(page, "Shift+m", "Enter")
        page.wait_for("#pictures li", "no specimen")
        press(page, "n")
        assert shown_points(page) == [None] * 6
        for point in turned[:2]:
            page.click(on_screen(page, point))
        settle(page)
        assert page.text("#name") == "slide.png #2" and shown_points(page) == pytest.approx(turned, abs=1.5)
        press(page, "Enter")
        assert page.text("#tally") == "2 of 4 accepted"
        choose(page, "#3")
        assert shown_points(page) == pytest.approx(TRUTH[3], abs=1.2)


def test_the_first_specimen_leads_to_its_neighbours(slides, page):
    with reviewing(page, slides, "--all"):
        for point in TRUTH[0]:
            page.click(on_screen(page, point))
        press(page, "Enter", "Enter")
        number = int(page.text("#name")[-1])
        assert page.text("#tally") == "1 of 4 accepted" and number > 1
        assert shown_points(page) == pytest.approx(TRUTH[number - 1], abs=1.5)
