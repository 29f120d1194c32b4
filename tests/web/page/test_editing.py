"""Looking at a picture and adjusting it."""

import io
import threading
import zipfile
from dataclasses import fields

import numpy as np
import pytest
from PIL import Image, ImageOps
from selenium.webdriver import Keys

from unmurk.adjustments import Adjustments
from unmurk.web.previews import Previews


def small(source):
    picture = ImageOps.exif_transpose(Image.open(source)).convert("RGB")
    return np.asarray(picture.resize((16, 16), Image.Resampling.BOX), float)


def test_adjust_undo_and_download_by_keyboard(page, photo, command):
    first, second = photo("a.jpg"), photo("b.jpg", seed=1)
    page.add(second, first)
    assert page.focused().text == "a.jpg"
    page.press(Keys.RIGHT)
    plain = page.at_rest()
    page.press("wwwwwwww---")
    warmed = page.at_rest() - plain
    assert np.abs(warmed[:, :7]).max() < 1
    assert np.abs(warmed[:, 9:]).mean() > 1
    page.press(Keys.LEFT)
    page.undo()
    page.undo()
    page.press("z", Keys.CONTROL, Keys.SHIFT)
    page.shows("#title, #strength-value", ["b.jpg", "90"])
    page.press("d")
    assert page.saved("b-unmurk.jpg") == command(second, "--warmth", 0.4, "--strength", 0.9)
    page.press("d", Keys.SHIFT)
    assert zipfile.ZipFile(io.BytesIO(page.saved("unmurk.zip"))).read("a-unmurk.jpg") == command(first)


def test_every_number_has_a_slider_that_reaches_the_download_and_resets(page, photo, command):
    page.add(source := photo())
    numbers = [each for each in fields(Adjustments) if each.type in (float, float | None)]
    start = page.texts(".slider .value")
    assert [text == "Auto" for text in start].count(True) == [each.default for each in numbers].count(None)
    assert len(start) == len(numbers)
    for each in numbers:
        page.slide(each.name, 35)
    page.press("d")
    assert page.saved("reef-unmurk.jpg") == command(source, *(f"--{each.name}=0.35" for each in numbers))
    page.click("#reset")
    page.shows(".slider .value", start)
    page.click("#undo")
    page.shows("#warmth-value", ["+35"])


def test_the_histogram_marks_clipping_and_shows_where(page, tmp_path, scene):
    pixels = scene(240, 320)
    pixels[100:160, 220:300] = 255
    Image.fromarray(pixels).save(tmp_path / "sun.png")
    page.add(tmp_path / "sun.png")
    page.slide("strength", 0)
    page.says("#blown.lit", "6.")
    assert not page.all("#crushed.lit")
    page.click("#blown")
    assert page.at_rest()[8, 13] == pytest.approx([255, 40, 40], abs=5)


def test_the_divider_and_the_zoom(page, photo):
    page.add(source := photo(height=900, width=1200, orientation=6))
    page.actions().click_and_hold(page.find("#divider")).move_by_offset(300, 0).release().perform()
    page.find("#divider[aria-valuenow='100']")
    assert np.abs(page.at_rest() - small(source))[2:, :14].mean() < 2
    page.find("#divider").send_keys(Keys.LEFT)
    page.find("#divider[aria-valuenow='95']")
    page.press("z")
    page.until(lambda: page.find("#after").get_property("naturalWidth") == 900)
    assert [box["width"] for box in page.boxes("#before, #after")] == [900, 900]
    left = page.boxes("#after")[0]["x"]
    page.press(Keys.RIGHT, Keys.SHIFT)
    assert page.boxes("#after")[0]["x"] < left


def test_before_is_the_original_while_the_next_photo_loads(page, photo, monkeypatch):
    page.add(photo("a.jpg"), second := photo("b.jpg", seed=1))
    monkeypatch.setattr(Previews, "render", lambda *given, render=Previews.render: go.wait(60) and render(*given))
    go = threading.Event()
    try:
        page.press(Keys.RIGHT)
        page.until(lambda: np.abs(page.drawn() - small(second))[2:, :7].mean() < 2)
        assert np.abs(page.drawn() - small(second))[2:, 9:].mean() > 5
    finally:
        go.set()


