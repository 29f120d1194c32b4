"""Remake the manual's pictures from the example: `docs/before-after.webp` and `docs/page.webp`."""

import io
import tempfile
from pathlib import Path

from browsing import add, open_page
from measuring import serving
from PIL import Image

import unmurk

ROOT = Path(__file__).resolve().parents[1]
EXAMPLE = ROOT / "examples" / "sea-bass.jpg"
WIDTH, GAP = 880, 8


def before_and_after():
    with tempfile.TemporaryDirectory() as folder, Image.open(unmurk.enhance_file(EXAMPLE, folder)) as after:
        size = WIDTH, round(WIDTH * after.height / after.width)
        pair = Image.new("RGB", (2 * WIDTH + GAP, size[1]), "white")
        for left, picture in ((0, Image.open(EXAMPLE)), (WIDTH + GAP, after)):
            pair.paste(picture.resize(size, Image.Resampling.LANCZOS), (left, 0))
        pair.save(ROOT / "docs" / "before-after.webp", quality=82, icc_profile=after.info.get("icc_profile"))


def the_page():
    with serving() as (address, _), open_page(address, 1440, 860) as page:
        add(page, [EXAMPLE])
        Image.open(io.BytesIO(page.get_screenshot_as_png())).save(ROOT / "docs" / "page.webp", quality=82)


if __name__ == "__main__":
    before_and_after()
    the_page()
