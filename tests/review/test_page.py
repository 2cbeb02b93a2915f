"""The whole loop in real browsers."""

import io
import signal
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from jetgraph import Example, write_landmarks
from jetgraph.formats import read_annotations
from tests.browser import browser, page  # noqa: F401
from tests.review.pages import choose, drag, on_screen, press, reviewing, settle, shown_points, visit
from tests.review.studies import edit, opened, truth
from tests.samples import FACE_NAMES, portrait, save

# ruff: noqa: F811 (fixtures)

NAMES = ["right eye", "<b>left</b> & eye", "3", "4", "5", "6"]

# The server's replies pass through `window.alter` before the page gets them.
INTERCEPT = """() => {
    const fetch = window.fetch;
    window.fetch = async (address, options) => window.alter(address, () => fetch.call(window, address, options));
    window.alter = (address, reply) => reply();
}"""


@pytest.fixture
def begun(faces):
    with closing(opened(faces)) as study:
        edit(study, 0, truth(0), accepted=True)
    return faces


def landmark_names(page):
    return page.evaluate("() => window.inner.names()")


def test_from_the_first_click_to_the_export_with_a_kill_between(faces, page):
    noise = np.random.default_rng(0).normal(0, 25, portrait().shape)
    save(faces / "3.png", (portrait(30) + noise).clip(0, 255).astype(np.uint8))
    (faces / "4 <i>.png").write_text("no picture")
    with reviewing(page, faces):
        page.click(on_screen(page, (5, 5)))
        press(page, "Control+z")
        for name, point in zip(NAMES, truth(0), strict=True):
            page.click(on_screen(page, point))
            page.type("" if name.isdigit() else name)
        press(page, "Enter", "Enter")
        assert page.text("#name") != "0.png" == page.text("#example-name")
        listed = page.texts("#pictures .name")
        assert listed[0] == "3.png" and listed[3:] == ["0.png", "4 <i>.png"]

        choose(page, "1.png")
        assert shown_points(page) == pytest.approx(truth(1), abs=0.7)
        drag(page, shown_points(page)[5], truth(1)[5] + (0, 6))
        press(page, "ArrowLeft", "m", "ArrowLeft", "m", "Control+z")
        mine = shown_points(page)
        assert mine[5] == pytest.approx(truth(1)[5] + (0, 6), abs=0.2) and mine[4] is None and mine[3]
        choose(page, "2.png")
        accepted = shown_points(page)
        press(page, "Enter")
        assert (page.text("#name"), page.text("#saved")) == ("3.png", "Saved")
    page.wait_for("#alarm", "has stopped")
    page.wait_for("[data-command=accept]:disabled")

    with reviewing(page, faces) as process:
        assert (page.text("#name"), shown_points(page)[4:]) == ("1.png", mine[4:])
        assert page.text("#tally") == "2 of 4 accepted · 1 unreadable"
        choose(page, "unreadable")
        page.wait_for("#obstacle", "not a picture")
        choose(page, "1.png")
        page.press("e")
        page.click("select")
        page.browser.find_element("css selector", "option[value=csv]").click()
        (faces / "landmarks.csv").write_text("mine")
        page.click("#export .primary")
        page.wait_for("output", "taken")
        assert (faces / "landmarks.csv").read_text() == "mine"
        page.click("#export button", "Replace")
        page.wait_for("output", "Wrote")
        page.evaluate("() => document.activeElement.blur()")
        press(page, "Enter")
        assert page.text("#tally").startswith("2 of 4")  # nothing is accepted behind the dialog
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
    first, second, third, fourth = read_annotations(faces / "landmarks.csv")
    assert first.names == tuple(NAMES) and first.landmarks == pytest.approx(truth(0), abs=0.2)
    assert second.origin.manual.tolist() == [False] * 4 + [True] * 2 and second.landmarks[5].tolist() == mine[5]
    assert np.isnan(second.landmarks[4]).all() and third.landmarks.tolist() == accepted
    assert (third.origin.accepted, fourth.origin.accepted) == (True, False)


