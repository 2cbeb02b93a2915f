"""The whole loop in a real browser."""

import io
import signal
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from jetgraph.formats import read_annotations
from tests.browser import browser, page  # noqa: F401
from tests.review.pages import drag, on_screen, reviewing, settle, shown_points
from tests.review.studies import edit, opened, truth
from tests.samples import portrait, save

# ruff: noqa: F811 (fixtures)

NAMES = ["right eye", "<b>left</b> & eye", "3", "4", "5", "6"]


def listed(page):
    return page.locator("#pictures .name").all_text_contents()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    settle(page)


def test_from_the_first_click_to_the_export_with_a_kill_between(faces, page):
    noise = np.random.default_rng(0).normal(0, 25, portrait().shape)
    save(faces / "3.png", (portrait(30) + noise).clip(0, 255).astype(np.uint8))
    (faces / "4 <i>.png").write_text("no picture")
    with reviewing(page, faces):
        settle(page)
        page.mouse.click(*on_screen(page, (5, 5)))
        press(page, "Control+z")
        for name, point in zip(NAMES, truth(0), strict=True):
            page.mouse.click(*on_screen(page, point))
            page.keyboard.type("" if name.isdigit() else name)
        press(page, "Enter", "Enter")
        assert (page.inner_text("#name"), page.inner_text("#example-name")) == ("1.png", "0.png")
        assert shown_points(page) == pytest.approx(truth(1), abs=0.7)
        assert listed(page)[0] == "3.png" and listed(page)[3:] == ["0.png", "4 <i>.png"]

        drag(page, shown_points(page)[5], truth(1)[5] + (0, 6))
        press(page, "ArrowLeft", "m", "ArrowLeft", "m", "Control+z")
        mine = shown_points(page)
        assert mine[5] == pytest.approx(truth(1)[5] + (0, 6), abs=0.2) and mine[4] is None and mine[3]
        page.click("#pictures li:has-text('2.png')")
        settle(page)
        accepted = shown_points(page)
        press(page, "Enter")
        assert (page.inner_text("#name"), page.inner_text("#saved")) == ("3.png", "Saved")
    page.wait_for_selector("#alarm:has-text('has stopped')")
    assert page.is_disabled("[data-command=accept]")

    with reviewing(page, faces) as process:
        settle(page)
        assert (page.inner_text("#name"), shown_points(page)[4:]) == ("1.png", mine[4:])
        assert page.inner_text("#tally") == "2 of 4 accepted · 1 unreadable"
        page.click("#pictures li:has-text('unreadable')")
        page.wait_for_selector("#obstacle:has-text('not a picture')")
        page.keyboard.press("e")
        page.select_option("select", "csv")
        (faces / "landmarks.csv").write_text("mine")
        page.click("#export .primary")
        page.wait_for_selector("output:has-text('taken')")
        assert (faces / "landmarks.csv").read_text() == "mine"
        page.get_by_role("button", name="Replace").click()
        page.wait_for_selector("output:has-text('Wrote')")
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
    first, second, third, fourth = read_annotations(faces / "landmarks.csv")
    assert first.names == tuple(NAMES) and first.landmarks == pytest.approx(truth(0), abs=0.2)
    assert second.origin.manual.tolist() == [False] * 4 + [True] * 2 and second.landmarks[5].tolist() == mine[5]
    assert np.isnan(second.landmarks[4]).all() and third.landmarks.tolist() == accepted
    assert (third.reliability, fourth.reliability < 1) == (1, True)


def test_nothing_shows_as_saved_or_is_accepted_too_early(faces, page):
    save(faces / "4.png", np.full((120, 144), 90, np.uint8))
    with closing(opened(faces)) as study:
        edit(study, 0, truth(0), accepted=True)
    with reviewing(page, faces):
        settle(page)
        page.click("#pictures li:has-text('not found')")
        press(page, "Enter")
        assert page.inner_text("#name") == "4.png" and "not found" in page.inner_text("#notice")
        press(page, "Shift+M", "Enter")
        assert page.inner_text("#tally") == "2 of 5 accepted"

        held = []
        page.route("**/edits*", lambda route: held.append(route))
        with page.expect_request("**/edits*"):
            page.keyboard.press("m")
        page.wait_for_timeout(100)
        assert page.inner_text("#saved") == "Saving…"
        held[0].fulfill(status=503, json={"error": "The disk is full."})
        page.wait_for_selector("#saved:text-is('Not saved')")
        assert "The disk is full." in page.inner_text("#alarm")
        for route in held[1:]:
            route.continue_()
        page.unroute("**/edits*")
        page.wait_for_selector("#saved:text-is('Saved')")
        page.reload()
        settle(page)
        assert shown_points(page).count(None) == 1


def test_keys_close_ups_and_a_second_tab(faces, page):
    with closing(opened(faces)) as study:
        edit(study, 0, truth(0), accepted=True)
    with reviewing(page, faces):
        settle(page)
        name, guessed = page.inner_text("#name"), shown_points(page)
        press(page, "Shift+ArrowRight")
        assert 0 < shown_points(page)[0][0] - guessed[0][0] < 1
        press(page, "r")
        assert shown_points(page) == guessed
        page.click("#closeup", position={"x": 20, "y": 20})
        settle(page)
        assert (np.subtract(shown_points(page)[0], guessed[0]) < -1).all()
        page.mouse.dblclick(*on_screen(page, np.add(guessed[0], (0, 8))))
        press(page, "Control+z", "Control+Shift+z", "a")
        assert shown_points(page)[0] == pytest.approx(np.add(guessed[0], (0, 8)), abs=0.2)
        page.mouse.click(*on_screen(page, np.add(guessed[2], (0, -8))))
        page.keyboard.type("nose")
        press(page, "Enter")
        assert "Another landmark is called" in page.inner_text("#notice")
        press(page, "F2", "B", "Enter", "Enter")
        assert page.locator("#landmarks input").last.input_value() == "B" and shown_points(page)[6]
        assert page.inner_text("#pictures li:has-text('0.png') .state") == "✓ 1 missing"
        press(page, "Control+z")
        assert (page.inner_text("#name"), page.inner_text("#tally")) == (name, "1 of 4 accepted")

        other = page.context.new_page()
        other.goto(page.url)
        other.wait_for_selector("#name:not(:empty)")
        settle(other)
        press(other, "Enter")
        page.wait_for_selector("#tally:has-text('2 of 4')")
        assert page.is_disabled("[data-command=undo]")  # undoing would take back the other tab's work


def test_a_click_lands_on_the_pixel_that_it_shows_in_a_large_turned_picture(tmp_path, page):
    pixels = np.zeros((2500, 4301), np.uint16)
    pixels[:9], pixels[1234, 3071] = 4000, 4000
    save(tmp_path / "scan.png", pixels, orientation=8, compress_level=1)
    with reviewing(page, tmp_path):
        settle(page)
        for _ in range(16):
            page.mouse.move(*on_screen(page, (3071, 1234)))
            page.mouse.wheel(0, -150)
        drag(page, (3060, 1230), (3059, 1232))
        box = page.locator("#stage").bounding_box()
        for _ in range(50):  # until the finest tile is there
            screen = np.array(Image.open(io.BytesIO(page.screenshot(clip=box))).convert("L"))
            if screen.max() > 200:
                break
        y, x = np.argwhere(screen > 200).mean(axis=0) + 0.5
        page.mouse.click(box["x"] + x, box["y"] + y)
        assert shown_points(page)[0] == pytest.approx((3071, 1234), abs=0.1)
