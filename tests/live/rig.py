"""Cameras and receivers on loopback. Nothing is sent to a port until the test or its run listens there."""

import shutil
import socket
import struct
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from fractions import Fraction
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np
import pytest

from unmurk import Correction
from unmurk.pipeline.live import enhance_live
from unmurk.pipeline.treatment import Treatment

RATE = 25
WATER, RESTORED = (40, 150, 90), (120, 150, 90)
REDDER = Treatment.of(correction=Correction(np.diag([3, 1, 1])), threads=1)
PROMPT = {"preset": "ultrafast", "tune": "zerolatency", "g": "5"}
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's pipes, signals or table of sockets")


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_bound(udp_port):
    return f":{udp_port:04X} 00000000:0000" in Path("/proc/net/udp").read_text()


def until(condition, seconds=40):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def pictures(stop, size=(48, 64), colour=lambda index: WATER, frames=None, paced=True):
    """BT.709 frames, in real time."""
    began = time.monotonic()
    for index in count() if frames is None else range(frames):
        if stop.wait(began + paced * index / RATE - time.monotonic()):
            return
        frame = av.VideoFrame.from_ndarray(np.full((*size, 3), colour(index), np.uint8))
        frame = frame.reformat(format="yuv420p", dst_colorspace="itu709", dst_color_range="MPEG", threads=1)
        frame.pts, frame.time_base = index, Fraction(1, RATE)
        yield frame


def send(target, stop, size=(48, 64), muxer="mpegts", coding=PROMPT, **filming):
    options = {"flush_packets": "1"} | ({"rtpflags": "skip_rtcp"} if muxer == "rtp" else {})
    with av.open(target, "w", format=muxer, container_options=options) as out:
        video = out.add_stream("libx264", RATE, dict(coding), height=size[0], width=size[1])
        video.codec_context.colorspace, video.codec_context.thread_count = 1, 1
        for frame in pictures(stop, size, **filming):
            out.mux(video.encode(frame))
        out.mux(video.encode())


def film(path, frames, **filming):
    send(str(path), threading.Event(), frames=frames, paced=False, **filming)
    return path


def serve_rtsp(listener, stop, login="Basic ZGl2ZXI6czNjcmV0", leaves_at=None):  # diver:s3cret
    """A camera that speaks just enough RTSP for one client, with RTP on the same connection."""
    description = "v=0\r\ns=camera\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:video\r\n"
    with suppress(OSError), listener.accept()[0] as link, link.makefile(newline="\r\n") as lines:
        while verb := lines.readline().partition(" ")[0]:
            headers = dict(line.strip().split(": ", 1) for line in iter(lines.readline, "\r\n"))
            lines.read(int(headers.get("Content-Length", 0)))
            allowed = login in (None, headers.get("Authorization"))
            body = description if verb == "DESCRIBE" and allowed else ""
            link.sendall(
                f"RTSP/1.0 {'200 OK' if allowed else '401 Unauthorized'}\r\nCSeq: {headers['CSeq']}\r\n"
                f'WWW-Authenticate: Basic realm="camera"\r\nSession: 1\r\n'
                f"Transport: RTP/AVP/TCP;interleaved=0-1\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
            )
            if verb == leaves_at:
                return
            if verb == "PLAY":
                encoder, numbers = av.CodecContext.create("libx264", "w"), count()
                encoder.width, encoder.height, encoder.pix_fmt, encoder.options = 64, 48, "yuv420p", dict(PROMPT)
                encoder.time_base, encoder.colorspace, encoder.thread_count = Fraction(1, RATE), 1, 1
                for frame in pictures(stop):
                    *units, last = (u.rstrip(b"\0") for u in bytes(encoder.encode(frame)[0]).split(b"\0\0\1")[1:])
                    for unit in (*units, last):
                        head = 0x80, 96 + 128 * (unit is last), next(numbers), frame.pts * 90000 // RATE, 1
                        link.sendall(struct.pack(">cBHBBHII", b"$", 0, len(unit) + 12, *head) + unit)
                return


@contextmanager
def listening(scheme):
    """A TCP listener, and its address."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(40)
        yield listener, f"{scheme}://127.0.0.1:{listener.getsockname()[1]}"


@contextmanager
def filming(listener, **options):
    """Send MPEG-TS to the next client, for the length of the block."""

    def serve(stop):
        def write(data):
            with suppress(ConnectionError):
                link.sendall(data)
            return len(data)

        with listener.accept()[0] as link:
            send(SimpleNamespace(write=write), stop, **options)

    with running(serve) as sender:
        yield sender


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


class Run:
    def __init__(self):
        self.reports, self.future = [], None

    def until(self, condition):
        """Wait for a status that meets the condition, and return it."""

        def met():
            assert not self.future.done(), self.future.result()
            return self.reports and condition(status := self.reports[-1]) and status

        return until(met)

    def more_frames(self, frames):
        before = self.reports[-1].frames if self.reports else 0
        return self.until(lambda status: status.frames >= before + frames)


@contextmanager
def live(source, *destinations, treatment=REDDER, **options):
    run, names = Run(), [str(each) for each in destinations]
    options["report"] = run.reports.append
    with running(lambda stop: enhance_live(str(source), names, treatment, stop=stop, **options)) as run.future:
        run.until(bool)
        yield run


@contextmanager
def watching(*destinations, **camera):
    """A run on a camera that films for the length of the block."""
    with listening("tcp") as (listener, address), live(address, *destinations) as run, filming(listener, **camera):
        yield run


@contextmanager
def process(*words, **pipes):
    with subprocess.Popen([str(word) for word in words], **pipes) as started:
        try:
            yield started
        finally:
            started.kill()


def command(*arguments, **pipes):
    return process(sys.executable, "-m", "unmurk", "live", *arguments, stderr=subprocess.PIPE, **pipes)


@contextmanager
def receiving():
    """A UDP port, and a list that gains each datagram with the time at which it came."""
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**22)
        receiver.bind(("127.0.0.1", 0))
        receiver.settimeout(0.05)
        datagrams = []

        def gather(stop):
            while True:
                try:
                    datagrams.append((receiver.recv(9000), time.monotonic()))
                except TimeoutError:
                    if stop.is_set():
                        return

        with running(gather):
            yield receiver.getsockname()[1], datagrams


def decoded(source):
    """A video's pictures as RGB, and their times."""
    with av.open(source) as container:
        frames = list(container.decode(video=0))
    return np.array([frame.to_ndarray(format="rgb24") for frame in frames]), np.array([frame.time for frame in frames])


def is_near(picture, colour, by=8):
    return np.abs(np.mean(picture, axis=(-3, -2)) - colour).max() < by


def is_warning(picture):
    """Whether a red band lies across it."""
    red, green, _ = np.moveaxis(picture[:, :2].astype(int), -1, 0)
    return (red - green > 100).mean() > 0.1
