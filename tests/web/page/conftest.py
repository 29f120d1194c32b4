"""Each test of the page runs in Chromium and in Firefox."""

import io
import shutil
import time
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from selenium import webdriver
from selenium.common import StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput

from unmurk.methods.predicted import Predicted

PATIENCE = 40
CHROMIUM_FLAGS = (
    "--headless --no-sandbox --disable-dev-shm-usage --disable-background-networking --disable-component-update "
    "--disable-sync --disable-quic --no-first-run --force-prefers-reduced-motion --force-color-profile=srgb"
)
FIREFOX_SETTINGS = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.update.auto": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "toolkit.telemetry.enabled": False,
    "ui.prefersReducedMotion": 1,
    "browser.download.folderList": 2,
    "browser.download.alwaysOpenPanel": False,
}
VISIBLE = "[...document.querySelectorAll(arguments[0])].filter((e) => e.checkVisibility({ visibilityProperty: true }))"
DROP = """
const file = (name, bytes) => new File([new Uint8Array(bytes)], name.split("/").at(-1), { lastModified: 1 });
const entry = ([name, bytes]) => ({ isFile: true, fullPath: `/${name}`, file: (give) => give(file(name, bytes)) });
const reader = (inside) => ({ readEntries: (give) => give(inside.splice(0)) });
const folder = (inside) => ({ isDirectory: true, createReader: () => reader(inside) });
const items = arguments[0].map(([name, bytes]) => ({
    kind: "file",
    getAsFile: () => file(name, bytes),
    webkitGetAsEntry: () => (name.includes("/") ? folder([entry([name, bytes])]) : entry([name, bytes])),
}));
dispatchEvent(Object.assign(new Event("drop"), { dataTransfer: { items } }));
"""


def program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"needs {names[0]}")


def chromium(downloads):
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    for flag in CHROMIUM_FLAGS.split():
        options.add_argument(flag)
    several = "profile.default_content_setting_values.automatic_downloads"
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads), several: 1})
    return webdriver.Chrome, options, webdriver.ChromeService(program("chromedriver"))


def firefox(downloads):
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr", "firefox")
    options.add_argument("--headless")
    for name, value in {**FIREFOX_SETTINGS, "browser.download.dir": str(downloads)}.items():
        options.set_preference(name, value)
    return webdriver.Firefox, options, webdriver.FirefoxService(program("geckodriver"))


