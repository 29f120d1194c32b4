"""The main flows, in a real browser."""

import io
import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image, ImageOps
from playwright.sync_api import expect, sync_playwright

from unmurk.correction import Correction
from unmurk.methods.predicted import Predicted

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
QUIET = "--disable-background-networking --disable-component-update --disable-sync --disable-quic --no-first-run"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET.split())


@pytest.fixture
def page(browser, server):
    """Fails a test in which a script throws, or anything is asked of another address."""
    opened, faults = browser.new_page(viewport={"width": 1100, "height": 760}, reduced_motion="reduce"), []
    opened.on("pageerror", lambda error: faults.append(error))
    opened.on("request", lambda request: server.address in request.url or faults.append(request.url))
    opened.on("filechooser", lambda _: None)  # Listening takes effect late, so a key press could outrun it.
    opened.goto(server.address)
    opened.wait_for_selector("body[aria-busy=false]")
    yield opened
    opened.close()
    assert not faults


def rest(page):
    page.wait_for_selector("#viewport[aria-busy=false]")


def add(page, *paths):
    page.set_input_files("#files", paths)
    rest(page)


def on_screen(page):
    """The large view as drawn, at 16 x 16."""
    rest(page)
    shot = Image.open(io.BytesIO(page.locator("#window").screenshot())).convert("RGB")
    return np.asarray(shot.resize((16, 16), Image.Resampling.BOX), float)


def download(page, keys):
    with page.expect_download() as started:
        page.keyboard.press(keys)
    return started.value


def test_adjust_and_download_by_keyboard(page, photo, command):
    first, second = photo("a.jpg"), photo("b.jpg", seed=1)
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("o")
    chooser.value.set_files([second, first])
    rest(page)
    page.keyboard.press("ArrowRight")
    plain = on_screen(page)
    page.keyboard.type("wwwwwwww--")
    warmed = on_screen(page) - plain
    assert np.abs(warmed[:, :7]).max() < 1
    assert np.abs(warmed[:, 9:]).mean() > 1
    result = download(page, "d")
    assert result.suggested_filename == "b-unmurk.jpg"
    assert result.path().read_bytes() == command(second, "--warmth", 0.4, "--strength", 0.9)
    archive = zipfile.ZipFile(download(page, "Shift+D").path())
    assert archive.read("a-unmurk.jpg") == command(first)
    page.reload()
    expect(page.locator("#warmth-value")).to_have_text("+40")
    expect(page.locator(".thumb img[src]")).to_have_count(2)


def test_the_divider_and_the_zoom(page, photo):
    source = photo(height=1500, width=2000, orientation=6)
    add(page, source)
    box = page.locator("#window").bounding_box()
    page.hover("#divider")
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] + 20, 300)
    page.mouse.up()
    expect(page.locator("#divider")).to_have_attribute("aria-valuenow", "100")
    original = ImageOps.exif_transpose(Image.open(source)).resize((16, 16), Image.Resampling.BOX)
    assert np.abs(on_screen(page) - np.asarray(original))[2:, :14].mean() < 2
    page.press("#divider", "ArrowLeft")
    expect(page.locator("#divider")).to_have_attribute("aria-valuenow", "95")
    page.keyboard.press("z")
    for image in (page.locator("#before"), page.locator("#after")):
        expect(image).to_have_js_property("naturalWidth", 1500)
        assert image.bounding_box()["width"] == 1500
    left = page.locator("#after").bounding_box()["x"]
    page.keyboard.press("Shift+ArrowRight")
    assert page.locator("#after").bounding_box()["x"] < left


def test_the_picked_spot_comes_out_grey(page, tmp_path):
    pixels = np.full((240, 320, 3), (20, 90, 140), np.uint8)
    pixels[120:, 160:] = 70, 150, 130
    Image.fromarray(pixels).save(tmp_path / "slate.png")
    add(page, tmp_path / "slate.png")
    for key in ["g", *["ArrowRight", "ArrowDown"] * 8, "Enter"]:
        page.keyboard.press(key)
    expect(page.locator("#clear-grey")).to_have_attribute("title", "Remove the grey point (70 150 130)")
    assert np.ptp(on_screen(page)[12, 12]) < 8
    page.click("#pick")
    page.click("#window", position={"x": 40, "y": 90})
    expect(page.locator("#clear-grey")).to_have_attribute("title", "Remove the grey point (20 90 140)")


def test_a_dropped_bad_file_shows_its_cause_and_its_name_stays_text(page, photo):
    name = "<img src=x onerror=alert(1)>.jpg"
    drop = """(files) => {
        const dataTransfer = new DataTransfer();
        for (const [name, bytes] of files) dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
        dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }"""
    page.evaluate(drop, [[name, []], ["good.jpg", list(photo(height=30, width=40).read_bytes())]])
    expect(page.locator(".failed .cause")).to_have_text("The file is empty")
    expect(page.locator(".failed .name")).to_have_text(name)
    expect(page.locator("#title")).to_have_text("good.jpg")
    rest(page)
    page.keyboard.press("Delete")
    page.click("#remove")
    expect(page.locator("#welcome")).to_be_visible()


