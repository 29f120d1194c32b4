"""The page, open in headless Chromium."""

import shutil
import sys
from contextlib import contextmanager

from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

FLAGS = (
    "--headless --no-sandbox --disable-dev-shm-usage --disable-background-networking --disable-component-update "
    "--disable-sync --disable-quic --no-first-run"
)
PATIENCE = 120


@contextmanager
def open_page(address, width, height):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or sys.exit("this needs chromium")
    for flag in FLAGS.split():
        options.add_argument(flag)
    service = webdriver.ChromeService(shutil.which("chromedriver") or sys.exit("this needs chromedriver"))
    with webdriver.Chrome(options, service) as page:
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        page.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        page.set_script_timeout(PATIENCE)
        page.get(address)
        wait_for(page, "body[aria-busy=false]")
        yield page


def count(page, selector):
    return page.execute_script("return document.querySelectorAll(arguments[0]).length", selector)


def wait_for(page, selector, least=1):
    WebDriverWait(page, PATIENCE, poll_frequency=0.05).until(lambda _: count(page, selector) >= least)


def rest(page):
    wait_for(page, "#viewport[aria-busy=false]")


def add(page, paths):
    """Returns once the first of them is on show."""
    wanted = count(page, ".thumb") + len(paths)
    page.find_element("id", "files").send_keys("\n".join(map(str, paths)))
    wait_for(page, ".thumb", wanted)
    rest(page)
