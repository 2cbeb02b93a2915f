"""Runs the command as a user does, and works its page with mouse and keyboard."""

import subprocess
import sys
from contextlib import contextmanager

# Seconds. The first placing may have to compile.
PATIENCE = 180


@contextmanager
def reviewing(page, *arguments):
    """Opens the page of a new server process, and kills the process at the end."""
    command = [sys.executable, "-m", "jetgraph", "review", *map(str, arguments), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            page.set_default_timeout(1000 * PATIENCE)
            page.goto(process.stdout.readline().strip())
            page.wait_for_selector("#name:not(:empty)")
            yield process
        finally:
            process.kill()


def settle(page):
    """Wait until all is saved, placed and painted."""
    page.evaluate("""async () => {
        const { link, study } = await import("./study.js");
        const painted = () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
        const deadline = Date.now() + 180000;
        const isBusy = () => link.pending.length || study.waiting || !document.getElementById("obstacle").hidden;
        do await painted();
        while (isBusy() && Date.now() < deadline);
        await painted();
    }""")


def on_screen(page, point):
    """Where a point of the picture is in the window."""
    return page.evaluate(
        """async ([x, y]) => {
            const { centre, zoom } = (await import("./stage.js")).view;
            const canvas = document.querySelector("#stage canvas"), { left, top } = canvas.getBoundingClientRect();
            return [left + canvas.clientWidth / 2 + (x - centre[0]) * zoom,
                    top + canvas.clientHeight / 2 + (y - centre[1]) * zoom];
        }""",
        list(map(float, point)),
    )


def shown_points(page):
    return page.evaluate('async () => (await import("./place.js")).currentPoints().map(({ at }) => at)')


def drag(page, start, end):
    start, end = on_screen(page, start), on_screen(page, end)
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=2)
    page.mouse.up()
