"""Small windows, and touch."""

from itertools import combinations


def overlap(a, b):
    return a["left"] < b["right"] and b["left"] < a["right"] and a["top"] < b["bottom"] and b["top"] < a["bottom"]


def test_a_phone_works_by_touch(page, photo, command, doubtful):
    page.resize(390, 760, touch=True)
    assert page.is_within_reach("#welcome button")
    page.add(photo("a" * 120 + ".jpg", 48, 96), source := photo("b.jpg", 48, 96))
    assert page.is_within_reach("header button:enabled, #divider, #overrule, #strength")
    assert page.run("return document.documentElement.scrollWidth") == 390
    page.touch(".thumb:last-child .choose")
    page.shows("#title", ["b.jpg"])
    page.touch("#overrule")
    page.touch("#divider", across=-90)
    page.until(lambda: int(page.find("#divider").get_attribute("aria-valuenow")) < 35)
    page.touch("#warmth", across=60)
    warmth = page.until(lambda: int(page.texts("#warmth-value")[0]))
    page.touch("#download")
    assert page.saved("b-unmurk.jpg") == command(source, "--always", "--warmth", warmth / 100)
    page.touch("#view-methods")
    assert not any(overlap(a, b) for a, b in combinations(page.until(lambda: page.boxes(".tile")), 2))


def test_portrait_tiles_fit_a_laptops_window(page, photo):
    page.resize(1280, 620)
    page.add(photo(height=64, width=36))
    page.press("m")
    page.until(lambda: page.is_within_reach(".tile"))


def test_the_notice_stays_in_view_when_a_short_window_scrolls_to_the_controls(page, photo, doubtful):
    page.resize(700, 400)
    page.add(photo())
    page.run("scrollTo(0, document.documentElement.scrollHeight)")
    assert page.is_within_reach("#overrule, #strip-location")
