"""A bitrate that no second exceeds."""

import re
from collections import deque
from math import ceil

from unmurk.errors import UsageError

_WINDOW = 1.05  # Seconds. A network bunches packets a little.
_LOWEST, _HIGHEST = 50_000, 1_000_000_000
_PIXELS_PER_BIT = 8  # With fewer bits a second than this allows, a key frame alone can be too large.
_DATAGRAM, _DATAGRAM_HEADERS = 1300, 40


def bits_a_second(given: str | int) -> int:
    """From a number, or text such as 400k or 2.5M."""
    number = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?([km]?)(bps|bit/s)?", str(given).strip(), re.IGNORECASE)
    bits = float(number[1]) * {"": 1, "k": 1e3, "m": 1e6}[number[2].lower()] if number else 0
    if not _LOWEST <= bits <= _HIGHEST:
        raise UsageError(f"the bitrate must be from 50k to 1000M bits a second, such as 400k or 2.5M; got {given}")
    return round(bits)


def check_enough(bitrate: int, width: int, height: int) -> None:
    if bitrate < (least := width * height / _PIXELS_PER_BIT):
        raise UsageError(f"{width} x {height} needs a bitrate of at least {ceil(least / 1000)}k")


def cost(size: int, is_key: bool, muxer: str) -> int:
    """The most bits in which a picture of `size` bytes travels, with its container and IP's headers."""
    if muxer == "mpegts":
        size = 188 * (ceil((size + 32) / 184) + 3 * is_key)
    # RTP sends each slice and each header apart.
    return 8 * (size + _DATAGRAM_HEADERS * (ceil(size / _DATAGRAM) + (muxer != "mpegts") * (1 + 3 * is_key)))


def encoder_limits(bitrate: int, rate: float, muxer: str) -> dict[str, str]:
    """Options under which an encoder seldom meets the cap. In a second it may spend its rate and its buffer."""
    for_pictures = max(bitrate - rate * cost(90, False, muxer), bitrate / 2) / 1.05
    return {"maxrate": f"{0.8 * for_pictures / _WINDOW:.0f}", "bufsize": f"{0.25 * for_pictures:.0f}"}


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
