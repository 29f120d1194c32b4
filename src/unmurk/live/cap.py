"""A bitrate that no second exceeds."""

import re
from collections import deque
from math import ceil

import av

from unmurk.errors import UsageError

_WINDOW = 1.05  # Seconds. A network bunches packets a little.
_LOWEST, _HIGHEST = 50_000, 1_000_000_000
_PIXELS_PER_BIT = 8  # With fewer bits a second than this allows, even a blank key frame is too large.
# Shares of the cap: what is spent each second, what may be spent ahead of that, and the most for one key frame.
_STEADY, _AHEAD, _LARGEST_KEY = 0.75, 0.21, 0.4
_DATAGRAM, _DATAGRAM_HEADERS = 1300, 40


def bits_a_second(given: str | int) -> int:
    """From a number, or text such as 400k or 2.5M."""
    number = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?([km]?)(bps|bit/s)?", str(given).strip(), re.IGNORECASE)
    bits = float(number[1]) * {"": 1, "k": 1e3, "m": 1e6}[number[2].lower()] if number else 0
    if not _LOWEST <= bits <= _HIGHEST:
        raise UsageError(f"the bitrate must be from 50k to 1000M bits a second, such as 400k or 2.5M; got {given}")
    return round(bits)


def cost(size: int, is_key: bool, muxer: str) -> int:
    """The most bits in which a picture of `size` bytes travels, with its container and IP's headers."""
    if muxer == "mpegts":
        size = 188 * (ceil((size + 32) / 184) + 3 * is_key)
    # RTP sends each slice and each header apart.
    return 8 * (size + _DATAGRAM_HEADERS * (ceil(size / _DATAGRAM) + (muxer != "mpegts") * (1 + 3 * is_key)))


class Allowance:
    """The bits spent in the last second, by any one clock."""

    def __init__(self, bitrate: int) -> None:
        self._bitrate = bitrate
        self._spent: deque[tuple[float, int]] = deque()

    def wait_for(self, bits: int, now: float) -> float:
        """The seconds until there is room for `bits`."""
        while self._spent and self._spent[0][0] + _WINDOW <= now:
            self._spent.popleft()
        for when, earlier in reversed(self._spent):
            bits += earlier
            if bits > self._bitrate:
                return when + _WINDOW - now
        return 0.0

    def spend(self, bits: int, now: float) -> None:
        self._spent.append((now, bits))


class Cap:
    """Keeps one encoder within a bitrate, by its frames' own times: with its quality, then by skipping and blurring."""

    def __init__(self, bitrate: int, muxer: str, width: int, height: int) -> None:
        if bitrate < (least := width * height / _PIXELS_PER_BIT):
            raise UsageError(f"{width} x {height} needs a bitrate of at least {ceil(least / 1000)}k")
        self._bitrate, self._muxer, self._allowance = bitrate, muxer, Allowance(bitrate)
        self._paid_until, self._usual, self._blur = 0.0, 0, 1

    def encoder_options(self, rate: float) -> dict[str, str]:
        steady = _STEADY * self._bitrate
        for_pictures = max(steady - rate * cost(90, False, self._muxer), steady / 2) / 1.07
        # Past a quantiser of 51, x264 meets its rate by sending grey.
        return {"maxrate": f"{for_pictures:.0f}", "bufsize": f"{0.9 * _AHEAD * self._bitrate:.0f}", "qmax": "51"}

    def has_room(self, seconds: float) -> bool:
        """Whether to encode a frame that is not a key frame. The steady rate spreads skipped ones evenly."""
        return self._paid_until - seconds <= _AHEAD / _STEADY and not self._allowance.wait_for(self._usual, seconds)

    def blurred(self, frame: av.VideoFrame) -> av.VideoFrame:
        """The frame with no more detail than a key frame has room for."""
        if self._blur == 1:
            return frame
        width, height = (max(2, side // self._blur) for side in (frame.width, frame.height))
        small = frame.reformat(width, height, interpolation="AREA", threads=1)
        return small.reformat(frame.width, frame.height, threads=1)

    def admits(self, size: int, is_key: bool, seconds: float) -> bool:
        """Whether an encoded picture may be sent; if so, it is counted."""
        bits = cost(size, is_key, self._muxer)
        if not is_key:
            self._usual = bits
        elif bits > _LARGEST_KEY * self._bitrate:
            self._blur = min(2 * self._blur, 64)
        elif bits < _LARGEST_KEY / 3 * self._bitrate:
            self._blur = max(self._blur // 2, 1)
        if bits > self._bitrate or self._allowance.wait_for(bits, seconds):
            return False
        self._allowance.spend(bits, seconds)
        self._paid_until = max(self._paid_until, seconds) + bits / (_STEADY * self._bitrate)
        return True