def test_nothing_is_saved_accepted_or_exported_too_early(begun, page):
    save(begun / "4.png", np.full((120, 144), 90, np.uint8))
    with reviewing(page, begun):
        choose(page, "not found")
        press(page, "Enter")
        assert page.text("#name") == "4.png" and "not found" in page.text("#notice")
        press(page, "Shift+m", "Enter")
        assert page.text("#tally") == "2 of 5 accepted"

        page.browser.script.execute(INTERCEPT)
        page.browser.script.execute("""() => {
            const full = new Promise((done) => (window.fillDisk = done));
            window.alter = (address, reply) => address.startsWith("edits")
                ? full.then(() => Response.json({ error: "The disk is full." }, { status: 503 })) : reply();
        }""")
        page.press("m")
        assert page.text("#saved") == "Saving…"
        page.evaluate("() => window.fillDisk()")
        page.wait_for("#saved", "Not saved")
        assert "The disk is full." in page.text("#alarm")
        page.browser.script.execute("() => { window.alter = (address, reply) => reply(); }")
        settle(page)
        assert page.text("#saved") == "Saved"

        name = page.text("#name")
        page.press("Enter", "e", "Enter")
        page.wait_for("output", "Wrote")
        written = {one.path.name: one for one in read_annotations(begun / "landmarks.tps")}
        assert [len(written[f"{n}.png"].points) for n in range(4)].count(6) == 3 and written[name].origin.accepted


def test_keys_close_ups_and_a_second_tab(begun, page):
    with reviewing(page, begun):
        name, guessed = page.text("#name"), shown_points(page)
        press(page, "Shift+ArrowRight")
        nudged = shown_points(page)
        assert 0 < nudged[0][0] - guessed[0][0] < 1
        press(page, "Shift+ArrowRight", repeats=9)
        assert shown_points(page)[0][0] - nudged[0][0] == pytest.approx(10 * (nudged[0][0] - guessed[0][0]), abs=0.2)
        press(page, "Control+z")
        assert shown_points(page) == nudged
        # A driver cannot change the layout. This is what R sends on a Russian one.
        page.evaluate("""() => document.body.dispatchEvent(
            new KeyboardEvent("keydown", { key: "к", code: "KeyR", bubbles: true }))""")
        settle(page)
        assert shown_points(page) == guessed
        page.click(np.add(page.box("#closeup")[:2], 20))
        settle(page)
        assert (np.subtract(shown_points(page)[0], guessed[0]) < -1).all()
        page.double_click(on_screen(page, np.add(guessed[0], (0, 8))))
        press(page, "Control+z", "Control+Shift+z", "a")
        assert shown_points(page)[0] == pytest.approx(np.add(guessed[0], (0, 8)), abs=0.2)
        page.click(on_screen(page, np.add(guessed[2], (0, -8))))
        page.type("nose")
        press(page, "Enter")
        assert "Another landmark is called" in page.text("#notice")
        press(page, "F2", "B", "Enter", "Enter")
        assert landmark_names(page)[-1] == "B" and shown_points(page)[6]
        assert page.wait_for("#pictures li", "0.png").text.endswith("✓ 1 missing")
        press(page, "Control+z")
        assert (page.text("#name"), page.text("#tally")) == (name, "1 of 4 accepted")

        first, address = page.browser.current_window_handle, page.browser.current_url
        page.browser.switch_to.new_window()
        visit(page, address)
        press(page, "Enter")
        page.browser.close()
        page.browser.switch_to.window(first)
        page.wait_for("#tally", "2 of 4")
        page.wait_for("[data-command=undo]:disabled")  # undoing would take back the other tab's work


def test_a_landmark_is_removed_everywhere_and_undoing_restores_the_same_model(faces, page):
    example = Example(faces / "0.png", truth(0), landmark_names=FACE_NAMES, curves=[truth(0)[3:]])
    write_landmarks("first.tps", [example])
    with reviewing(page, faces, "--annotations", "first.tps"):
        accepted = page.text("#name")
        press(page, "Enter")
        state = "() => [window.inner.study.bunch, window.inner.study.pictures.filter(({ marks }) => marks?.accepted)]"
        bunch, before = page.evaluate(state)
        page.click("#landmarks li:nth-child(3)")
        press(page, "Delete", "Enter")  # the safe answer has the focus
        assert landmark_names(page) == list(FACE_NAMES)
        page.press("Delete")
        page.click("#removal .primary")
        settle(page)
        choose(page, "0.png")
        assert "nose" not in landmark_names(page) and shown_points(page) == np.delete(truth(0), 2, 0).tolist()
        press(page, "Control+z")
        choose(page, accepted)
        press(page, "u")
        press(page, "Control+z")
        again, after = page.evaluate(state)
        assert again == bunch and [one["marks"] for one in after] == [one["marks"] for one in before]


def test_a_new_guess_is_brought_into_sight(begun, page):
    with reviewing(page, begun):
        page.browser.script.execute("""() => {
            const { current, repaint } = window.inner;
            current().guess.points = current().guess.points.map(([x, y]) => [x - 45, y + 30]);
            repaint();
        }""")
        settle(page)
        box, places = page.box("#stage"), np.array([on_screen(page, point) for point in shown_points(page)])
        assert (places > box[:2]).all() and (places < np.add(box[:2], box[2:])).all()


