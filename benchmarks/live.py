"""`unmurk live` from outside: this process is the camera, the ground station and the joystick, all on loopback."""

import argparse
import io
import os
import re
import select
import socket
import statistics
import subprocess
import tempfile
import threading
import time
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from itertools import cycle, islice
from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np
from measuring import UNMURK, make_clip, report

from unmurk import Correction

RATE, LOOP = 30, 60


def filmed(folder, width, height):
    """Two seconds of the reef, as a vehicle's camera codes it."""
    path = folder / f"camera-{height}.ts"
    make_clip(path, width, height, LOOP, tune="zerolatency", g="30", crf="23", maxrate="10M", bufsize="5M")
    return path


@contextmanager
def ground_station():
    """Yields an RTP address, and a list that gains the time and the datagrams of each picture."""
    pictures, stop = [], threading.Event()

    def receive():
        parts = []
        while not stop.is_set():
            with suppress(TimeoutError):
                parts.append(receiver.recv(2000))
                if parts[-1][1] & 0x80:
                    pictures.append((time.monotonic(), parts))
                    parts = []

    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**22)
        receiver.bind(("127.0.0.1", 0))
        receiver.settimeout(0.1)
        (thread := threading.Thread(target=receive)).start()
        try:
            yield f"rtp://127.0.0.1:{receiver.getsockname()[1]}", pictures
        finally:
            stop.set()
            thread.join()


@contextmanager
def flying(folder, *arguments):
    """Run the command on a camera that `play` drives. Afterwards, `log` holds what it printed."""
    with socket.create_server(("127.0.0.1", 0)) as camera, tempfile.TemporaryFile("w+") as log:
        source = f"tcp://127.0.0.1:{camera.getsockname()[1]}"
        with subprocess.Popen([*UNMURK, "live", source, *map(str, arguments)], cwd=folder, stderr=log) as process:
            run = SimpleNamespace(camera=camera, pid=process.pid)
            try:
                while not select.select([camera], [], [], 0.1)[0]:  # A first run compiles its loops.
                    assert process.poll() is None
                camera.settimeout(60)
                yield run
                time.sleep(0.3)
            except BaseException:
                log.seek(0)
                print(*log.readlines()[-20:], sep="")
                raise
            finally:
                process.terminate()
            usage = os.wait4(process.pid, 0)[2]
        log.seek(0)
        run.log, run.cpu = log.read(), usage.ru_utime + usage.ru_stime


def play(run, clip, frames, rate=RATE, before=lambda index: None, silence=0.0):
    """Send frames over one connection, in NUT, which a reader need not hold back. Returns when each was sent."""
    sent = []
    with awaited(run.camera) as link, av.open(clip) as source:
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        packets = [(bytes(packet), packet.is_keyframe) for packet in source.demux(video=0) if packet.size]

        def write(data):
            with suppress(ConnectionError):  # On a busy machine, a pause here can count as a drop-out.
                link.sendall(data)
            return len(data)

        wire = SimpleNamespace(write=write)
        with av.open(wire, "w", format="nut", container_options={"flush_packets": "1"}) as out:
            track, began = out.add_stream_from_template(source.streams.video[0]), time.monotonic()
            for index, (data, is_key) in enumerate(islice(cycle(packets), frames)):
                packet = av.Packet(data)
                packet.stream, packet.time_base, packet.is_keyframe = track, source.streams.video[0].time_base, is_key
                packet.pts = packet.dts = round(index / rate / packet.time_base)
                time.sleep(max(0, began + index / rate - time.monotonic()))
                before(index)
                sent.append(time.monotonic())
                out.mux(packet)
        time.sleep(silence)
    return sent


def awaited(camera):
    """The newest connection: the command gives up on each after a few seconds of silence."""
    link = camera.accept()[0]
    while select.select([camera], [], [], 0)[0]:
        link.close()
        link = camera.accept()[0]
    return link


def by_index(pictures, sent):
    """The pictures that were received, under the number of the frame that each shows."""
    stamps = [int.from_bytes(parts[0][4:8], "big") for _, parts in pictures]
    numbers = [round((stamp - stamps[0]) % 2**32 * RATE / 90000) for stamp in stamps]
    return {number: picture for number, picture in zip(numbers, pictures, strict=True) if number < len(sent)}


def drops(folder, frames):
    clip, original = filmed(folder, 1920, 1080), folder / "original.mkv"
    with ground_station() as (address, pictures), flying(folder, address, "--record-original", original) as run:
        sent = play(run, clip, frames)
    with av.open(original) as recording:
        kept = sum(packet.size > 0 for packet in recording.demux())
    report("1080p30 to RTP: frames dropped", f"{frames - len(by_index(pictures, sent))} of {frames}", "none")
    report("1080p30: frames missing from the original", f"{frames - kept} of {frames}", "none")
    report("1080p30: CPU time a frame, start-up included", f"{1000 * run.cpu / frames:.1f} ms")


