"""Chromium and Firefox, driven as a reader would use a page."""

import os
import shutil
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

DESKTOP, PHONE = (1400, 900), (360, 740)
QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
# Where .ci/run puts it.
GECKODRIVER = Path(__file__).resolve().parent.parent / ".tools" / "geckodriver" / "bin"
# The page's policy forbids every request, so one that is tried shows as a violation.
WATCH = """() => {
  window.troubles = [];
  addEventListener('error', event => troubles.push(event.message));
  addEventListener('unhandledrejection', event => troubles.push(String(event.reason)));
  addEventListener('securitypolicyviolation', event => troubles.push(event.blockedURI));
}"""
# Where in the window a plot has a point, once that is in view.
PIXEL = """const [plot, x, y] = arguments;
plot.scrollIntoView({block: 'center'});
const {xaxis, yaxis} = plot._fullLayout, box = plot.getBoundingClientRect();
return [box.left + xaxis._offset + xaxis.d2p(x), box.top + yaxis._offset + yaxis.d2p(y)].map(Math.round);"""


def program(advice, *names):
    path = os.pathsep.join([os.environ["PATH"], str(GECKODRIVER)])
    found = next(filter(None, (shutil.which(name, path=path) for name in names)), None)
    return found or pytest.skip(f"no {names[0]} on PATH; install it, as with {advice}")


def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = program("apt-get install chromium", "chromium", "chromium-browser", "google-chrome")
    for argument in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", *QUIET.split()):
        options.add_argument(argument)
    options.enable_bidi = True
    return webdriver.Chrome(
        options, webdriver.ChromeService(program("apt-get install chromium-driver", "chromedriver"))
    )


def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = program("apt-get install firefox-esr", "firefox-esr", "firefox")
    options.add_argument("--headless")
    options.enable_bidi = True
    driver = program("micromamba install -c conda-forge geckodriver", "geckodriver")
    return webdriver.Firefox(options, webdriver.FirefoxService(driver, service_args=["--allow-system-access"]))


class Browser:
    def __init__(self, driver):
        self.driver, self.run = driver, driver.execute_script
        driver.script.pin(WATCH)

    def open(self, path, size=DESKTOP):
        self.resize(size)
        self.driver.get(path.as_uri())
        self.until(lambda: self.run("return document.body.ariaBusy === 'false' || troubles.length"))
        assert self.troubles() == []
        return self

    def resize(self, size):
        viewport = dict(zip(("width", "height"), size, strict=True))
        self.driver.browsing_context.set_viewport(self.driver.current_window_handle, viewport)

    def prefer(self, scheme):
        """Sets the screen to "dark" or "light". WebDriver itself has no way."""
        if self.driver.name == "firefox":
            with self.driver.context(self.driver.CONTEXT_CHROME):
                name = "layout.css.prefers-color-scheme.content-override"
                self.run("Services.prefs.setIntPref(...arguments)", name, ["dark", "light"].index(scheme))
        else:
            features = [{"name": "prefers-color-scheme", "value": scheme}]
            self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def enter(self, selector, text):
        self.find(selector).send_keys(Keys.CONTROL, "a")
        self.find(selector).send_keys(text, Keys.ENTER)

    def troubles(self):
        return self.run("return window.troubles ?? []")

    def until(self, holds):
        WebDriverWait(self.driver, 20, 0.02).until(lambda _: holds())

    def find(self, selector, place=0):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)[place]

    def texts(self, selector):
        """Of those that are shown."""
        found = "[...document.querySelectorAll(arguments[0])].filter(one => one.getClientRects().length)"
        return self.run(f"return {found}.map(one => one.textContent)", selector)

    def text(self, selector):
        (text,) = self.texts(selector)
        return text

    def facts(self, selector):
        return dict(zip(self.texts(f"{selector} dt"), self.texts(f"{selector} dd"), strict=True))

    def traces(self, selector, place=0):
        """Returns what a plot draws, by name."""
        script = "return arguments[0].data.map(({name, x, y, text, customdata}) => ({name, x, y, text, customdata}))"
        return {trace["name"]: trace for trace in self.run(script, self.find(f"{selector} .plot", place))}

    def pixel(self, selector, x, y, place=0):
        return self.run(PIXEL, self.find(f"{selector} .plot", place), x, y)

    def press(self, start, end=None, kind="mouse", twice=False):
        """Clicks or taps, or drags to `end`. Plotly needs a moment to see what a pointer is over."""
        actions = ActionBuilder(self.driver, mouse=PointerInput(kind, kind), duration=0)
        actions.pointer_action.move_to_location(*start).pause(0.1).pointer_down()
        if end:
            actions.pointer_action.move_to_location(*end).pause(0.05)
        actions.pointer_action.pointer_up()
        if twice:
            actions.pointer_action.pointer_down().pointer_up()
        actions.perform()
