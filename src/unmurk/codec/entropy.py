"""Quantised lengths to bytes and back, by an adaptive binary arithmetic coder.

Only integers are used, so every machine reads the same levels. One loop both writes and reads, so the two directions
cannot drift apart. Any change here is a new packet version.
"""

import numpy as np
from numpy.typing import NDArray

from unmurk.render.compiled import compiled, inlined

Integers = NDArray[np.int64]
Octets = NDArray[np.uint8]

MAX_LEVEL = 2**15 - 1

_LOW, _HIGH, _VALUE, _POSITION, _READING = range(5)
_MASK, _EVEN = 2**32 - 1, 2**15
_ONE = 64
"""Expected magnitudes are counted in 64ths of a level."""
_CLASSES = np.array([2, 5, 9, 15, 23, 34, 48, 66, 90, 120, 160, 210, 280], np.int64)
"""The upper ends of the classes of expected magnitude."""
_LONGEST_RUN, _RUN_CONTEXTS = 24, 4
_PRIOR, _COUNT, _MEMORY = 384, 16, 16_384


def compress(levels: Integers) -> bytes:
    """`levels` is rows x columns x capsules x 9 x 9, within `MAX_LEVEL` of zero."""
    rows, columns, capsules, height, width = levels.shape
    planes = levels.transpose(2, 0, 3, 1, 4).reshape(capsules, rows * height, columns * width).copy()
    # No level takes more than 41 decisions and a sign, nor a decision more than 4 bytes.
    stream = np.zeros(168 * planes.size + 4 * capsules + 1, np.uint8)
    return stream[: _code(planes, stream, False)].tobytes().rstrip(b"\0")


def expand(payload: bytes, shape: tuple[int, ...]) -> Integers:
    """The inverse of `compress`. Any bytes at all give levels of this shape, in time that the shape bounds."""
    rows, columns, capsules, height, width = shape
    planes = np.zeros((capsules, rows * height, columns * width), np.int64)
    _code(planes, np.frombuffer(payload, np.uint8).copy(), True)
    return planes.reshape(capsules, rows, height, columns, width).transpose(1, 3, 0, 2, 4)


@inlined
def _shift(state: Integers, stream: Octets) -> None:
    position = state[_POSITION]
    if state[_READING]:
        state[_VALUE] = (state[_VALUE] << 8 & _MASK) | (stream[position] if position < len(stream) else 0)
    else:
        stream[position] = state[_LOW] >> 24
    state[_LOW], state[_HIGH] = state[_LOW] << 8 & _MASK, (state[_HIGH] << 8 & _MASK) | 255
    state[_POSITION] += 1


@inlined
def _decide(state: Integers, stream: Octets, bit: int, chance: int) -> int:
    """Write `bit`, or read one in its place. `chance` is that of a 1, in 65,536ths."""
    split = state[_LOW] + ((state[_HIGH] - state[_LOW]) * chance >> 16)
    if state[_READING]:
        bit = int(state[_VALUE] <= split)
    if bit:
        state[_HIGH] = split
    else:
        state[_LOW] = split + 1
    while state[_LOW] >> 24 == state[_HIGH] >> 24:
        _shift(state, stream)
    return bit


