"""The page in headless Chromium: the first preview of a 12 MP JPEG, a slider, and 200 photos dropped at once."""

import argparse
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from measuring import make_jpeg, report, seconds, serving
from PIL import Image
from playwright.sync_api import sync_playwright

QUIET = "--disable-background-networking --disable-component-update --disable-sync --disable-quic --no-first-run"

# Times are the page's own, in milliseconds, and end at the first frame after the new picture is decoded.
PROBES = """() => {
    const after = document.getElementById("after"), slider = document.getElementById("warmth");
    const drawn = () => new Promise((resolve) => after.addEventListener("load", async () => {
        await after.decode();
        requestAnimationFrame(() => resolve(performance.now()));
    }, { once: true }));
    window.awaitPreview = () => {
        performance.clearResourceTimings();
        const upload = () => performance.getEntriesByType("resource").find(({ name }) => name.includes("/files?"));
        window.preview = drawn().then((end) => end - upload().responseEnd);
    };
    window.slide = async () => {
        const start = performance.now(), end = drawn();
        slider.value = (slider.valueAsNumber + 7) % 100;
        slider.dispatchEvent(new Event("input"));
        return (await end) - start;
    };
    window.longestTask = 0;
    new PerformanceObserver((list) => {
        longestTask = Math.max(longestTask, ...list.getEntries().map(({ duration }) => duration));
    }).observe({ type: "longtask" });
}"""


def rest(page):
    page.wait_for_selector("#viewport[aria-busy=false]")


def first_preview(page, source):
    page.evaluate("awaitPreview()")
    page.set_input_files("#files", source)
    milliseconds = page.evaluate("preview")
    rest(page)
    return milliseconds


def flood(page, sources):
    """Slider times while the photos come in, and the seconds until each has its thumbnail."""
    wanted, times, start = page.locator(".thumb").count() + len(sources), [], time.perf_counter()
    page.evaluate("longestTask = 0")
    page.set_input_files("#files", sources)
    rest(page)
    while not times or page.locator(".thumb img[src]").count() < wanted:
        times.append(page.evaluate("slide()"))
        rest(page)
    return times, time.perf_counter() - start


def measure(page, folder, repeats, count):
    sources = [folder / f"{index}.jpg" for index in range(count)]
    make_jpeg(sources[0], 4000, 3000)
    for source in sources[1:]:
        source.hardlink_to(sources[0])
    floor = 1000 * seconds(lambda: Image.open(sources[0]).load(), repeats)

    def show(what, times, target):
        middle = statistics.median(times)
        report(what, f"{middle / floor:.2f}x ({middle:.0f} ms; worst {max(times):.0f} ms)", target)

    report("Baseline: Pillow decodes the 12 MP JPEG", f"{floor:.0f} ms")
    show("First preview after upload", [first_preview(page, sources[0]) for _ in range(repeats)], "under 500 ms")
    show("Moving a slider", [page.evaluate("slide()") for _ in range(8 * repeats)], "within 100 ms")
    times, elapsed = flood(page, sources)
    report(
        f"{count} photos, until all have thumbnails", f"{1000 * elapsed / count / floor:.1f}x each ({elapsed:.1f} s)"
    )
    show(f"{count} photos, moving a slider meanwhile", times, "stays responsive")
    longest = page.evaluate("longestTask")
    report(
        f"{count} photos, the page's longest task",
        f"{longest:.0f} ms" if longest else "under 50 ms",
        "stays responsive",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    repeats, count = (2, 10) if parser.parse_args().quick else (5, 200)
    with serving() as (address, peak), tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET.split())
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.goto(address)
        page.wait_for_selector("body[aria-busy=false]")
        page.evaluate(PROBES)
        measure(page, Path(scratch), repeats, count)
    report(f"{count} photos, the server's peak memory", f"{peak[0]:.0f} MB", "under 1,000 MB")
