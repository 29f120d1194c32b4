"""Sources, and the run as a whole."""

import errno
import io
import os
import socket
import subprocess
import time

import av
import numpy as np
import pytest

from unmurk import Correction, Enhancer, UnmurkError
from unmurk.card import Card
from unmurk.cli import main
from unmurk.errors import UsageError
from unmurk.methods.enhancer import Runtime
from unmurk.pipeline.live import enhance_live
from unmurk.pipeline.treatment import Treatment

from . import rig
from .rig import RATE, REDDER, RESTORED, WATER, decoded, is_near, is_warning, listening, live, needs_linux, running


def test_a_camera_that_stops_is_shown_as_frozen_until_it_is_back(tmp_path):
    with listening("rtsp") as (listener, address):
        with live(address.replace("//", "//diver:s3cret@"), tmp_path / "dive.mp4") as run:
            with running(lambda stop: rig.serve_rtsp(listener, stop)):
                run.more_frames(8)
            time.sleep(1.5)
            with running(lambda stop: rig.serve_rtsp(listener, stop)):
                run.until(lambda status: status.reconnections)
                run.more_frames(5)
        status = run.future.result()
    found, times = decoded(tmp_path / "dive.mp4")
    warned = np.array([is_warning(picture) for picture in found])
    assert ((~warned).sum(), status.reconnections) == (status.frames, 1)
    assert is_near(found[~warned], RESTORED)
    assert not warned[0] and not warned[-1]
    assert 1 <= times[warned.argmax()] - times[warned.argmax() - 1] < 1.5
    assert min(np.diff(times)) > 0
    assert np.median(np.diff(times[~warned])) == pytest.approx(1 / RATE)
    assert "s3cret" not in repr(run.reports)


@needs_linux
@pytest.mark.parametrize("muxer", ["mpegts", "rtp"])
def test_datagrams_are_awaited_and_a_new_size_is_scaled(tmp_path, muxer):
    port = rig.free_port(socket.SOCK_DGRAM)
    address, description = f"udp://127.0.0.1:{port}", tmp_path / "rov.SDP"
    description.write_text(f"v=0\nc=IN IP4 127.0.0.1\nm=video {port} RTP/AVP 96\na=rtpmap:96 H264/90000\n")
    source = description if muxer == "rtp" else address
    with live(source, tmp_path / "dive.mp4", source_options={"localaddr": "127.0.0.1"}) as run:
        for size in [(48, 64), (96, 128)][: 1 + (muxer == "mpegts")]:
            rig.until(lambda: rig.is_bound(port))
            with running(lambda stop, size=size: rig.send(f"{address}?pkt_size=1316", stop, size, muxer)):
                run.more_frames(15)
    found = [picture for picture in decoded(tmp_path / "dive.mp4")[0] if not is_warning(picture)]
    assert np.shape(found) == (run.future.result().frames, 48, 64, 3)
    assert is_near(found, RESTORED)


@pytest.mark.parametrize("content", [None, "", "a shopping list", "v=0\ns=no media\n"])
def test_a_missing_or_wrong_description_fails_at_once(content, tmp_path):
    if content is not None:
        (tmp_path / "rov.sdp").write_text(content)
    with pytest.raises(UnmurkError, match=r"^cannot read .*rov\.sdp"):
        enhance_live(str(tmp_path / "rov.sdp"), str(tmp_path / "dive.mp4"), REDDER, give_up=5)
    assert not (tmp_path / "dive.mp4").exists()


def test_a_slow_pipeline_drops_frames_but_the_original_has_them_all(tmp_path):
    class Sluggish(Enhancer):
        def analyse(self, image):
            time.sleep(0.2)
            return Correction()

    ramp = rig.film(tmp_path / "ramp.ts", 30, colour=lambda index: 20 + 6 * index)
    treatment = Treatment.of(Sluggish(Card("", ""), Runtime()))
    status = enhance_live(str(ramp), str(tmp_path / "out.mkv"), treatment, record_original=tmp_path / "raw.mkv")
    found, times = decoded(tmp_path / "out.mkv")
    assert status.frames + status.dropped == 30
    assert status.dropped > 12
    assert is_near(found[-1], 20 + 6 * 29, 4)
    assert times[-1] == pytest.approx(29 / RATE, abs=0.01)
    assert np.array_equal(decoded(tmp_path / "raw.mkv")[0], decoded(ramp)[0])


@needs_linux
@pytest.mark.parametrize("muxer", ["mpegts", "h264", "nut"])
def test_a_named_pipe_is_read_to_its_end(tmp_path, muxer):
    os.mkfifo(tmp_path / "pipe")

    def sender(stop):
        with (tmp_path / "pipe").open("wb", buffering=0) as pipe:
            rig.send(pipe, stop, muxer=muxer, frames=8, colour=lambda index: WATER if index > 2 else 0)

    with running(sender):
        status = enhance_live(
            str(tmp_path / "pipe"), str(tmp_path / "out.mkv"), Treatment.of(), record_original=tmp_path / "raw.mp4"
        )
    found, _ = decoded(tmp_path / "out.mkv")
    assert (status.frames + status.dropped, status.frames) == (8, len(found))
    assert found[0].max() < 2
    assert len(decoded(tmp_path / "raw.mp4")[0]) == 8


