"""Sending to real receivers, to several at once, and to some that stall or fill."""

import io
import os
import socket
import subprocess
import time
from pathlib import Path

import av
import numpy as np
import pytest

from unmurk import UnmurkError
from unmurk.cli import main
from unmurk.live.destinations import has_srt
from unmurk.live.renditions import Encoder
from unmurk.pipeline.live import enhance_live

from . import rig
from .rig import REDDER, RESTORED, decoded, is_near, listening, needs, needs_linux, process, until

DECODE = "h264parse ! avdec_h264 ! videoconvert ! video/x-raw,format=RGB ! filesink location=seen buffer-mode=2 sync=0"
FFMPEG = "ffmpeg -v error -nostdin -analyzeduration 1 -fpsprobesize 0 -threads 1"
TO_SEEN = "-frames 5 -f rawvideo -pix_fmt rgb24 -flush_packets 1 seen"


def seen(frames=5):
    """The first pictures that a receiver has decoded."""
    size = frames * 48 * 64 * 3
    until(lambda: Path("seen").exists() and Path("seen").stat().st_size >= size)
    return np.frombuffer(Path("seen").read_bytes()[:size], np.uint8).reshape(-1, 48, 64, 3)


def noise(size):
    rng = np.random.default_rng(0)
    return lambda index: rng.integers(0, 256, (*size, 3)) if index % 20 > 4 else 90


def test_destinations_share_an_encoder_where_they_can(clip, monkeypatch):
    made = []
    monkeypatch.setattr("unmurk.live.renditions.Encoder", lambda *a, **k: made.append(k["codec"]) or Encoder(*a, **k))
    with rig.receiving() as (udp, datagrams), rig.receiving() as (rtp, packets):
        names = ["a.mp4", "a.mkv", "a.ts", "a.webm", f"udp://localhost:{udp}", f"rtp://127.0.0.1:{rtp}"]
        status = enhance_live(str(clip), names, REDDER)
    assert made == ["h264", "vp9"]
    assert max(len(data) for data, _ in datagrams + packets) <= 1316
    assert sum(data[1] == 128 + 96 for data, _ in packets) == status.frames  # The mark of a picture's end.
    for result in (*names[:3], io.BytesIO(b"".join(data for data, _ in datagrams))):
        assert np.array_equal(found := decoded(result)[0], decoded("a.mp4")[0])
    assert len(found) == status.frames
    assert is_near(found, RESTORED) and is_near(decoded("a.webm")[0], RESTORED)


@pytest.mark.parametrize(("codec", "suffix"), [("hevc", ".mp4"), ("av1", ".mkv"), ("prores", ".mov"), ("ffv1", ".mkv")])
def test_a_codec_goes_to_the_destinations_that_hold_it(clip, codec, suffix):
    enhance_live(str(clip), [f"a{suffix}", "b.ts"], REDDER, codec=codec, seconds=0.1)
    for path, wanted in ((f"a{suffix}", codec), ("b.ts", "hevc" if codec == "hevc" else "h264")):
        with av.open(path) as container:
            assert container.streams.video[0].codec_context.codec.canonical_name == wanted
        assert is_near(decoded(path)[0], RESTORED)


@needs("ffmpeg")
def test_a_ground_station_gets_8_bits_while_the_recording_keeps_10(clip):
    deepened = "-s 65x49 -pix_fmt yuv422p10 -c ffv1 deep.mkv"
    subprocess.run(["ffmpeg", "-v", "error", "-i", clip, *deepened.split()], check=True)
    with rig.receiving() as (port, datagrams):
        enhance_live("deep.mkv", ["a.mp4", f"rtp://127.0.0.1:{port}", f"http://127.0.0.1:{rig.free_port()}"], REDDER)
    assert b"\x67\x42\xc0" in datagrams[0][0]  # H.264's first header, and its Baseline profile.
    with av.open("a.mp4") as container:
        assert container.streams.video[0].codec_context.format.name == "yuv420p10le"
    assert is_near(decoded("a.mp4")[0], RESTORED)


@needs_linux
@pytest.mark.parametrize("receiver", [pytest.param(name, marks=needs(name)) for name in ("ffmpeg", "gst-launch-1.0")])
def test_a_ground_station_that_joins_late_has_a_picture_within_a_second(receiver):
    with rig.receiving() as (port, datagrams), rig.watching(f"rtp://127.0.0.1:{port}") as run:
        run.until(lambda status: status.frames + status.dropped > 35)
    late, other = datagrams[8:], rig.free_port(socket.SOCK_DGRAM)  # Past the first key frame and its headers.
    stamps = [int.from_bytes(data[4:8], "big") for data, _ in datagrams if data[1] > 127]
    if receiver == "ffmpeg":
        Path("rov.sdp").write_text(Path(f"127.0.0.1-{port}.sdp").read_text().replace(str(port), str(other)))
        line = f"{FFMPEG} -protocol_whitelist file,udp,rtp -localaddr 127.0.0.1 -i rov.sdp {TO_SEEN}"
    else:  # As QGroundControl receives.
        caps = "application/x-rtp,media=video,clock-rate=90000,encoding-name=H264"
        line = f"{receiver} -q udpsrc address=127.0.0.1 port={other} caps={caps} ! rtph264depay ! {DECODE}"
    with process(*line.split(), stderr=subprocess.DEVNULL), socket.socket(type=socket.SOCK_DGRAM) as link:
        until(lambda: rig.is_bound(other))
        for data, _ in late:
            link.sendto(data, ("127.0.0.1", other))
        assert is_near(seen(), RESTORED, 20)
    # A key frame's packets start with an aggregate that holds its headers.
    keys = [int.from_bytes(data[4:8], "big") for data, _ in datagrams if data[12] & 31 == 24 and data[15] & 31 == 7]
    assert max(np.diff([*keys, stamps[-1]]) % 2**32) / 90000 < 1


