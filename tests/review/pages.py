"""Runs the command as a user does, and works its page with mouse and keyboard."""

import subprocess
import sys
from contextlib import contextmanager


@contextmanager
def reviewing(page, *arguments):
    """Opens the page of a new server process, and kills the process at the end."""
    command = [sys.executable, "-m", "jetgraph", "review", *map(str, arguments), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            visit(page, process.stdout.readline().strip())
            yield process
        finally:
            process.kill()


def visit(page, address):
    page.browser.get(address)
    page.wait_for("#name:not(:empty)")
    # In Firefox, a driver's own script would get second copies of the modules.
    page.browser.script.execute(
        """async () => {
            const modules = await Promise.all(["study", "place", "stage"].map((name) => import(`./${name}.js`)));
            window.inner = Object.assign({}, ...modules);
        }"""
    )
    settle(page)


def settle(page):
    """Wait until all is saved, placed and painted."""
    page.evaluate("""async () => {
        const { link, study, place } = window.inner;
        const painted = () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
        const obstacle = document.getElementById("obstacle");
        const isLoading = () => !obstacle.hidden && obstacle.textContent === "Loading…";
        const isBusy = () => link.pending.length || study.waiting || study.unread || place.filling;
        do await painted();
        while (isBusy() || place.isAdvancing || isLoading());
        await painted();
    }""")


def press(page, *chords, repeats=0):
    page.press(*chords, repeats=repeats)
    settle(page)


def choose(page, text):
    """Open the first picture whose row has this text."""
    page.click("#pictures li", text)
    settle(page)


def on_screen(page, point):
    """The window's pixel that is nearest to a point of the picture."""
    (left, top, width, height), view = page.box("#stage canvas"), page.evaluate("() => window.inner.view")
    x, y = ((value - centre) * view["zoom"] for value, centre in zip(point, view["centre"], strict=True))
    return round(left + width / 2 + x), round(top + height / 2 + y)


def shown_points(page):
    return page.evaluate("() => window.inner.currentPoints().map(({ at }) => at)")


def drag(page, start, end):
    page.drag(on_screen(page, start), on_screen(page, end))