def delay(folder, clip, frames):
    medians = {}
    for name, arguments in (("plain", ["--strength", "0"]), ("ours", [])):
        with ground_station() as (address, pictures), flying(folder, address, *arguments) as run:
            sent = play(run, clip, frames)
        delays = [1000 * (when - sent[index]) for index, (when, _) in by_index(pictures, sent).items() if index >= 15]
        medians[name] = statistics.median(delays)
    measured = f"{medians['ours']:.1f} ms (95%: {statistics.quantiles(delays, n=20)[-1]:.1f})"
    report("720p30: from the camera's socket to the receiver's", measured, "under 15 ms")
    report("720p30: against a plain relay", f"{medians['ours'] / medians['plain']:.2f}x ({medians['plain']:.1f} ms)")


def control(folder, clip, presses):
    """Bypass is toggled just before every tenth frame is sent, while the look is all but black."""
    Correction(np.eye(3) * 0.05).save(folder / "dark.json")
    port = free_port()

    def press(index):
        if index and index % 10 == 0:
            ask(port, "POST", "/controls?bypass=toggle")

    with (
        ground_station() as (address, pictures),
        flying(folder, address, f"http://127.0.0.1:{port}", "--correction", "dark.json") as run,
    ):
        sent = play(run, clip, 10 * presses + 10, before=press)
    received = by_index(pictures, sent)
    with av.open(io.BytesIO(b"".join(annex_b(parts) for _, parts in received.values())), format="h264") as video:
        bright = dict(zip(received, (f.to_ndarray()[:720].mean() > 40 for f in video.decode()), strict=False))
    waits = [
        next((late + 1 for late in range(10) if bright.get(10 * press + late) == bool(press % 2)), 10)
        for press in range(1, presses + 1)
    ]
    report("frames until a control shows at the receiver", f"at most {max(waits)}, in {presses} presses", "at most 3")


def annex_b(datagrams):
    """H.264 from its RTP packets: whole units, aggregates and fragments (RFC 6184)."""
    stream = b""
    for payload in (datagram[12:] for datagram in datagrams):
        if payload[0] & 31 == 28:
            start = b"\0\0\1" + bytes([payload[0] & 0xE0 | payload[1] & 31])
            stream += (start if payload[1] & 0x80 else b"") + payload[2:]
        elif payload[0] & 31 == 24:
            rest = payload[1:]
            while rest:
                end = 2 + int.from_bytes(rest[:2], "big")
                stream, rest = stream + b"\0\0\1" + rest[2:end], rest[end:]
        else:
            stream += b"\0\0\1" + payload
    return stream


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def ask(port, method, path):
    """Make a request without holding the camera up."""

    def request():
        with closing(HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
            connection.request(method, path)
            connection.getresponse().read()

    threading.Thread(target=request).start()


def soak(folder, minutes, drop_outs, rate=5):
    """A small feed to every kind of encoder and file. Its drop-outs are silences and closed connections, in turn."""
    clip, port, memory = filmed(folder, 320, 180), free_port(), []
    files = folder / "corrected.mp4", "--record-original", folder / "original.mkv"
    with ground_station() as (address, pictures), flying(folder, address, f"http://127.0.0.1:{port}", *files) as run:

        def look(index):
            if index % rate == rate - 1:
                ask(port, "GET", "/snapshot?after=0")

        for index in range(drop_outs + 1):
            play(run, clip, round(rate * (60 * minutes / drop_outs - 3)), rate, look, silence=3 * (index % 2))
            time.sleep(0 if index % 2 else 3)
            pictures.clear()
            status = Path(f"/proc/{run.pid}/status").read_text()
            memory.append(int(re.search(r"VmRSS:\s+(\d+)", status)[1]) / 1000)
    tenths = " ".join(f"{memory[index * drop_outs // 10]:.1f}" for index in range(11))
    report(f"memory over {minutes:g} minutes and {drop_outs} drop-outs, MB", tenths + "  ", "flat")
    print(run.log.splitlines()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a few frames")
    parser.add_argument("--soak", type=float, metavar="MINUTES", help="measure memory instead; Linux only")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if options.soak:
            return soak(folder, options.soak, round(2.5 * options.soak))
        drops(folder, 60 if options.quick else 600)
        clip = filmed(folder, 1280, 720)
        delay(folder, clip, 45 if options.quick else 300)
        control(folder, clip, 4 if options.quick else 14)


if __name__ == "__main__":
    main()
