"""Real streams, between senders and receivers that these tests start on loopback."""

import io
import os
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from fractions import Fraction
from http.client import HTTPConnection
from itertools import count

import av
import numpy as np
import pytest
from PIL import Image

from unmurk import Correction, Enhancer, UnmurkError
from unmurk.card import Card
from unmurk.cli import main
from unmurk.errors import UsageError
from unmurk.methods.enhancer import Runtime
from unmurk.pipeline.live import enhance_live
from unmurk.pipeline.treatment import Treatment

RATE = 25
WATER, RESTORED = (40, 150, 90), (120, 150, 90)
REDDER = Treatment.of(correction=Correction(np.diag([3, 1, 1])), threads=1)
PROMPT = {"preset": "ultrafast", "tune": "zerolatency", "g": "5"}


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def camera(stop, size=(48, 64), colour=lambda index: WATER, frames=None):
    """BT.709 frames, in real time."""
    began = time.monotonic()
    for index in count() if frames is None else range(frames):
        if stop.wait(began + index / RATE - time.monotonic()):
            return
        frame = av.VideoFrame.from_ndarray(np.full((*size, 3), colour(index), np.uint8))
        frame = frame.reformat(format="yuv420p", dst_colorspace="itu709", dst_color_range="MPEG")
        frame.pts, frame.time_base = index, Fraction(1, RATE)
        yield frame


def send(address, stop, size=(48, 64), muxer="mpegts", **filming):
    options = {"pkt_size": "1316", "flush_packets": "1"}
    with suppress(BrokenPipeError), av.open(address, "w", format=muxer, container_options=options) as out:
        video = out.add_stream("libx264", RATE, PROMPT, height=size[0], width=size[1])
        video.codec_context.colorspace, video.thread_count = 1, 1
        for frame in camera(stop, size, **filming):
            out.mux(video.encode(frame))


def serve_rtsp(port, stop, login="Basic ZGl2ZXI6czNjcmV0"):  # diver:s3cret
    """A camera that speaks just enough RTSP, with RTP on the same connection."""
    description = "v=0\r\ns=camera\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:video\r\n"
    with socket.create_server(("127.0.0.1", port)) as listener, suppress(OSError):
        listener.settimeout(60)
        with listener.accept()[0] as link, link.makefile(newline="\r\n") as lines:
            while verb := lines.readline().partition(" ")[0]:
                headers = dict(line.strip().split(": ", 1) for line in iter(lines.readline, "\r\n"))
                allowed = headers.get("Authorization") == login
                body = description if verb == "DESCRIBE" and allowed else ""
                link.sendall(
                    f"RTSP/1.0 {'200 OK' if allowed else '401 Unauthorized'}\r\nCSeq: {headers['CSeq']}\r\n"
                    f'WWW-Authenticate: Basic realm="camera"\r\nSession: 1\r\n'
                    f"Transport: RTP/AVP/TCP;interleaved=0-1\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
                )
                if verb == "PLAY":
                    encoder, numbers = av.CodecContext.create("libx264", "w"), count()
                    encoder.width, encoder.height, encoder.pix_fmt, encoder.options = 64, 48, "yuv420p", PROMPT
                    encoder.time_base, encoder.colorspace, encoder.thread_count = Fraction(1, RATE), 1, 1
                    for frame in camera(stop):
                        *units, last = (u.rstrip(b"\0") for u in bytes(encoder.encode(frame)[0]).split(b"\0\0\1")[1:])
                        for unit in (*units, last):
                            head = 0x80, 96 + 128 * (unit is last), next(numbers), frame.pts * 90000 // RATE, 1
                            link.sendall(struct.pack(">cBHBBHII", b"$", 0, len(unit) + 12, *head) + unit)
                    return


@contextmanager
def running(work):
    """Run `work(stop)` on a thread for the length of the block."""
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(work, stop)
        try:
            yield future
        finally:
            stop.set()
        future.result()


def colours(source):
    with av.open(source) as container:
        frames = list(container.decode(video=0))
    return np.array([f.to_ndarray(format="rgb24").mean(axis=(0, 1)) for f in frames]), [f.time for f in frames]


@pytest.fixture(scope="module", autouse=True)
def clip(tmp_path_factory):
    """Half a second of video; playing it once also compiles the loops before any test waits on them."""
    path = tmp_path_factory.mktemp("live") / "clip.ts"
    send(str(path), threading.Event(), frames=12)
    enhance_live(str(path), str(path.with_suffix(".mkv")), Treatment.of())
    return path


