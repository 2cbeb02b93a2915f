"""`--report` on each command that has it."""

import base64
import html
import io
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import jetgraph as jg
from jetgraph.report.cards import remark, result_card
from jetgraph.report.overlays import BAD, GOOD
from tests.browser import browser, page  # noqa: F401
from tests.cli.running import run
from tests.cli.test_folders import matched  # noqa: F401
from tests.samples import FACE_BOX, FACE_POINTS, other, portrait, save

MARK = "landmarks", "face.tps", "moved", "-o", "out.csv", "--report", "r.html"


def cards(path="r.html"):
    """(picture, its card's HTML) in the page's order."""
    articles = re.findall(r"<article.*?</article>", Path(path).read_text(encoding="utf-8"), re.DOTALL)
    return {html.unescape(re.search(r'class="image" title="(.*?)"', text)[1]): text for text in articles}


def drawing(card):
    return np.array(Image.open(io.BytesIO(base64.b64decode(re.search(r'base64,(.*?)"', card)[1]))))


@pytest.fixture
def mixed(study):
    noise = np.random.default_rng(0).normal(0, 45, portrait().shape)
    save(Path("moved/4.png"), (portrait(5) + noise).clip(0, 255).astype(np.uint8))
    save(Path("moved/5.png"), np.full_like(portrait(), 90))
    Path("moved/6.png").write_text("no picture")


@pytest.mark.parametrize("command", [MARK[:-2], ("find", "face.png", "moved", "--box", "34,22,58,66")], ids=str)
def test_the_least_confident_come_first(mixed, command):
    result = run(*command, "--report", "r.html", "--json", "--angle", "-20,20")
    assert result.status == 1 and not any("drawing" in record for record in result.records)
    worst_first = sorted(result.records, key=lambda record: (record["found"], record["reliability"]))
    assert list(cards()) == ["moved/6.png", *(record["image"] for record in worst_first)]
    assert "not a picture" in cards()["moved/6.png"] and "not found" in cards()["moved/5.png"]
    assert max(drawing(cards()["moved/1.png"]).shape) == 640
    text = Path("r.html").read_text(encoding="utf-8")
    assert f"Version {jg.__version__}" in text and "<dt>angle</dt><dd>-20,20</dd>" in text
    assert not re.search(r'(src|href)="(?!data:)|url\(|https?:', text)


def test_identities_have_runners_up(study):
    with jg.Gallery("g.db") as gallery:
        gallery.enroll_many([("ann", portrait()), ("<i>cat", other("chelsea")), ("cup", other("coffee"))])
    save(Path("stranger.png"), other("brick"))
    assert run("identify", "g.db", "face.png", "stranger.png", "--report", "r.html").status == 0
    assert list(cards()) == ["stranger.png", "face.png"]
    names = re.findall(r"<li><bdi>(.*?)</bdi>", cards()["face.png"])
    assert (names[0], sorted(names[1:])) == ("ann", ["&lt;i&gt;cat", "cup"])


def test_parts_have_areas(study):
    parts = np.zeros(portrait().shape[:2], np.uint8)
    parts[30:80, 45:80] = 1
    save(Path("mask.png"), parts)
    result = run("label", "face.png", "mask.png", "moved/1.png", "-o", "out", "--report", "r.html", "--json")
    card, colour = cards()["moved/1.png"], bytes(Image.open("out/1.png").getpalette()[3:6]).hex()
    assert f'fill="#{colour}"/></svg>part 1</dt><dd>{result.records[0]["areas"]["1"]:,} px' in card


@pytest.mark.parametrize(("reliability", "confidence"), [(0.9, 0.9), (0.9, 0.1), (0.4999, 0.9), (0.2, 0.1)])
def test_the_table_says_check_where_the_report_does(reliability, confidence):
    record = {"image": "a.png", "found": True, "score": 0.8, "scale": 1, "angle": 0, "mirrored": False}
    record |= {"reliability": reliability, "confidence": [confidence], "landmark_names": ["tip"]}
    assert ("check" in remark(record)) == (result_card([record]).level == "doubtful") == (reliability < 0.5)
    assert ("tip" in remark(record)) == (confidence < 0.5)