@inlined
def _learned(state: Integers, stream: Octets, bit: int, counts: Integers) -> int:
    """A decision at the odds of the zeros and ones counted so far."""
    bit = _decide(state, stream, bit, (counts[1] << 16) // (counts[0] + counts[1]))
    counts[bit] += _COUNT
    if counts[0] + counts[1] > _MEMORY:
        counts[0], counts[1] = (counts[0] + 1) >> 1, (counts[1] + 1) >> 1
    return bit


@inlined
def _plain(state: Integers, stream: Octets, value: int, bits: int) -> int:
    result = 0
    for place in range(bits - 1, -1, -1):
        result |= _decide(state, stream, value >> place & 1, _EVEN) << place
    return result


@inlined
def _signed(state: Integers, stream: Octets, value: int, expected: int, counts: Integers) -> int:
    """A Golomb code fitted to the expected magnitude: a learned unary run, the low bits, then the sign."""
    low_bits = kind = run = 0
    while expected >> low_bits > _CLASSES[-1]:
        low_bits += 1
    while expected >> low_bits > _CLASSES[kind]:
        kind += 1
    while run < _LONGEST_RUN:
        if not _learned(state, stream, int(abs(value) >> low_bits > run), counts[kind, min(run, _RUN_CONTEXTS - 1)]):
            break
        run += 1
    if run == _LONGEST_RUN:
        magnitude = _plain(state, stream, abs(value), 17)
    else:
        magnitude = run << low_bits | _plain(state, stream, abs(value), low_bits)
    return -magnitude if magnitude and _plain(state, stream, int(value < 0), 1) else magnitude


@inlined
def _neighbourly(plane: Integers, y: int, x: int) -> int:
    """The mean of the levels to the left and above, towards zero."""
    if y == 0 and x == 0:
        return 0
    total = (plane[y, x - 1] if x else plane[y - 1, x]) + (plane[y - 1, x] if y else plane[y, x - 1])
    return total // 2 if total > 0 else -(-total // 2)


@inlined
def _is_smooth(plane: Integers) -> bool:
    saved = 0
    for y in range(plane.shape[0]):
        for x in range(plane.shape[1]):
            saved += abs(plane[y, x]) - abs(plane[y, x] - _neighbourly(plane, y, x))
    return saved > 0


def _code(planes: Integers, stream: Octets, reading: bool) -> int:
    """Fill `stream` from `planes`, or `planes` from `stream`. Returns the number of bytes."""
    _, height, width = planes.shape
    state = np.array([0, _MASK, 0, 0, int(reading)], np.int64)
    geometric = [[_PRIOR * _ONE // (mean + _ONE), _PRIOR * mean // (mean + _ONE)] for mean in _CLASSES]
    counts = np.array(geometric, np.int64)[:, None].repeat(_RUN_CONTEXTS, axis=1)
    # Magnitudes, with a margin: `busy` remembers earlier capsules' at each place, and `sizes` holds this capsule's.
    busy, sizes = np.zeros((height + 2, width + 2), np.int64), np.zeros((height + 1, width + 2), np.int64)
    return _code_planes(planes, stream, state, counts, np.full(2, _COUNT // 2, np.int64), busy, sizes)


@compiled
def _code_planes(
    planes: Integers,
    stream: Octets,
    state: Integers,
    counts: Integers,
    smooth_counts: Integers,
    busy: Integers,
    sizes: Integers,
) -> int:
    reading = state[_READING]
    for _ in range(4 if reading else 0):
        _shift(state, stream)
    _, height, width = planes.shape
    recent = 4 * _ONE
    for capsule in range(len(planes)):
        plane = planes[capsule]
        smooth = _learned(state, stream, int(_is_smooth(plane)), smooth_counts)
        for y, x in np.ndindex(height, width):
            near = 2 * sizes[y + 1, x] + 2 * sizes[y, x + 1] + sizes[y, x] + sizes[y, x + 2]
            near += recent * (3 * (x == 0) + 3 * (y == 0))
            around = (busy[y, x + 1] + busy[y + 2, x + 1] + busy[y + 1, x] + busy[y + 1, x + 2]) // 4
            here = busy[y + 1, x + 1]
            expected = (near + 2 * recent) // 8 if capsule < 3 else (near + recent + 2 * around + 11 * here) // 20
            guess = _neighbourly(plane, y, x) if smooth else 0
            change = _signed(state, stream, plane[y, x] - guess, expected, counts)
            plane[y, x] = min(MAX_LEVEL, max(-MAX_LEVEL, guess + change))
            sizes[y + 1, x + 1] = min(abs(change), MAX_LEVEL) * _ONE
            recent = (15 * recent + sizes[y + 1, x + 1]) // 16
        share = 2 if capsule < 6 else 5
        for y in range(1, height + 1):
            for x in range(1, width + 1):
                busy[y, x] = ((share - 1) * busy[y, x] + sizes[y, x]) // share
    if not reading:  # One byte more names a value in the final range; the reader supplies the zeros after it.
        state[_LOW] += 2**24 - 1
        _shift(state, stream)
    return int(state[_POSITION])