@pytest.mark.parametrize("protocol", ["udp", "rtsp"])
def test_a_sender_that_stops_and_comes_back(tmp_path, protocol):
    port, reports = free_port(socket.SOCK_DGRAM if protocol == "udp" else socket.SOCK_STREAM), []
    address = f"{protocol}://{'diver:s3cret@' * (protocol == 'rtsp')}127.0.0.1:{port}"
    recording = tmp_path / "dive.mp4"

    def sender(size):
        return running(lambda stop: send(address, stop, size) if protocol == "udp" else serve_rtsp(port, stop))

    with running(lambda stop: enhance_live(address, str(recording), REDDER, report=reports.append, stop=stop)) as live:
        with sender((48, 64)):
            until(lambda: reports and reports[-1].frames > 15)
        until(lambda: reports[-1].problem)
        before = reports[-1].frames
        with sender((96, 128)):
            until(lambda: reports[-1].frames > before + 5)
    found, times = colours(recording)
    assert len(found) == live.result().frames
    assert live.result().reconnections == 1
    assert np.abs(found - RESTORED).max() < 8
    assert np.median(np.diff(times)) == pytest.approx(1 / RATE)
    assert min(np.diff(times)) > 0
    assert max(np.diff(times)) > 0.2
    assert "s3cret" not in repr(reports)


def test_bare_rtp_is_awaited_and_read_by_its_description(tmp_path):
    port, reports, recording = free_port(socket.SOCK_DGRAM), [], tmp_path / "dive.mp4"
    source = tmp_path / "rov.SDP"
    source.write_text(f"v=0\nc=IN IP4 127.0.0.1\nm=video {port} RTP/AVP 96\na=rtpmap:96 H264/90000\n")
    options = {"source_options": {"localaddr": "127.0.0.1"}, "report": reports.append}
    with running(lambda stop: enhance_live(str(source), str(recording), REDDER, stop=stop, **options)) as live:
        for _ in range(2):
            until(lambda: live.done() or (reports and reports[-1].problem not in (None, "no picture yet")))
            wanted = reports[-1].frames + 10
            with running(lambda stop: send(f"rtp://127.0.0.1:{port}?localaddr=127.0.0.1", stop, muxer="rtp")):
                until(lambda wanted=wanted: live.done() or reports[-1].frames > wanted)
    assert live.result().reconnections == 1
    assert np.abs(colours(recording)[0] - RESTORED).max() < 8


@pytest.mark.parametrize("content", [None, "", "a shopping list", "v=0\ns=no media\n"])
def test_a_missing_or_wrong_description_fails_at_once(content, tmp_path):
    if content is not None:
        (tmp_path / "rov.sdp").write_text(content)
    with pytest.raises(UnmurkError, match=r"^cannot read .*rov\.sdp"):
        enhance_live(str(tmp_path / "rov.sdp"), str(tmp_path / "dive.mp4"), REDDER, give_up=5)
    assert not (tmp_path / "dive.mp4").exists()


def test_a_slow_pipeline_drops_frames_rather_than_falling_behind(tmp_path):
    class Sluggish(Enhancer):
        def analyse(self, image):
            time.sleep(0.2)
            return Correction()

    send(str(tmp_path / "ramp.ts"), threading.Event(), colour=lambda index: 20 + 4 * index, frames=50)
    status = enhance_live(
        str(tmp_path / "ramp.ts"), str(tmp_path / "out.mkv"), Treatment.of(Sluggish(Card("", ""), Runtime()))
    )
    found, times = colours(tmp_path / "out.mkv")
    assert status.frames + status.dropped == 50
    assert status.dropped > 25
    assert found[-1] == pytest.approx(20 + 4 * 49, abs=4)
    assert times[-1] == pytest.approx(49 / RATE, abs=0.01)


def test_udp_out(clip):
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        status = enhance_live(str(clip), f"udp://127.0.0.1:{receiver.getsockname()[1]}", REDDER)
        receiver.settimeout(0.2)
        datagrams = []
        with suppress(TimeoutError):
            while True:
                datagrams.append(receiver.recv(9000))
    found, _ = colours(io.BytesIO(b"".join(datagrams)))
    assert max(map(len, datagrams)) <= 1316
    assert len(found) == status.frames
    assert np.abs(found - RESTORED).max() < 8


@pytest.mark.parametrize("size", [(48, 64), (720, 1280)])
def test_a_browser_is_sent_jpegs_in_its_own_colours(size):
    source, port = f"udp://127.0.0.1:{free_port(socket.SOCK_DGRAM)}", free_port()

    def get(**headers):
        connection = HTTPConnection("127.0.0.1", port, timeout=60)
        with suppress(ConnectionRefusedError):
            connection.request("GET", "/", headers=headers)
            return connection.getresponse()

    with (
        running(lambda stop: enhance_live(source, f"http://localhost:{port}", REDDER, stop=stop)),
        running(lambda stop: send(source, stop, size)),
    ):
        until(get)
        assert get(Host="elsewhere.example").status == 403
        with pytest.raises(UnmurkError, match="in use"):
            enhance_live(source, f"http://127.0.0.1:{port}", REDDER)
        stream = get()
        assert stream.headers["Content-Type"] == "multipart/x-mixed-replace; boundary=frame"
        for _ in range(3):
            head = b"".join(stream.readline() for _ in range(4))
            picture = np.array(Image.open(io.BytesIO(stream.read(int(head.split()[-1]) + 2))))
            assert picture.shape == (*size, 3)
            assert np.abs(picture.mean(axis=(0, 1)) - RESTORED).max() < 6


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize("muxer", ["mpegts", "h264", "nut"])
def test_a_named_pipe_is_read_to_its_end(tmp_path, muxer):
    os.mkfifo(tmp_path / "pipe")

    def sender(stop):
        with (tmp_path / "pipe").open("wb", buffering=0) as pipe:
            send(pipe, stop, muxer=muxer, frames=20, colour=lambda index: WATER if index % 10 > 2 else 0)

    with running(sender):
        status = enhance_live(str(tmp_path / "pipe"), str(tmp_path / "out.mkv"), Treatment.of())
    found, _ = colours(tmp_path / "out.mkv")
    assert (status.frames + status.dropped, status.frames) == (20, len(found))
    assert found[0].max() < 2


