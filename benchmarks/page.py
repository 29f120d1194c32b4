"""The page in headless Chromium: the first preview of a 12 MP JPEG, a slider, and 200 photos dropped at once."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from browsing import add, count, open_page, rest
from measuring import make_jpeg, report, seconds, serving
from PIL import Image

# Times are the page's own, in milliseconds, and end at the first frame after the new picture is decoded.
PROBES = """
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
"""


def first_preview(page, source):
    page.execute_script("awaitPreview()")
    add(page, [source])
    return page.execute_script("return preview")


def slide(page):
    return page.execute_script("return slide()")


def flood(page, sources):
    """Slider times while the photos come in, and the seconds until each has its thumbnail."""
    wanted, times, start = count(page, ".thumb") + len(sources), [], time.perf_counter()
    page.execute_script("longestTask = 0")
    add(page, sources)
    while not times or count(page, ".thumb img[src]") < wanted:
        times.append(slide(page))
        rest(page)
    return times, time.perf_counter() - start


def measure(page, folder, repeats, photos):
    sources = [folder / f"{index}.jpg" for index in range(repeats + photos)]
    make_jpeg(sources[0], 4000, 3000)
    for source in sources[1:]:
        source.hardlink_to(sources[0])
    floor = 1000 * seconds(lambda: Image.open(sources[0]).load(), repeats)

    def show(what, times, target):
        middle = statistics.median(times)
        report(what, f"{middle / floor:.2f}x ({middle:.0f} ms; worst {max(times):.0f} ms)", target)

    report("Baseline: Pillow decodes the 12 MP JPEG", f"{floor:.0f} ms")
    show("First preview after upload", [first_preview(page, source) for source in sources[:repeats]], "under 500 ms")
    show("Moving a slider", [slide(page) for _ in range(8 * repeats)], "within 100 ms")
    times, elapsed = flood(page, sources[repeats:])
    report(
        f"{photos} photos, until all have thumbnails", f"{1000 * elapsed / photos / floor:.1f}x each ({elapsed:.1f} s)"
    )
    show(f"{photos} photos, moving a slider meanwhile", times, "stays responsive")
    longest = page.execute_script("return longestTask")
    report(
        f"{photos} photos, the page's longest task",
        f"{longest:.0f} ms" if longest else "under 50 ms",
        "stays responsive",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    repeats, photos = (2, 10) if parser.parse_args().quick else (5, 200)
    with serving() as (address, peak), tempfile.TemporaryDirectory() as scratch, open_page(address, 1440, 900) as page:
        page.execute_script(PROBES)
        measure(page, Path(scratch), repeats, photos)
    report(f"{photos} photos, the server's peak memory", f"{peak[0]:.0f} MB", "under 1,000 MB")
