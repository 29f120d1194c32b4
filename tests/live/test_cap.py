"""--bitrate."""

import io
import socket
import struct
import sys
from fractions import Fraction
from types import SimpleNamespace

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from unmurk.errors import UsageError
from unmurk.live.cap import Allowance, bits_a_second
from unmurk.live.destinations import Destination
from unmurk.live.feed import Arrival
from unmurk.live.renditions import Encoding, Shown, Video

from . import rig

_SO_TIMESTAMP = 29


def busiest_second(times, bits):
    times, bits = np.array(times), np.array(bits)
    return max(bits[(times >= start) & (times < start + 1)].sum() for start in times)


@pytest.mark.parametrize(
    ("text", "bits"), [("400k", 400_000), ("2.5M", 2_500_000), (" 400 K ", 400_000), (10**6, 10**6)]
)
def test_rates_are_read_as_people_type_them(text, bits):
    assert bits_a_second(text) == bits


@pytest.mark.parametrize("text", ["", "400", "0", "-1M", "fast", "nan", "1e99", "9999M"])
def test_other_rates_are_refused(text):
    with pytest.raises(UsageError, match="such as 400k"):
        bits_a_second(text)


@given(st.lists(st.tuples(st.floats(0, 0.3), st.integers(1, 1000)), min_size=1, max_size=60))
def test_whoever_waits_as_told_stays_within_the_allowance(sendings):
    allowance, now, times = Allowance(1000), 0.0, []
    for pause, bits in sendings:
        now += pause
        now += allowance.wait_for(bits, now)
        allowance.spend(bits, now)
        times.append(now)
    assert busiest_second(times, [bits for _, bits in sendings]) <= 1000


@pytest.mark.parametrize(("codec", "real_rate"), [("h264", 25), ("h264", 60), ("hevc", 25)])
def test_the_cap_holds_through_bursts_of_noise_and_a_camera_that_understates_its_rate(codec, real_rate):
    rng, chunks = np.random.default_rng(0), []
    outlet = SimpleNamespace(destination=Destination.of("a.mkv"), send=lambda _, chunk: chunks.append(chunk))
    frames = [rng.integers(0, 256 if index % 40 > 9 else 1, (96, 64), np.uint8) for index in range(3 * real_rate)]
    frames = [av.VideoFrame.from_ndarray(frame, "yuv420p") for frame in frames]
    video = Video(Arrival(frames[0], 0, Fraction(25), None), Encoding(codec, 70, 150_000, 1), [outlet])
    for index, frame in enumerate(frames):
        video.write(Shown(frame, index * 90000 // real_rate, 3600, 0))
    assert 75_000 < busiest_second([c.pts / 90000 for c in chunks], [8 * len(c.data) for c in chunks]) <= 150_000
    assert max(np.diff([chunk.pts / 90000 for chunk in chunks])) < 0.5
    with av.open(io.BytesIO(b"".join(chunk.data for chunk in chunks)), format=codec) as container:
        assert [frame.is_corrupt for frame in container.decode()] == [False] * len(chunks)


@pytest.mark.parametrize("is_noise", [False, True])
def test_a_picture_too_rich_for_its_bitrate_still_comes_in_colour_and_within_the_cap(scene, is_noise):
    chunks, rng = [], np.random.default_rng(0)
    outlet = SimpleNamespace(destination=Destination.of("a.mkv"), send=lambda _, chunk: chunks.append(chunk))
    picture = (scene(360, 640) + rng.normal(0, 150 if is_noise else 10, (360, 640, 1))).clip(0, 255).astype(np.uint8)
    frames = [
        av.VideoFrame.from_ndarray(np.roll(picture, 150 * step, 1)).reformat(format="yuv420p") for step in range(4)
    ]
    video = Video(Arrival(frames[0], 0, Fraction(25), None), Encoding("h264", 70, 60_000, 1), [outlet])
    for index in range(50):
        video.write(Shown(frames[index % 4], index * 3600, 3600, 0))
    times = [chunk.pts / 90000 for chunk in chunks]
    assert busiest_second(times, [8 * len(chunk.data) for chunk in chunks]) <= 60_000
    assert max(np.diff([0, *times, 2])) < 1
    with av.open(io.BytesIO(b"".join(chunk.data for chunk in chunks)), format="h264") as container:
        assert all(rig.is_near(f.to_ndarray(format="rgb24"), picture.mean(axis=(0, 1)), 14) for f in container.decode())


@pytest.mark.skipif(sys.platform != "linux", reason="needs the kernel's timestamps")
def test_the_cap_holds_on_the_wire(tmp_path):
    rng = np.random.default_rng(0)
    clip = rig.film(tmp_path / "noise.ts", 45, size=(96, 128), colour=lambda _: rng.integers(0, 256, (96, 128, 3)))
    with socket.socket(type=socket.SOCK_DGRAM) as udp, socket.socket(type=socket.SOCK_DGRAM) as rtp:
        for receiver in (udp, rtp):
            receiver.bind(("127.0.0.1", 0))
            receiver.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMP, 1)
            receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**20)
        names = [f"{scheme}://127.0.0.1:{each.getsockname()[1]}" for scheme, each in (("udp", udp), ("rtp", rtp))]
        rig.enhance_live(str(clip), names, rig.REDDER, bitrate="300k")
        for receiver in (udp, rtp):
            times, bits = [], []
            with pytest.raises(BlockingIOError):
                while True:
                    data, ((_, _, stamp),), *_ = receiver.recvmsg(2000, 64, socket.MSG_DONTWAIT)
                    times.append(np.dot(struct.unpack("ll", stamp), [1, 1e-6]))
                    bits.append(8 * (len(data) + 28))
            assert 100_000 < busiest_second(times, bits) <= 300_000