def has_rtsp_server():
    return Path("/usr/bin/python3").exists() and any(Path("/usr/lib").glob("*/girepository-1.0/GstRtspServer-*"))


@pytest.mark.skipif(not has_rtsp_server(), reason="needs GStreamer's RTSP server")
def test_publishing_to_gstreamers_rtsp_server():
    script = Path(__file__).with_name("rtsp_server.py")
    with process("/usr/bin/python3", script, DECODE, stdout=subprocess.PIPE) as server:
        target = f"rtsp://127.0.0.1:{int(server.stdout.readline())}"
        with rig.watching(f"{target}/rov") as run:
            assert is_near(seen(), RESTORED, 20)
            run.until(lambda status: not status.troubles)


def test_a_server_that_goes_away_is_named_and_tried_again(monkeypatch):
    monkeypatch.setattr("unmurk.live.outlet._RETRY_SECONDS", 0.1)
    with listening("rtsp") as (server, target), rig.watching(f"{target}/rov", "a.mkv") as run:
        with rig.running(lambda stop: rig.serve_rtsp(server, stop, login=None, leaves_at="RECORD")) as first:
            first.result()
        assert run.until(lambda status: status.troubles).troubles[0].startswith(target)
        with server.accept()[0] as again:
            assert again.recv(7) == b"OPTIONS"


def test_a_server_that_refuses_the_password_is_named_without_it(capfd):
    with listening("rtsp") as (server, target), rig.running(lambda stop: rig.serve_rtsp(server, stop)):
        clip = rig.film(Path("long.ts"), 500)
        assert main(["live", str(clip), target.replace("//", "//diver:wr0ng@") + "/rov", "-m", "none"]) == 1
    log = capfd.readouterr().err
    assert f"cannot write {target}: " in log and "401" in log and "wr0ng" not in log


@needs("ffmpeg")
@needs_linux
def test_srt_is_sent_if_pyav_has_it(clip, capfd):
    port = rig.free_port(socket.SOCK_DGRAM)
    with process(*f"{FFMPEG} -i srt://127.0.0.1:{port}?mode=listener {TO_SEEN}".split()):
        until(lambda: rig.is_bound(port))
        if not has_srt():
            assert main(["live", str(clip), f"srt://127.0.0.1:{port}"]) == 2
            assert "has no SRT" in capfd.readouterr().err
            return
        with rig.watching(f"srt://127.0.0.1:{port}"):
            assert is_near(seen(), RESTORED)


@needs_linux
def test_stalled_destinations_are_named_and_delay_no_other(monkeypatch):
    for name in ("_STALL_SECONDS", "_LAST_WAIT_SECONDS"):
        monkeypatch.setattr(f"unmurk.live.outlet.{name}", 0.4)
    os.mkfifo("unopened"), os.mkfifo("unread")
    reader, size = os.open("unread", os.O_RDONLY | os.O_NONBLOCK), (120, 160)
    with listening("rtsp") as (_, silent), rig.receiving() as (port, received):
        names = "unopened", "unread", silent, f"udp://127.0.0.1:{port}", "a.mkv"
        with rig.watching(*names, size=size, colour=noise(size)) as run:
            status = run.until(lambda status: len(status.troubles) == 3)
            run.more_frames(10)
            assert time.monotonic() - received[-1][1] < 0.5
        os.close(reader), os.close(os.open("unopened", os.O_RDONLY | os.O_NONBLOCK))
    assert status.troubles == ("unopened: stalled", "unread: stalled", f"{silent}: stalled")
    sent = decoded(io.BytesIO(b"".join(data for data, _ in received)))[0]
    assert len(sent) == len(decoded("a.mkv")[0]) >= run.future.result().frames


@needs_linux
def test_a_full_disk_is_named_and_the_pilot_keeps_the_picture():
    import resource

    clip = rig.film(Path("noise.ts"), 45, colour=noise((48, 64)))
    arguments = clip, "full.mp4", "-", "--record-original", "full.mkv", "--method", "none"
    with rig.command(*arguments, stdout=subprocess.PIPE) as run:
        resource.prlimit(run.pid, resource.RLIMIT_FSIZE, (5000, 5000))
        video, log = run.communicate(timeout=120)
    assert run.returncode == 1
    assert log.decode().splitlines()[-1] == "unmurk: cannot write full.mp4: File too large; full.mkv: File too large"
    assert b"Traceback" not in log
    times = decoded(io.BytesIO(video))[1]
    assert times[-1] - times[0] == pytest.approx(44 / rig.RATE, abs=0.01)


@needs_linux
def test_the_run_ends_well_when_its_only_reader_leaves():
    os.mkfifo("pipe")
    with rig.watching("pipe") as run:
        with Path("pipe").open("rb") as pipe:
            pipe.read(188)
        assert run.future.result(20).frames


def test_a_run_that_reached_nobody_fails(clip, monkeypatch):
    def unreachable(*_, **__):
        raise socket.gaierror(-2, "Name or service not known")

    monkeypatch.setattr("socket.getaddrinfo", unreachable)
    with pytest.raises(UnmurkError, match="udp://topside:5600: Name or service not known"):
        enhance_live(str(clip), "udp://topside:5600", REDDER, seconds=0.1)
