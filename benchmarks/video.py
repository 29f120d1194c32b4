"""Video files against a plain PyAV transcode, and a live feed on one thread."""

import argparse
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from measuring import RECODE, UNMURK, make_clip, report, run

SENDER = """
import sys, time, av
with av.open(sys.argv[1]) as source, av.open(sys.argv[2], "w", format="mpegts") as link:
    track = link.add_stream_from_template(source.streams.video[0])
    packets = [packet for packet in source.demux() if packet.size]
    print(flush=True)
    input()
    began = time.monotonic()
    for index, packet in enumerate(packets):
        time.sleep(max(0, began + index / 30 - time.monotonic()))
        packet.stream = track
        link.mux(packet)
"""


def file(folder, name, width, height, frames):
    source, plain, ours = (folder / f"{name}-{role}.mp4" for role in ("source", "plain", "ours"))
    frames = make_clip(source, width, height, frames)
    floor, _ = run(*RECODE, source, plain)
    taken, megabytes = run(*UNMURK, "enhance", source, "-o", ours)
    rates = f"{floor / taken:.2f}x ({frames / taken:.1f} against {frames / floor:.1f} fps)"
    report(f"{name}, {frames} frames, whole command: rate against plain", rates, "at least 0.9x")
    report(f"{name}: file size against plain", f"{ours.stat().st_size / plain.stat().st_size:.2f}x", "at most 2x")
    report(f"{name}: peak memory", f"{megabytes:.0f} MB", "under 1500 MB" if name == "4K" else "")


def live(folder, frames):
    from unmurk.pipeline.live import enhance_live
    from unmurk.pipeline.treatment import Treatment

    sent = make_clip(folder / "camera.ts", 1280, 720, frames, tune="zerolatency", g="30", crf="23")
    delays = {}
    for name, look in (("plain", Treatment.of(strength=0, threads=1)), ("ours", Treatment.of(threads=1))):
        with socket.socket(type=socket.SOCK_DGRAM) as probe:
            probe.bind(("127.0.0.1", 0))
            address = f"udp://127.0.0.1:{probe.getsockname()[1]}"
        command = [sys.executable, "-c", SENDER, folder / "camera.ts", f"{address}?pkt_size=1316"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as sender:
            sender.stdout.readline()
            stop = threading.Event()

            def conduct(_status, sender=sender, stop=stop):
                if not sender.stdin.closed:  # The first report shows that the receiver is listening.
                    sender.stdin.write(b"\n")
                    sender.stdin.close()
                elif sender.poll() is not None:
                    stop.set()

            began = time.process_time()
            status = enhance_live(address, str(folder / f"{name}.mkv"), look, report=conduct, stop=stop)
            delays[name], cpu = 1000 * status.delay, 1000 * (time.process_time() - began) / status.frames
    report("live 720p30, one thread: drops", f"{status.dropped} ({status.frames} of {sent} written)", "none")
    measured = f"{delays['ours']:.1f} ms, {delays['ours'] / delays['plain']:.2f}x a plain relay"
    report("live: from a packet's arrival to its frame's departure", measured, "under 15 ms")
    report("live: CPU time a frame, start-up included", f"{cpu:.1f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a few frames: start-up then outweighs the work")
    quick = parser.parse_args().quick
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        make_clip(folder / "warm.mp4", 160, 90, 30)
        run(*UNMURK, "enhance", folder / "warm.mp4", "-o", folder / "warmed.mp4")  # Compiles the loops, once.
        file(folder, "1080p", 1920, 1080, 20 if quick else 273)
        file(folder, "4K", 3840, 2160, 5 if quick else 150)
        live(folder, 60 if quick else 273)


if __name__ == "__main__":
    main()
