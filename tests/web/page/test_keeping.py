"""The work outlives the tab, and the server."""

import io
import threading
import zipfile

import anyio
from selenium.webdriver import Keys

from unmurk.web import uploads


def test_the_work_is_there_in_a_new_tab_and_the_old_one_stands_down(page, photo):
    page.add(photo("a.jpg"), photo("b.jpg", seed=1))
    page.press(Keys.RIGHT + "ww")
    page.until(lambda: '"warmth":0.1}' in page.run("return localStorage.unmurk"))
    old = page.driver.current_window_handle
    page.driver.switch_to.new_window("tab")
    new = page.driver.current_window_handle
    page.open()
    page.driver.switch_to.window(old)
    page.says("dialog", "another tab")
    page.driver.close()
    page.driver.switch_to.window(new)
    page.shows("#title, .name, #warmth-value", ["b.jpg", "a.jpg", "b.jpg", "+10"])
    page.rest()


def test_a_reload_names_the_files_that_had_not_arrived(page, photo, monkeypatch):
    page.add(photo("a.jpg"))
    waiting, go, store = threading.Event(), threading.Event(), uploads.store

    async def slowly(chunks, path):
        waiting.set()
        await anyio.to_thread.run_sync(go.wait, 60)
        await store(chunks, path)

    monkeypatch.setattr(uploads, "store", slowly)
    page.choose_files(late := photo("late.jpg"))
    assert waiting.wait(60)
    page.press("w")
    page.open()
    go.set()
    page.shows(".bar bdi, .name", ["late.jpg", "a.jpg"])
    page.add(late)
    page.shows(".bar, #warmth-value", ["+5"])


def test_a_restart_gives_one_message_and_a_way_on(page, serving, photo):
    sources = [photo("a.jpg"), photo("b.jpg", seed=1)]

    def results():
        page.click("#download-all")
        archive = zipfile.ZipFile(io.BytesIO(page.saved("unmurk.zip")))
        return list(map(archive.read, archive.namelist()))

    with serving() as first:
        page.open(first.address)
        page.add(*sources)
        page.press("wl")
        page.find("#lock[aria-pressed=true]")
        before = results()
        page.rest()
    page.click("#save-json")
    page.says(".bar", "unmurk has stopped")
    with serving(first.port):
        carry_on = page.button("Carry on")
        assert len(page.all(".bar, .job, #toast span")) == 1
        carry_on.click()
        assert results() == before
        assert not page.all(".bar")
        page.leave()
    with serving(first.port):
        page.open()
        page.button("Add them again")
        page.add(*sources)
        assert results() == before
        page.leave()