def command(*arguments, **pipes):
    return subprocess.Popen([sys.executable, "-m", "unmurk", "live", *arguments], stderr=subprocess.PIPE, **pipes)


def test_the_command_between_two_pipes(clip):
    options = "--method", "none", "--source-option", "unknown=s3cret"
    process = command("-", "-", *options, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    video, log = process.communicate(clip.read_bytes(), timeout=120)
    assert process.returncode == 0
    assert np.abs(colours(io.BytesIO(video))[0] - WATER).max() < 5
    assert all(word in log for word in (b"fps", b"delay", b"dropped"))
    assert not any(word in log for word in (b"Warning", b"s3cret"))


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 0), ("SIGKILL", -9)])
def test_a_recording_plays_however_it_ends(tmp_path, name, status):
    source, recording = f"udp://127.0.0.1:{free_port(socket.SOCK_DGRAM)}", tmp_path / "dive.mp4"
    with running(lambda stop: send(source, stop)), command(source, recording, "--method", "none") as process:
        try:
            until(lambda: recording.exists() and recording.read_bytes().count(b"moof") > 1)
        finally:
            process.send_signal(getattr(signal, name))
        assert process.wait(60) == status
    assert len(colours(recording)[0]) >= 10


def test_a_wrong_password_fails_at_once_and_is_not_shown(tmp_path, capfd):
    port = free_port()
    with running(lambda stop: serve_rtsp(port, stop)):
        status = main(["live", f"rtsp://diver:wr0ng@127.0.0.1:{port}/x?key=wr0ng", str(tmp_path / "out.mp4")])
    log = capfd.readouterr().err
    assert (status, "401" in log, "wr0ng" in log) == (1, True, False)
    assert not list(tmp_path.iterdir())


def test_limits_on_time(clip, tmp_path):
    assert enhance_live(str(clip), str(tmp_path / "short.ts"), REDDER, seconds=0.1).frames < 12
    with pytest.raises(UnmurkError, match="no frame from rtsp://127"):
        enhance_live(f"rtsp://127.0.0.1:{free_port()}", str(tmp_path / "none.mp4"), REDDER, give_up=0.3)


def test_wrong_calls_lose_nothing(clip, tmp_path):
    content, new = clip.read_bytes(), str(tmp_path / "new.mp4")
    for source, destination, error, cause in [
        (clip, clip, UnmurkError, "exists"),
        (tmp_path / "missing.ts", new, UnmurkError, "No such file"),
        (f"camera:{tmp_path / 'absent'}", new, UnmurkError, "cannot read camera"),
        ("gopher://127.0.0.1/x", new, UsageError, "must start with"),
        (clip, tmp_path / "new.png", UsageError, "must end in"),
        (clip, "http://127.0.0.1", UsageError, "loopback port"),
    ]:
        with pytest.raises(error, match=cause):
            enhance_live(str(source), str(destination), REDDER)
    assert (clip.read_bytes(), list(tmp_path.iterdir())) == (content, [])


def test_a_mistyped_address_is_not_quoted_as_a_file(clip, capfd):
    assert main(["live", str(clip), "diver:secret@camera"]) == 2
    assert "secret" not in capfd.readouterr().err


def test_strength_0_has_the_higher_quality_that_files_have(clip, tmp_path):
    for strength, setting in ((0, b"crf=10.5"), (1, b"crf=21.0")):
        enhance_live(str(clip), str(tmp_path / f"{strength}.mkv"), Treatment.of("none", strength=strength), seconds=0.1)
        assert setting in (tmp_path / f"{strength}.mkv").read_bytes()


def test_the_command_says_where_to_watch(clip, capfd, monkeypatch):
    monkeypatch.setattr("unmurk.pipeline.live._REPORT_SECONDS", 0)
    address = f"http://127.0.0.1:{free_port()}"
    assert main(["live", str(clip), address]) == 0
    assert capfd.readouterr().err.count(f"watch at {address};") == 1