def test_the_command_between_two_pipes(clip):
    options = "--method", "none", "--source-option", "unknown=s3cret"
    with rig.command("-", "-", *options, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        video, log = process.communicate(clip.read_bytes(), timeout=120)
    assert process.returncode == 0
    assert is_near(decoded(io.BytesIO(video))[0], WATER, 5)
    assert all(word in log for word in (b"fps", b"delay", b"dropped"))
    assert not any(word in log for word in (b"Warning", b"s3cret"))


def test_a_wrong_password_fails_at_once_and_is_not_shown(tmp_path, capfd):
    with listening("rtsp") as (listener, address), running(lambda stop: rig.serve_rtsp(listener, stop)):
        status = main(["live", address.replace("//", "//diver:wr0ng@") + "/x?key=wr0ng", str(tmp_path / "out.mp4")])
    log = capfd.readouterr().err
    assert (status, "401" in log, "wr0ng" in log) == (1, True, False)
    assert not list(tmp_path.iterdir())


def test_limits_on_time(clip, tmp_path):
    assert enhance_live(str(clip), str(tmp_path / "short.ts"), REDDER, seconds=0.1).frames < 12
    with listening("rtsp") as (_, address), pytest.raises(UnmurkError, match="no frame from rtsp://127"):
        enhance_live(address, str(tmp_path / "none.mp4"), REDDER, give_up=0.1)


def test_wrong_calls_lose_nothing(clip, tmp_path):
    content, new = clip.read_bytes(), tmp_path / "new.mp4"
    for source, destinations, options, error, cause in [
        (clip, [new, clip], {}, UnmurkError, "exists"),
        (clip, [new], {"record_original": clip}, UnmurkError, "exists"),
        (clip, [new], {"record_original": new}, UsageError, "twice"),
        (clip, [new], {"record_original": "-"}, UsageError, "to a file"),
        (tmp_path / "missing.ts", [new], {}, UnmurkError, "No such file"),
        (f"camera:{tmp_path / 'absent'}", [new], {}, UnmurkError, "cannot read camera"),
        ("gopher://127.0.0.1/x", [new], {}, UsageError, "must start with"),
        (clip, [], {}, UsageError, "at least one"),
        (clip, [new, tmp_path / "new.png"], {}, UsageError, "must end in"),
        (clip, [new, "http://127.0.0.1"], {}, UsageError, "loopback port"),
        (clip, [new, "rtp://127.0.0.1"], {}, UsageError, "a host and a port"),
        (clip, [new], {"codec": "prores"}, UsageError, "cannot hold prores"),
        (clip, [new], {"bitrate": "400"}, UsageError, "such as 400k"),
        (clip, [new], {"bitrate": "1M", "codec": "vp9"}, UsageError, "caps H.264"),
    ]:
        with pytest.raises(error, match=cause):
            enhance_live(str(source), [str(each) for each in destinations], REDDER, **options)
    assert (clip.read_bytes(), list(tmp_path.iterdir())) == (content, [])


def test_a_mistyped_address_is_not_quoted_as_a_file(clip, capfd):
    assert main(["live", str(clip), "diver:secret@camera"]) == 2
    assert "secret" not in capfd.readouterr().err


def test_strength_0_has_the_higher_quality_that_files_have(clip, tmp_path):
    for strength, setting in ((0, b"crf=10.5"), (1, b"crf=21.0")):
        enhance_live(str(clip), str(tmp_path / f"{strength}.mkv"), Treatment.of("none", strength=strength), seconds=0.1)
        assert setting in (tmp_path / f"{strength}.mkv").read_bytes()


@pytest.mark.parametrize(
    ("offered", "options", "asked"),
    [("30", {}, ["30"]), ("25", {}, ["30", "30000/1001", "25"]), ("12", {"framerate": "12"}, ["12"])],
)
def test_a_macs_camera_is_asked_for_a_rate_that_it_offers(clip, tmp_path, monkeypatch, offered, options, asked):
    from unmurk.live.source import Source

    rates, really_open = [], av.open

    def avfoundation(name, mode, demuxer, container_options, **_):
        assert (name, demuxer) == ("0:none", "avfoundation")
        rates.append(container_options["framerate"])
        if rates[-1] != offered:
            raise av.error.OSError(errno.EIO, "Input/output error")
        return really_open(clip)

    with monkeypatch.context() as patch:
        patch.setattr("sys.platform", "darwin")
        patch.setattr("av.open", avfoundation)
        Source("0", options).open().close()
    assert rates == asked
