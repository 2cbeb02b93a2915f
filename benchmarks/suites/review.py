"""What a user waits for in Chromium: the review of the 58 wings, and a report of 1,000 of them."""

import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image

import jetgraph as jg
from benchmarks.harness import Row, run_process
from tests.browser import Tab, start
from tests.review.pages import on_screen, reviewing

# Seconds that the played user takes for a click or a look: far less than a person.
PACE = 0.3
REPORTED = 1000

# From the next key or button press until a frame has been painted in which each condition holds.
STOPWATCH = """(conditions) => {
    const part = (id) => document.getElementById(id), before = part("name").textContent;
    const shows = () => part("name").textContent !== before && part("obstacle").hidden;
    const tests = { shows, placed: () => shows() && /reliab|odd|found/.test(part("verdict").textContent) };
    tests.all = () => tests.placed() && part("placing").hidden;
    const frame = () => new Promise(requestAnimationFrame);
    const pressed = new Promise((done) => ["keydown", "mousedown"].map((type) => addEventListener(type, done, true)));
    window.laps = pressed.then(async ({ timeStamp }) => {
        const laps = [];
        for (const condition of conditions) {
            while (!tests[condition]()) await frame();
            await frame();
            laps.push(performance.now() - timeStamp);
        }
        return laps;
    });
}"""


def milliseconds(page, action, *conditions):
    time.sleep(PACE)
    page.evaluate(STOPWATCH, conditions)
    action()
    return page.evaluate("() => window.laps")


def spread(laps):
    return f"{statistics.median(laps):.0f} ms (slowest of {len(laps)}: {max(laps):.0f} ms)"


def review_rows(page, folder, first):
    with reviewing(page, folder):
        for point in first.landmarks:
            time.sleep(PACE)
            page.click(on_screen(page, point))
        page.press("Enter")  # ends the last name

        def accept():
            page.press("Enter")

        [every] = milliseconds(page, accept, "all")
        yield Row("All 57 predictions", f"{every / 1000:.2f} s")
        laps = [milliseconds(page, accept, "placed")[0] for _ in range(10)]
        yield Row("Next picture after accepting, while the rest are placed again", spread(laps))
        rows = page.browser.find_elements("css selector", "#pictures li")
        laps = [milliseconds(page, rows[row].click, "placed")[0] for row in range(25, 5, -2)]
        yield Row("A picture chosen from the list", spread(laps))


def report_rows(page, scratch, examples):
    (scratch / "many").mkdir()
    for number in range(REPORTED):  # no two alike, which a browser could decode once
        with Image.open(examples[number % len(examples)].picture) as image:
            image.crop((0, number // len(examples), *image.size)).save(scratch / f"many/{number}.jpg")
    jg.write_landmarks(scratch / "first.tps", examples[:1])
    report = scratch / "report.html"
    command = "landmarks", scratch / "first.tps", scratch / "many", "-o", scratch / "out.tps", "--report", report
    seconds, memory = run_process([sys.executable, "-m", "jetgraph", *command])
    yield Row(f"Landmarks and report for {REPORTED:,} wings", f"{seconds:.0f} s, {memory:.0f} MB of memory")
    began = time.perf_counter()
    page.browser.get(report.as_uri())
    yield Row(
        "That report's size and time to load",
        f"{report.stat().st_size / 1e6:.0f} MB, {time.perf_counter() - began:.1f} s",
    )


def run(data):
    examples = sorted(jg.read_examples(data / "wings/points.csv"), key=lambda example: example.picture.name)
    jg.Model(examples[0]).match(examples[1].picture)  # so that the kernels are compiled
    with tempfile.TemporaryDirectory() as name, start("Chrome", 1440, 1000) as browser:
        scratch = Path(name)
        (scratch / "wings").mkdir()
        for example in examples:
            shutil.copyfile(example.picture, scratch / "wings" / example.picture.name)
        page = Tab(browser)
        yield from review_rows(page, scratch / "wings", examples[0])
        yield from report_rows(page, scratch, examples)
