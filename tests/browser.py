"""Real browsers for the tests of pages. Import the fixtures; a test then runs in each browser that is installed."""

import shutil
import time

import pytest

webdriver = pytest.importorskip("selenium.webdriver")

# Each browser's possible programs, its driver, and its arguments. Chromium's sandbox refuses to run as root.
BROWSERS = {
    "Chrome": (("chromium", "chromium-browser", "google-chrome"), "chromedriver", ("--headless", "--no-sandbox")),
    "Firefox": (("firefox-esr", "firefox"), "geckodriver", ("--headless",)),
}

# Seconds. The first placing may have to compile.
PATIENCE = 180

KEYS = {name.replace("_", ""): key for name, key in vars(webdriver.Keys).items() if name.isupper()}


def start(name, width=1280, height=900):
    programs, driver, arguments = BROWSERS[name]
    program, driver = next(filter(None, map(shutil.which, programs)), None), shutil.which(driver)
    if not (program and driver):
        pytest.skip(f"install {programs[0]} and {BROWSERS[name][1]} to test the pages there")
    options = getattr(webdriver, f"{name}Options")()
    options.binary_location, options.enable_bidi = program, True
    options.timeouts = {"script": 1000 * PATIENCE}
    options.unhandled_prompt_behavior = "accept"
    options.arguments.extend(arguments)
    # With the driver's path given, Selenium downloads nothing.
    browser = getattr(webdriver, name)(options, getattr(webdriver, f"{name}Service")(driver))
    browser.set_window_size(width, height)
    return browser


class Tab:
    """Works the browser's present tab with mouse and keyboard. A place is a CSS selector, or (x, y) in the window."""

    def __init__(self, browser):
        self.browser = browser

    def evaluate(self, function, *arguments):
        return self.browser.execute_script(f"return ({function})(...arguments)", *arguments)

    def texts(self, selector):
        """Of the elements that are not hidden."""
        return self.evaluate(
            "(s) => [...document.querySelectorAll(s)].filter((e) => e.checkVisibility()).map((e) => e.textContent)",
            selector,
        )

    def text(self, selector):
        return "".join(self.texts(selector))

    def wait_for(self, selector, text=""):
        """The first visible element that has this text."""
        find = """(s, text) =>
            [...document.querySelectorAll(s)].find((e) => e.checkVisibility() && e.textContent.includes(text))"""
        deadline = time.monotonic() + PATIENCE
        while not (found := self.evaluate(find, selector, text)):
            assert time.monotonic() < deadline, f"no {selector} with {text!r}"
            time.sleep(0.02)
        return found

    def box(self, selector):
        """(x, y, width, height) in the window."""
        rectangle = self.evaluate("(e) => e.getBoundingClientRect().toJSON()", self.wait_for(selector))
        return tuple(rectangle[key] for key in ("x", "y", "width", "height"))

    def click(self, place, text=""):
        if isinstance(place, str):
            self.wait_for(place, text).click()
        else:
            self._at(place).click().perform()

    def double_click(self, place):
        self._at(place).double_click().perform()

    def drag(self, start, end):
        self._at(end, self._at(start).click_and_hold()).release().perform()

    def wheel(self, place, pixels):
        actions = self._actions()
        actions.w3c_actions.wheel_action.scroll(*map(round, place), 0, pixels)
        actions.perform()

    def press(self, *chords, repeats=0):
        """Chords such as "Control+z". `repeats` holds the last key of each down."""
        actions = self._actions()
        for chord in chords:
            keys = [KEYS.get(key.upper(), key) for key in chord.split("+")]
            for key in keys + keys[-1:] * repeats:
                actions.key_down(key)
            for key in reversed(keys):
                actions.key_up(key)
        actions.perform()

    def type(self, text):
        self._actions().send_keys(text).perform()

    def fill(self, selector, text):
        """Replace a field's text at once, as pasting does."""
        self.click(selector)
        self.evaluate(
            "(e, t) => (e.select(), document.execCommand('insertText', false, t))", self.wait_for(selector), text
        )

    def _actions(self):
        return webdriver.ActionChains(self.browser, duration=0)

    def _at(self, place, actions=None):
        actions = actions or self._actions()
        actions.w3c_actions.pointer_action.move_to_location(*map(round, place))
        actions.w3c_actions.key_action.pause()
        return actions


@pytest.fixture(scope="module", params=BROWSERS)
def browser(request):
    with start(request.param) as browser:
        browser.script.add_preload_script(
            """() => addEventListener("securitypolicyviolation", (event) => reportError(event.violatedDirective))"""
        )
        yield browser


@pytest.fixture
def page(browser):
    """A tab that must end without a script error, or a breach of the policy that keeps it from other machines."""
    faults = []
    handler = browser.script.add_javascript_error_handler(lambda entry: faults.append(entry.text))
    yield Tab(browser)
    browser.get("about:blank")
    browser.script.remove_javascript_error_handler(handler)
    assert not faults