def test_the_picked_spot_becomes_the_grey_point(page, tmp_path, command):
    pixels = np.full((240, 320, 3), (20, 90, 140), np.uint8)
    pixels[120:, 160:] = 70, 150, 130
    Image.fromarray(pixels).save(tmp_path / "slate.png")
    page.add(tmp_path / "slate.png")
    page.press("g" + (Keys.RIGHT + Keys.DOWN) * 8 + Keys.ENTER)
    page.find("#clear-grey[title='Remove the grey point (70 150 130)']")
    wanted = small(io.BytesIO(command(tmp_path / "slate.png", "--grey", 70, 150, 130)))
    assert page.at_rest()[12, 12] == pytest.approx(wanted[12, 12], abs=3)
    page.click("#pick")
    page.actions().move_to_element_with_offset(page.find("#window"), -200, -100).click().perform()
    page.find("#clear-grey[title='Remove the grey point (20 90 140)']")


def test_a_held_back_photo_can_be_corrected_anyway(page, photo, command, doubtful):
    page.add(source := photo())
    plain = page.drawn()
    page.button("Correct it anyway").click()
    page.button("Leave it alone")
    assert np.abs(page.at_rest() - plain)[:12, 9:].mean() > 5
    page.press("d")
    assert page.saved("reef-unmurk.jpg") == command(source, "--always")


def test_shortcuts_work_from_a_method_and_from_the_format_list(page, photo):
    page.add(photo("a.jpg"), photo("b.jpg"), photo("c.jpg"))
    page.button("Vivid").click()
    page.press(Keys.RIGHT)
    page.shows("#title, #methods [aria-pressed=true]", ["b.jpg", "Natural"])
    page.run("arguments[0].focus()", formats := page.find("#format"))
    page.press(Keys.RIGHT + "w")
    page.shows("#title, #warmth-value", ["c.jpg", "+5"])
    assert formats.get_property("value") == ""
    page.press(Keys.LEFT * 2)
    page.shows("#title, #methods [aria-pressed=true]", ["a.jpg", "Vivid"])


def test_slow_methods_show_that_they_are_pending_and_the_slowest_waits_to_be_asked(page, photo, stalled):
    page.add(photo(height=48, width=64))
    page.click("#more-methods")
    page.click("[value=fusion]")
    page.says("#notice", "Fusion is working")
    page.press("1m")
    page.find(".tile[value=vivid] img")
    page.says(".tile[value=fusion]", "Working")
    stalled.release.set()
    page.find(".tile[value=fusion] img")
    page.says(".tile[value=ccl-net]", "Slow")
    page.click(".tile[value=fusion]")
    page.rest()
    page.find("#methods [value=fusion][aria-pressed=true]")


def test_saving_a_look_locks_it_so_that_what_is_saved_is_on_show(page, photo, command, tmp_path):
    sources = [photo("a.png"), photo("b.png", seed=1)]
    page.add(*sources)
    page.press("www")
    page.click("#save-json")
    (saved := tmp_path / "look.json").write_bytes(page.saved("look.json"))
    page.find("#lock[aria-pressed=true]")
    results = [command(path, "--correction", saved) for path in sources]
    assert np.abs(page.at_rest() - small(io.BytesIO(results[0])))[2:, 9:].mean() < 1
    page.press("d", Keys.SHIFT)
    archive = zipfile.ZipFile(io.BytesIO(page.saved("unmurk.zip")))
    # Their statements of how they were made differ: a look and a slider, or a look that holds the slider.
    for name, result in zip(archive.namelist(), results, strict=True):
        assert np.array_equal(*(Image.open(io.BytesIO(content)) for content in (archive.read(name), result)))
    page.click("#save-cube")
    assert b"LUT_3D_SIZE" in page.saved("look.cube")
    page.undo()
    page.find("#lock[aria-pressed=false]")
    page.choose_files(saved)
    page.says("#lock-note", "look.json")


def test_a_chart_that_is_not_found_is_calibrated_by_its_corners(page, chart, monkeypatch):
    monkeypatch.setattr("unmurk.survey.charts.sighting.find_chart", lambda *_: None)
    page.add(chart)
    page.click("#calibrate")
    page.says("#hint", "four corner patches")
    clicks, window, scale = page.actions(), page.find("#window"), page.boxes("#window")[0]["width"] / 320
    for x, y in [(-75, -45), (75, 45), (75, -45), (-75, 45)]:
        clicks.move_to_element_with_offset(window, x * scale, y * scale).click()
    clicks.perform()
    page.says("#lock-note", "chart.png")
    page.click("#download")
    fitted = Image.open(io.BytesIO(page.saved("chart-unmurk.png")))
    assert fitted.getpixel((145, 165)) == pytest.approx((160, 160, 160), abs=8)
