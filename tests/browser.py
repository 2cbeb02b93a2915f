"""A real browser for the tests of pages. Import the fixtures; without a browser they skip."""

import shutil

import pytest

NAMES = ("chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, NAMES)), None)
    if program is None:
        pytest.skip("install Chromium to test the pages in a browser")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """A tab that must end without a script error, a breach of its content policy or a request to another machine."""
    faults = []
    context = browser.new_context(viewport={"width": 1280, "height": 800})
    context.on("weberror", lambda event: faults.append(event.error))
    context.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    local = ("file:", "data:", "blob:", "http://127.0.0.1:")
    context.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
    yield context.new_page()
    context.close()
    assert not faults
