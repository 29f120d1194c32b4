"""Adding, removing and downloading files."""

import io
import shutil
import zipfile

import pytest
from PIL import ExifTags, Image
from selenium.webdriver import Keys


def test_a_dropped_bad_file_shows_its_cause_and_its_name_stays_text(page, photo):
    name = "<img src=x onerror=alert(1)>.jpg"
    page.drop({name: b"", "good.jpg": photo(height=30, width=40).read_bytes()})
    page.shows(".failed .cause, .failed .name, #title", ["good.jpg", "The file is empty", name])
    page.rest()
    page.press(Keys.DELETE)
    page.click("#remove")
    assert page.focused() == page.find("#welcome-add")


def test_a_folder_names_what_it_skips_and_adds_nothing_twice(page, photo):
    one, other = (photo("a.bmp", 16, 16, seed).read_bytes() for seed in (0, 1))
    hidden = {"dive/._a.bmp": b"x", "dive/THMBNL/C0001T01.JPG": one}
    folder = {"dive/a.bmp": one, "dive/deep/b.bmp": other, "dive/notes.txt": b"x", **hidden}
    page.drop(folder)
    page.drop(folder)
    page.shows(".bar bdi", ["dive/a.bmp, dive/deep/b.bmp", "dive/notes.txt"])
    page.drop({"a.bmp": one})
    page.drop({"a.bmp": other})  # The other camera of a pair: only the pixels differ.
    page.shows(".name", ["a.bmp", "b.bmp", "a.bmp"])
    page.click("#download-all")
    names = zipfile.ZipFile(io.BytesIO(page.saved("unmurk.zip"))).namelist()
    assert names == ["dive/a-unmurk.bmp", "dive/deep/b-unmurk.bmp", "a-unmurk.bmp"]


def test_no_slip_loses_a_photo_or_its_settings(page, photo):
    page.add(photo("a.jpg"), photo("b.jpg"), photo("c.jpg"))
    page.press("ww")
    page.find("#warmth").send_keys(Keys.DELETE, Keys.BACKSPACE)
    page.shows(".name", ["a.jpg", "b.jpg", "c.jpg"])
    page.click(".choose")
    page.double_click(".remove")
    page.shows(".name", ["b.jpg", "c.jpg"])
    page.click("#undo")
    page.shows("#title, .name, #warmth-value", ["a.jpg", "a.jpg", "b.jpg", "c.jpg", "+10"])
    page.rest()
    assert not page.all("#notice")


def test_no_position_is_saved_once_the_box_is_ticked(page, photo):
    def position(content):
        return Image.open(io.BytesIO(content)).getexif().get_ifd(ExifTags.IFD.GPSInfo)

    located = {ExifTags.IFD.GPSInfo: {1: "N", 2: (27.0, 1.0, 2.0)}}
    page.add(photo("a.jpg", more_tags=located), photo("b.jpg"))
    page.click("#download-all")
    assert position(zipfile.ZipFile(io.BytesIO(page.saved("unmurk.zip"))).read("a-unmurk.jpg"))
    page.click("#strip-location")
    page.button("Save again").click()
    assert not position(zipfile.ZipFile(io.BytesIO(page.saved("unmurk.zip"))).read("a-unmurk.jpg"))
    page.run("arguments[0].focus()", page.find("#format"))
    page.press(Keys.DOWN * 2)
    page.open()
    page.rest()
    page.click("#download")
    assert not position(page.saved("a-unmurk.png"))


def test_a_clip_scrubs_and_its_render_outlasts_its_removal_and_a_reload(page, clip, command, stalled):
    page.add(clip)
    page.slide("frame", 11)
    page.press(".")
    page.shows("#time", ["0:01.25"])
    assert page.at_rest()[2:, :7, 0].mean() == pytest.approx(96, abs=3)
    page.click("#more-methods")
    page.click("[value=fusion]")
    page.click("#download")
    page.says(".job", "0%")
    page.press(Keys.DELETE)
    page.open()
    page.says(".job", "dive.mp4")
    stalled.release.set()
    assert page.saved("dive-unmurk.mp4") == command(clip, "--method", "fusion")


def test_seven_renders_make_one_list_and_a_double_click_one_render(page, server, clip, stalled):
    earlier = set(server.workspace.exports)
    page.add(*(shutil.copy(clip, clip.with_stem(f"dive{index}")) for index in range(7)))
    page.click("#more-methods")
    page.click("[value=fusion]")
    page.click("#copy")
    page.double_click("#download")
    page.press("d" + (Keys.RIGHT + "d") * 6)
    page.shows(".job bdi", [f"dive{index}.mp4" for index in range(7)])
    page.until(lambda: len(set(server.workspace.exports) - earlier) == 7)
    assert page.is_within_reach(".job .end")
    assert page.boxes("#tray")[0]["left"] >= page.boxes("#window")[0]["right"]
    page.run("for (const cancel of arguments[0]) cancel.click()", page.all(".job .end"))
    page.until(lambda: set(server.workspace.exports) <= earlier)