def test_a_cards_own_thumbnails_are_passed_over(page, photo, tmp_path):
    photo("card/DCIM/a.jpg")
    photo("card/PRIVATE/M4ROOT/THMBNL/C0001T01.JPG")
    page.set_input_files("#folder", tmp_path / "card")
    rest(page)
    expect(page.locator(".thumb")).to_have_count(1)


def test_a_dropped_folder_gets_one_look(page, photo, command, tmp_path):
    sources = [photo("dive/a.jpg"), photo("dive/deep/b.png", seed=1)]
    for other in ("notes.txt", "._a.jpg"):
        (tmp_path / "dive" / other).write_text("no photo")
    tools = page.context.new_cdp_session(page)
    dragged = {"items": [], "files": [str(tmp_path / "dive")], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        tools.send("Input.dispatchDragEvent", {"type": step, "x": 300, "y": 300, "data": dragged})
    expect(page.locator(".name")).to_have_text(["a.jpg", "b.png"])
    expect(page.locator(".card")).to_contain_text("Skipped 1 file")
    rest(page)
    page.keyboard.type("wl")
    expect(page.locator("#lock")).to_have_attribute("aria-pressed", "true")
    page.focus("#save-json")
    download(page, "Enter").save_as(saved := tmp_path / "look.json")
    archive = zipfile.ZipFile(download(page, "Shift+D").path())
    assert archive.namelist() == ["dive/a-unmurk.jpg", "dive/deep/b-unmurk.png"]
    assert list(map(archive.read, archive.namelist())) == [command(path, "--correction", saved) for path in sources]
    page.focus("#save-cube")
    assert download(page, "Enter").suggested_filename == "look.cube"
    page.set_input_files("#files", saved)
    expect(page.locator("#lock-note")).to_contain_text("look.json")


def test_slow_methods_show_that_they_are_pending_and_the_slowest_waits_to_be_asked(page, photo, stalled):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    add(page, photo(height=48, width=64))
    page.get_by_role("radio", name="Fusion").check()
    expect(page.locator("#notice")).to_contain_text("Fusion is working")
    page.keyboard.type("1m")
    tiles = {name: page.locator(f".tile:has(.tag:text-is('{name}'))") for name in ("MLLE", "Fusion", "CCL-Net")}
    expect(tiles["MLLE"].locator("img")).to_be_visible()
    expect(tiles["Fusion"]).to_contain_text("Working")
    stalled.release.set()
    expect(tiles["Fusion"].locator("img")).to_be_visible()
    assert not any("method=ccl-net&" in url for url in asked)
    with page.expect_request(lambda request: "method=ccl-net&" in request.url):
        tiles["CCL-Net"].click()
    tiles["Fusion"].click()
    rest(page)
    expect(page.get_by_role("radio", name="Fusion")).to_be_checked()


def test_a_clip_scrubs_cancels_and_renders(page, clip, command, stalled):
    add(page, clip)
    page.locator("#frame").fill("11")
    page.keyboard.press(".")
    expect(page.locator("#time")).to_have_text("0:01.25")
    assert on_screen(page)[2:, :7, 0].mean() == pytest.approx(96, abs=3)
    page.get_by_role("radio", name="Fusion").check()
    page.click("#download")
    expect(page.locator(".card")).to_contain_text("Rendering dive.mp4: 0%")
    with page.expect_response(lambda response: response.request.method == "DELETE"):
        page.get_by_role("button", name="Cancel").click()
    stalled.release.set()
    page.keyboard.press("1")
    assert download(page, "d").path().read_bytes() == command(clip)


def test_a_photo_left_alone_says_why_on_a_narrow_window(page, photo, monkeypatch):
    monkeypatch.setattr(Predicted, "analyse", lambda self, image: Correction(strength=0))
    page.set_viewport_size({"width": 360, "height": 700})
    add(page, photo("a" * 120 + ".jpg"), photo("b.jpg"))
    expect(page.locator("#notice")).to_contain_text("does not look underwater")
    page.locator("#save-cube").scroll_into_view_if_needed()
    for part in ("#window", "#download", "#download-all", "#save-cube"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_notice_stays_in_view_when_a_short_window_scrolls_to_the_controls(page, photo, monkeypatch):
    monkeypatch.setattr(Predicted, "analyse", lambda self, image: Correction(strength=0))
    page.set_viewport_size({"width": 700, "height": 400})
    add(page, photo())
    notice, last = page.locator("#notice"), page.locator("#strip-location")
    expect(notice).to_contain_text("does not look underwater")
    page.evaluate("scrollTo(0, document.documentElement.scrollHeight)")
    expect(last).to_be_in_viewport()
    expect(notice).to_be_in_viewport(ratio=0.99)
    assert last.bounding_box()["y"] + last.bounding_box()["height"] < notice.bounding_box()["y"]