@pytest.mark.parametrize("more", [(), ("--all",)], ids=str)
def test_what_was_not_found_shows_its_best_guess(study, more):
    save(Path("brick.png"), other("brick"))
    result = run("find", "face.png", "brick.png", "--box", "34,22,58,66", "--report", "r.html", *more)
    card = cards()["brick.png"]
    assert "reliability" in result.out and "not found" in card
    assert (np.abs(drawing(card)[40:] - np.array(BAD)).max(axis=2) < 90).sum() > 100


def test_own_marks_that_need_their_box_are_drawn(study):
    jg.write_landmarks("tight.json", [jg.Example("face.png", [(61, 58), (63, 59)], box=FACE_BOX)])
    assert run("landmarks", "tight.json", "face.png", "-o", "out.csv", "--report", "r.html").status == 0
    assert "your own marks" in cards()["face.png"]


def test_a_small_object_is_shown_close_up_and_own_marks_as_they_are(study):
    save(Path("far.png"), np.pad(portrait()[..., 1], ((300, 20), (400, 30)), "edge"))
    run("landmarks", "face.tps", "far.png", "face.png", "-o", "out.csv", "--report", "r.html")
    dots = np.argwhere(np.abs(drawing(cards()["far.png"])[40:] - np.array(GOOD)).max(axis=2) < 70)
    down, across = np.ptp(dots, axis=0) / np.ptp(FACE_POINTS, axis=0)[::-1]
    assert down > 7 and across == pytest.approx(down, rel=0.1)
    assert "your own marks" in cards()["face.png"]


def test_a_resumed_run_reports_every_picture(study, matched):  # noqa: F811
    matched.stop_at = 2
    assert (run(*MARK).status, Path("r.html").exists()) == (130, False)
    assert (run(*MARK, "--resume").status, len(matched)) == (0, 3)
    resumed = cards()
    run(*MARK, "--force")
    assert len(resumed) == 3 and resumed == cards()


def test_no_file_is_replaced_unasked(study):
    Path("r.html").write_text("mine")
    assert "the file exists" in run(*MARK).err
    assert "end its name in .html" in run(*MARK[:-1], "face.tps", "--force").err
    assert "--report shows" in run("landmarks", "face.tps", "--check", "--report", "r.html").err
    assert Path("r.html").read_text() == "mine"


def test_filtering_and_enlarging_in_a_browser(mixed, page):  # noqa: F811
    name = "moved/{{7}} <img src=x> & 'Zoe\u0308'.png"
    save(Path(name), portrait(3))
    run(*MARK)
    page.browser.get(Path("r.html").absolute().as_uri())
    page.click("nav button", "Failed")
    assert page.texts("main .image") == ["6.png"]
    page.click("nav button", "All")
    for text in "<IMG", "zoë", name.replace("/", "\\"), f'"{Path(name).absolute()}"', Path(name).absolute().as_uri():
        page.fill("#search", text)
        assert page.texts("main .image") == [Path(name).name]
    page.fill("#search", "png")
    page.evaluate("() => document.documentElement.style.setProperty('--width', '640px')")
    assert page.evaluate("() => (scrollTo(0, 900), scrollY)") == 900
    page.click("nav button", "Confident")
    assert page.evaluate("() => scrollY") == 0
    page.click("nav button", "All")
    page.click("main img")
    page.press("ArrowRight")
    assert page.wait_for("dialog .image").get_attribute("title") == list(cards())[2]
    assert page.evaluate("(image) => image.decode().then(() => image.naturalWidth)", page.wait_for("dialog img")) > 0


def test_results_draw_themselves_in_a_notebook(study):
    parts = np.zeros(portrait().shape[:2], int)
    parts[30:80, 45:80] = 1
    model, gallery = jg.Model(jg.Example(portrait(), box=FACE_BOX, parts=parts)), jg.Gallery()
    assert gallery.identify(portrait())._repr_png_() is None
    gallery.enroll("ann", portrait())
    for result in model.match("moved/1.png"), model.label("moved/1.png"), gallery.identify("moved/1.png"):
        assert np.array_equal(Image.open(io.BytesIO(result._repr_png_())), jg.show(result))
    Path("moved/1.png").unlink()
    assert result._repr_png_() is None