def test_accepting_opens_the_next_picture_at_once_and_follows_its_fresh_guess(begun, page):
    with reviewing(page, begun):
        following = page.texts("#pictures .name")[1]
        page.browser.script.execute(INTERCEPT)
        page.browser.script.execute("""() => {
            const { study, upcoming } = window.inner;
            const { guess } = study.pictures[upcoming()[0]];
            guess.points = guess.points.map(([x, y]) => [x / 3, y / 3]);
            const due = new Promise((done) => (window.answer = done));
            window.alter = (address, reply) => due.then(reply);
        }""")
        page.press("Enter")
        page.wait_for("#name", following)  # with no word from the server
        page.evaluate("() => window.answer()")
        settle(page)
        assert page.text("#name") == following
        assert shown_points(page) == pytest.approx(truth(int(following[0])), abs=0.7)
        box, places = page.box("#stage"), np.array([on_screen(page, point) for point in shown_points(page)])
        assert (places > box[:2]).all() and (places < np.add(box[:2], box[2:])).all()


def test_new_pictures_appear_and_an_odd_shape_comes_first(begun, page):
    with closing(opened(begun)) as study:
        edit(study, 2, truth(2) + np.array([0, 14]), manual=[5])
    with reviewing(page, begun):
        (begun / "4.png").write_bytes(b"\x89PNG")
        page.wait_for("#tally", "1 unreadable")
        for number in 4, 4.5, 5:
            save(begun / f"{number}.png", portrait(int(10 * number)))
        page.wait_for("#tally", "1 of 7")
        page.wait_for("#pictures li:first-child", "2.pngodd shape")
        choose(page, "4.png")
        assert shown_points(page) == pytest.approx(truth(4), abs=0.7)
        press(page, "Enter")
        assert page.text("#name") == "2.png" and "“chin”" in page.text("#hint")
        assert page.text("#landmarks [aria-current=true] .state") == "out of place"
        press(page, "r")
        page.wait_for("#verdict", "reliability")


def test_while_defining_what_is_typed_after_a_click_is_a_name(faces, page):
    with reviewing(page, faces):
        x, y = on_screen(page, (50, 50))
        for offset, name in (0, "first"), (8, "metal"), (1, "empty"):  # beside the first point, then on it
            page.click((x - offset, y))
            page.type(name)
        page.drag((x, y), (x, y + 30))
        page.type("moved")
        press(page, "Enter")
        assert landmark_names(page) == ["moved", "metal"] and None not in shown_points(page)


def test_the_filter_takes_pasted_paths_and_starts_at_the_top(faces, page):
    for name in "Ze\u0301 1.png", "sub/1.png", *(f"many/{number}-.png" for number in range(120)):
        save(faces / name, portrait()[:40, :40])
    with reviewing(page, faces):
        for text, names in ("zé", ["Ze\u0301 1.png"]), (f'"{faces}/sub/1.png"', ["sub/1.png"]):
            page.fill("#filter", text)
            settle(page)
            assert page.texts("#pictures .name") == names
        page.fill("#filter", "png")
        settle(page)
        page.evaluate("() => { document.getElementById('pictures').scrollTop = 2000; }")
        page.fill("#filter", "many")
        settle(page)
        assert page.texts("#pictures .name")[0] == "many/0-.png"


def test_a_click_lands_on_the_pixel_that_it_shows_in_a_large_turned_picture(tmp_path, page):
    pixels = np.zeros((2500, 4301), np.uint16)
    pixels[:9], pixels[1234, 3071] = 4000, 4000
    save(tmp_path / "scan.png", pixels, orientation=8, compress_level=1)
    with reviewing(page, tmp_path):
        for _ in range(16):
            page.wheel(on_screen(page, (3071, 1234)), -150)
        drag(page, (3066, 1230), (3065, 1232))
        # The screenshot must not show the frame before the drag.
        page.evaluate("() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done())))")
        for _ in range(50):  # until the finest tile is there
            screen = np.array(Image.open(io.BytesIO(page.wait_for("#stage").screenshot_as_png)).convert("L"))
            if screen.max() > 200:
                break
        page.click(np.argwhere(screen > 200).mean(axis=0)[::-1] + 0.5 + page.box("#stage")[:2])
        assert shown_points(page)[0] == pytest.approx((3071, 1234), abs=0.1)
