"""Putting every track of a clip on one clock, which starts at zero and never runs back."""

from collections.abc import Hashable, Iterable, Iterator
from fractions import Fraction

from unmurk.media.video.decoding import Packet, as_fraction

_USUAL_STEP = (-0.5, 10.0)  # Seconds back and ahead within which an MPEG stream's clock is running normally.
_LONGEST_DROP_OUT = 600  # Seconds. A longer jump is taken for a clock that was set, or another recording.
_LONGEST_GLITCH, _MOST_HELD = 1, 100  # Seconds and packets.
_MOST_NOTES = 10


class Clock:
    """Times are in seconds. A shift is what turns a time that the source states into one in the result."""

    def __init__(self, start: Fraction, may_jump: bool) -> None:
        self._shift, self._may_jump = -start, may_jump
        self._shifts: dict[Hashable, Fraction] = {}
        self.ends: dict[Hashable, Fraction] = {}
        """How far each track has come."""
        self._jumps: list[str] = []

    @property
    def now(self) -> Fraction:
        return max(self.ends.values(), default=Fraction(0))

    @property
    def notes(self) -> list[str]:
        """Where the source's clock jumped, and what that means for later times."""
        more = len(self._jumps) - _MOST_NOTES
        return self._jumps[:_MOST_NOTES] + [f"the clock jumps at {more} more places"] * (more > 0)

    def join(self, start: Fraction) -> None:
        """Go on with another recording, whose clock starts at `start`."""
        self._jumps.append(f"at {_shown(self.now)} another recording starts; it runs on without a pause")
        self._shift, self._shifts = self.now - start, {}

    def shift_for(self, track: Hashable, stated: Fraction, length: Fraction, steady: bool) -> Fraction:
        """The shift of a track's next packet. Only `steady` tracks, which are sound and pictures, reveal a jump."""
        shift = self._shifts.get(track, self._shift) if steady else self._shift
        if steady and self._may_jump and track in self.ends and not _is_usual(stated + shift - self.ends[track]):
            # To stay in sync, follow the tracks that have gone on without this one, or have already jumped.
            is_behind = shift == self._shift and stated + shift < self.ends[track]
            if is_behind or abs(stated + self._shift - self.now) >= _USUAL_STEP[1]:
                self._jump(stated + self._shift - self.now)
            shift = self._shift
        self._shifts[track] = shift
        if steady or not self._may_jump:
            self.ends[track] = max(self.ends.get(track, stated + shift), stated + shift + length)
        return shift

    def _jump(self, step: Fraction) -> None:
        here = _shown(self.now)
        if 0 < step <= _LONGEST_DROP_OUT:
            self._jumps.append(f"nothing was recorded from {here} to {_shown(self.now + step)}; later times stay true")
            return
        self._shift -= step
        way = f"ahead by {_shown(step)}" if step > 0 else f"back by {_shown(-step)}"
        self._jumps.append(f"at {here} the clock jumps {way}; the clip runs on without a pause")


def shift_packet(packet: Packet, ticks: int) -> None:
    packet.pts, packet.dts = (None if old is None else old + ticks for old in (packet.pts, packet.dts))


def without_glitches(packets: Iterable[Packet]) -> Iterator[Packet]:
    """An MPEG stream's packets. Those whose clock leaps and at once comes back, as at a bit error, are put in line."""
    reached: dict[int, int] = {}
    held: dict[int, list[tuple[int, Packet]]] = {}
    for packet in packets:
        track, tick = packet.stream_index, as_fraction(packet.time_base) or Fraction(1)
        run = held.pop(track, [])
        stamp = packet.pts if packet.dts is None else packet.dts
        if stamp is None:
            stamp = run[-1][0] if run else reached.get(track)
        if stamp is not None and packet.stream is not None and packet.stream.type in ("video", "audio"):
            in_line = _is_usual((stamp - reached.get(track, stamp)) * tick)
            if run and in_line and abs(stamp - run[-1][0]) * tick > -_USUAL_STEP[0]:
                for _, stray in run:
                    shift_packet(stray, (reached[track] + stamp - run[0][0] - run[-1][0]) // 2)
            elif not in_line and len(run) < _MOST_HELD and (not run or (stamp - run[0][0]) * tick < _LONGEST_GLITCH):
                held[track] = [*run, (stamp, packet)]
                continue
            reached[track] = stamp
        yield from (earlier for _, earlier in run)
        yield packet
    yield from (packet for run in held.values() for _, packet in run)


def _is_usual(step: Fraction) -> bool:
    return _USUAL_STEP[0] < step < _USUAL_STEP[1]


def _shown(seconds: Fraction) -> str:
    minutes, tenths = divmod(round(10 * max(seconds, Fraction(0))), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"