class Page:
    """What a user does and sees. Elements are named by CSS selectors."""

    def __init__(self, driver, downloads):
        self.driver, self.downloads, self.faults = driver, downloads, []
        self.run = driver.execute_script
        driver.script.add_javascript_error_handler(lambda error: self.faults.append(error.text))

    def open(self, address=None):
        self.address = address or self.address
        self.driver.get(self.address)
        self.find("body[aria-busy=false]")

    def leave(self):
        self.driver.get(f"{self.address}/mark.svg")

    def resize(self, width, height, touch=False):
        size = {"width": width, "height": height}
        self.driver.browsing_context.set_viewport(self.driver.current_window_handle, viewport=size)
        if self.driver.name == "chrome":  # Firefox takes touches, but goes on styling for a mouse.
            self.driver.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": touch})
        self.until(lambda: self.run("return innerWidth") == width)

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline and not self.faults:
            try:
                if result := condition():
                    return result
            except StaleElementReferenceException:
                pass
            time.sleep(0.05)
        pytest.fail(f"waited in vain. Faults: {self.faults}. The page says: {self.texts('body')}")

    def all(self, selector):
        """Those that can be seen."""
        return self.run(f"return {VISIBLE}", selector)

    def find(self, selector):
        return self.until(lambda: self.all(selector))[0]

    def button(self, label):
        found = f"return {VISIBLE}.find((each) => each.innerText === arguments[1])"
        return self.until(lambda: self.run(found, "button", label))

    def texts(self, selector):
        return self.run(f"return {VISIBLE}.map((each) => each.innerText)", selector)

    def says(self, selector, text):
        self.until(lambda: any(text in each for each in self.texts(selector)))

    def shows(self, selector, texts):
        self.until(lambda: self.texts(selector) == texts)

    def boxes(self, selector):
        return self.run(f"return {VISIBLE}.map((each) => each.getBoundingClientRect().toJSON())", selector)

    def is_within_reach(self, selector):
        """Whether all that match lie inside the window with nothing over their middles."""
        check = """return arguments[0].length > 0 && arguments[0].every((each) => {
            const { left, top, right, bottom } = each.getBoundingClientRect();
            const inside = left >= 0 && top >= 0 && right <= innerWidth + 1 && bottom <= innerHeight + 1;
            return inside && each.contains(document.elementFromPoint((left + right) / 2, (top + bottom) / 2));
        })"""
        return self.run(check, self.all(selector))

    def focused(self):
        return self.driver.switch_to.active_element

    def actions(self):
        return ActionChains(self.driver, duration=0)

    def click(self, selector):
        self.reach(selector).click()

    def double_click(self, selector):
        """Made in the page, since on a busy machine the driver's two clicks are too far apart to count as one."""
        twice = """const { left, top, width, height } = arguments[0].getBoundingClientRect();
        for (const detail of [1, 2]) {
            const target = document.elementFromPoint(left + width / 2, top + height / 2);
            target.dispatchEvent(new MouseEvent("click", { bubbles: true, detail }));
        }"""
        self.run(twice, self.reach(selector))

    def reach(self, selector):
        self.run("arguments[0].scrollIntoView({ block: 'nearest' })", element := self.find(selector))
        return element

    def touch(self, selector, across=0):
        """Tap, or drag sideways from the middle."""
        finger = ActionBuilder(self.driver, mouse=PointerInput("touch", "finger"), duration=0)
        finger.pointer_action.move_to(self.reach(selector)).pointer_down()
        for _ in range(3 if across else 0):
            finger.pointer_action.move_by(across // 3, 0)
        if across:  # Lifted at speed, it would be a fling, and the next tap would only stop that.
            finger.pointer_action.pause(0.3)
        finger.pointer_action.pointer_up()
        finger.perform()

    def press(self, keys, *held):
        actions = self.actions()
        for key in held:
            actions.key_down(key)
        actions.send_keys(keys)
        for key in held:
            actions.key_up(key)
        actions.perform()

    def undo(self):
        self.press("z", Keys.CONTROL)

    def slide(self, name, value):
        move = "for (const name of ['input', 'change']) arguments[0].dispatchEvent(new Event(name))"
        self.run(f"arguments[0].value = arguments[1]; {move}", self.find(f"#{name}"), value)

    def choose_files(self, *paths):
        self.driver.find_element("id", "files").send_keys("\n".join(map(str, paths)))

    def add(self, *paths):
        count = len(self.all(".thumb")) + len(paths)
        self.choose_files(*paths)
        self.until(lambda: len(self.all(".thumb img[src]")) == count)
        self.rest()

    def drop(self, files):
        """`files` has each one's bytes by its name, which has slashes if it lies in a dropped folder."""
        self.run(DROP, [[name, list(content)] for name, content in files.items()])

    def rest(self):
        self.find("#viewport[aria-busy=false]")

    def drawn(self):
        """The large view as it is on the screen, at 16 x 16."""
        shot = Image.open(io.BytesIO(self.find("#window").screenshot_as_png)).convert("RGB")
        return np.asarray(shot.resize((16, 16), Image.Resampling.BOX), float)

    def at_rest(self):
        self.rest()
        return self.drawn()

    def saved(self, name):
        """The bytes of the one file that has been downloaded since the last."""
        path = self.downloads / name
        self.until(lambda: list(self.downloads.iterdir()) == [path] and path.stat().st_size)
        content = path.read_bytes()
        path.unlink()
        return content


@pytest.fixture(scope="package", params=[chromium, firefox])
def browser(request, tmp_path_factory):
    downloads = tmp_path_factory.mktemp("downloads")
    kind, options, service = request.param(downloads)
    options.enable_bidi, options.unhandled_prompt_behavior = True, "accept"
    with kind(options=options, service=service) as driver:
        yield Page(driver, downloads)


@pytest.fixture
def page(browser, server):
    """An empty page. It fails a test in which a script throws, or anything is asked of another address."""
    browser.resize(1100, 760)
    browser.open(server.address)
    yield browser
    faults, browser.faults = browser.faults, []
    asked = browser.run("return performance.getEntriesByType('resource').map(({ name }) => name)")
    browser.address = server.address
    browser.leave()
    browser.run("localStorage.clear()")
    for path in browser.downloads.iterdir():
        path.unlink()
    assert not faults
    assert all(url.removeprefix("blob:").startswith("http://127.0.0.1:") for url in asked)


@pytest.fixture
def doubtful(monkeypatch):
    """Makes the default method doubt that any picture was taken under water."""
    analyse = Predicted.analyse
    monkeypatch.setattr(Predicted, "analyse", lambda self, image: replace(analyse(self, image), strength=0))
