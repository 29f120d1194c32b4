"""The pilot's page, its stream and its controls."""

import io
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import fields

import httpx
import numpy as np
import pytest
from PIL import Image
from selenium.webdriver import Keys

from unmurk import UnmurkError
from unmurk.adjustments import Adjustments
from unmurk.cli import main
from unmurk.guard import HEADERS
from unmurk.image import upright
from unmurk.live.controls import Controls
from unmurk.live.marks import left_half_kept, mark_frozen
from unmurk.planes import Coding, Planes

from ..web.page.conftest import Page, chromium
from . import rig
from .rig import RESTORED, WATER, filming, is_near, is_warning, listening, live, until


@contextmanager
def serving(*others):
    address = f"http://127.0.0.1:{rig.free_port()}"
    client = httpx.Client(base_url=address, trust_env=False, timeout=40)
    with listening("tcp") as (listener, source), live(source, address, *others) as run, client:
        yield client, listener, run


def rgb(jpeg):
    return np.array(Image.open(io.BytesIO(jpeg)))


def snapshot(client):
    return rgb(until(lambda: (answer := client.get("/snapshot")).is_success and answer.content))


@pytest.mark.parametrize("size", [(48, 64), (720, 1280)])
def test_an_img_tag_on_any_page_is_sent_jpegs_in_a_browsers_colours(size):
    tag = {"Accept": "image/*", "Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}
    with (
        serving() as (client, listener, _),
        filming(listener, size=size),
        client.stream("GET", "/", headers=tag) as got,
    ):
        assert got.headers["Content-Type"] == "multipart/x-mixed-replace; boundary=frame"
        assert "cross-origin-resource-policy" not in got.headers and "access-control-allow-origin" not in got.headers
        data, pieces = b"", got.iter_bytes()
        while data.count(b"--frame") < 3:
            data += next(pieces)
    picture = rgb(data.split(b"--frame")[2].partition(b"\r\n\r\n")[2])
    assert picture.shape == (*size, 3)
    assert is_near(picture, RESTORED, 6)


def test_the_streams_last_picture_says_that_it_has_ended():
    address = f"http://127.0.0.1:{rig.free_port()}"
    with listening("tcp") as (listener, source), httpx.Client(trust_env=False, timeout=40) as client:
        with live(source, address) as run, filming(listener):
            answer = client.send(client.build_request("GET", address), stream=True)
            run.more_frames(5)
        pictures = [rgb(part.partition(b"\r\n\r\n")[2]) for part in answer.read().split(b"--frame")[1:-1]]
    assert (is_warning(pictures[0]), is_warning(pictures[-1])) == (False, True)


def test_a_joystick_changes_every_destination():
    with serving("a.mkv") as (client, listener, run), filming(listener):
        assert is_near(snapshot(client), RESTORED)
        assert client.post("/controls?bypass=toggle").json()["bypass"] is True
        run.more_frames(3)
        assert is_near(snapshot(client), WATER)
        client.post("/controls", json={"bypass": False, "split": True})
        run.more_frames(3)
        halves = snapshot(client)
        assert is_near(halves[:, :24], WATER) and is_near(halves[:, 40:], RESTORED)
        client.post("/controls", data={"split": "off", "strength": "0.5"})
        run.more_frames(3)
        assert client.get("/status").json()["controls"]["strength"] == 0.5
    recorded = rig.decoded("a.mkv")[0]
    assert any(is_near(picture, WATER) for picture in recorded)
    assert is_near(recorded[-1], np.mean([WATER, RESTORED], axis=0))


def test_other_sites_and_wrong_requests_change_nothing(clip):
    with serving() as (client, _, _):
        before = client.get("/status").json()["controls"]
        for headers in ({"Host": "elsewhere.example"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}):
            assert client.post("/controls?bypass=on", headers=headers).status_code == 403
            assert client.get("/snapshot", headers=headers).status_code == 403
        assert client.get("/", headers={"Host": "elsewhere.example"}).status_code == 403
        assert client.get("/controls?bypass=on").status_code == 405
        for query in ("strength=2", "strength=nan", "strength=", "split=maybe", "grey=1,2", "strength=auto", "what=1"):
            answer = client.post(f"/controls?bypass=on&{query}")
            assert answer.status_code == 400 and query.partition("=")[0] in answer.json()["error"]
        for body in ("[", "[1]"):
            assert (
                client.post("/controls", content=body, headers={"Content-Type": "application/json"}).status_code == 400
            )
        assert client.get("/status").json()["controls"] == before
        assert HEADERS.items() <= dict(client.get("/", headers={"Accept": "text/html"}).headers).items()
        with pytest.raises(UnmurkError, match="in use"):
            rig.enhance_live(str(clip), str(client.base_url), rig.REDDER)


def test_every_number_steps_to_its_limits_and_resets():
    controls = Controls(Adjustments(warmth=0.25))
    at_start = controls.values
    for each in controls.described():
        if each["kind"] == "number":
            for word, limit in zip(("down", "up"), each["between"], strict=True):
                for _ in range(21):
                    controls.change({each["name"]: word})
                assert controls.values[each["name"]] == limit
        if each["automatic"]:
            controls.change({each["name"]: "auto"})
            assert controls.values[each["name"]] is None
    controls.change({"reset": ""})
    assert controls.values == at_start


@pytest.mark.parametrize("orientation", [1, 3, 6])
@pytest.mark.parametrize(("height", "width", "bits"), [(1, 1, 8), (3, 5, 8), (91, 161, 8), (90, 160, 10)])
def test_marks_fit_any_picture_the_way_up_that_it_is_shown(height, width, bits, orientation):
    dtype, half = np.uint8 if bits == 8 else np.uint16, (-(-height // 2), -(-width // 2))
    arrays = (np.full(shape, 128 << bits - 8, dtype) for shape in ((height, width), half, half))
    planes = Planes(*arrays, width, half[1], Coding(bits=bits))
    with left_half_kept(planes, orientation):
        planes.luma[:] = 50
    luma = upright(planes.luma, orientation).copy()
    mark_frozen(planes, orientation, 75)
    if height > 3:
        assert (luma[:, 0] == 128 << bits - 8).all() and (luma[:, -1] == 50).all()
        assert (upright(planes.cr, orientation) > 160 << bits - 8).mean(axis=1).max() > 0.9
    assert max(plane.max() for plane in planes.arrays) < 2**bits


def test_the_command_says_how_to_watch(clip, capfd):
    address = f"http://127.0.0.1:{rig.free_port()}"
    with rig.receiving() as (port, _):
        assert main(["live", str(clip), address, f"rtp://127.0.0.1:{port}", "--seconds", "0.05"]) == 0
    log = capfd.readouterr().err
    assert log.count(f"watch at {address};") == log.count(f"127.0.0.1-{port}.sdp") == 1


def test_the_page_needs_no_web_extra():
    script = "import sys, unmurk.pipeline.live; sys.exit(bool({'fastapi', 'starlette', 'uvicorn'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_flying_by_the_page(tmp_path):
    def shown():
        return np.reshape(
            page.run("return [...picture.getContext('2d').getImageData(48, 44, 1, 1).data]")[:3], (1, 1, 3)
        )

    kind, options, service = chromium(tmp_path)
    options.enable_bidi = True
    with kind(options, service) as driver:
        page = Page(driver, tmp_path)
        with serving() as (client, listener, _), filming(listener):
            driver.get(str(client.base_url))
            page.until(lambda: is_near(shown(), RESTORED) and not page.all("#warning"))
            page.until(lambda: "fps · delay" in page.find("#figures").text)
            page.press("b")
            page.until(lambda: page.texts("#mode") == ["BYPASS"] and is_near(shown(), WATER))
            page.press("p")
            saved = page.until(lambda: [path for path in tmp_path.glob("unmurk-*.jpg") if path.stat().st_size])
            assert is_near(rgb(saved[0].read_bytes()), WATER)
            client.post("/controls?bypass=off&warmth=0.5")
            page.press("a")
            page.until(lambda: page.find("#control-warmth").get_property("value") == "0.5")
            assert len(page.all(".control")) == len(fields(Adjustments))
            page.find("#control-strength").send_keys(Keys.HOME)
            until(lambda: client.get("/status").json()["controls"]["strength"] == 0)
        assert page.find("#warning").text.startswith("NO PICTURE FROM UNMURK FOR")
    assert not page.faults
