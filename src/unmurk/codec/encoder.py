"""A picture to a packet."""

from bisect import bisect_left
from functools import cache
from math import log, prod
from numbers import Integral

import numpy as np

from unmurk.codec import packet
from unmurk.codec.entropy import MAX_LEVEL, compress
from unmurk.codec.models import BUNDLED, packet_model
from unmurk.errors import UnmurkError, UsageError
from unmurk.image import Image, check_image
from unmurk.methods.catalogue import Method

LEAST_BYTES = 64

_BYTES_PER_TILE = 600
_LEAST_TILE_SIDE = 64
"""A tile's lengths hold about 50 x 50 pixels' worth."""
_MOST_STRETCH = 1.55
"""A longer tile is sharper one way than the other, which looks like streaks."""
_ROUNDING = 0.4
"""Below a half: a level nearer zero saves more in bytes than it loses in accuracy."""
_FINEST = 1 / 32
"""A step below this share of the lengths' root mean square changes nothing visible."""


def encode(image: Image, max_bytes: int = 2700, *, tiles: int | None = None, method: Method = BUNDLED) -> bytes:
    """Enhance an H x W x 3 RGB picture into a packet of at most `max_bytes`.

    A larger budget is spent on more tiles, each of 2,592 lengths; `tiles` caps their number instead, and 1 is the
    paper's form. `method` is a UW-CVGAN model: a file, or what `unmurk.load` returned.
    """
    check_image(image)
    height, width = image.shape[:2]
    if not isinstance(max_bytes, Integral) or max_bytes < LEAST_BYTES:
        raise UsageError(f"max bytes must be a whole number, at least {LEAST_BYTES}, got {max_bytes!r}")
    if tiles is not None and not (isinstance(tiles, Integral) and 1 <= tiles <= packet.MAX_TILES):
        raise UsageError(f"tiles must be a whole number between 1 and {packet.MAX_TILES}, got {tiles!r}")
    if not packet.holds(width, height):
        limits = f"{packet.MAX_SIDE:,} a side and {packet.MAX_PIXELS // 10**6} megapixels"
        raise UnmurkError(f"at {width} x {height} the picture is past a packet's limits of {limits}")
    model, max_bytes = packet_model(method), min(max_bytes, packet.MAX_BYTES)
    rows, columns = _grid(height, width, max_bytes, tiles)
    lengths = model.encode(image, rows, columns)
    if not np.isfinite(lengths).all():
        raise UnmurkError(f"the weights of {model.card.name} are damaged: its lengths are not finite")

    @cache
    def payload(step_code: int) -> bytes:
        magnitudes = np.minimum(np.abs(lengths) / packet.step_of(step_code) + _ROUNDING, MAX_LEVEL)
        return compress(np.copysign(magnitudes, lengths).astype(np.int64))

    codes = range(packet.STEP_CODES)
    finest = bisect_left(codes, _FINEST * np.sqrt(np.mean(lengths**2)), hi=codes[-1], key=packet.step_of)
    step_code = bisect_left(codes, True, finest, key=lambda code: packet.OVERHEAD + len(payload(code)) <= max_bytes)
    if step_code not in codes:
        raise UsageError(f"{rows * columns} tiles do not fit in {max_bytes} bytes")
    header = packet.Header(packet.weights_name(model.card.weights_hash), width, height, columns, rows, step_code)
    return packet.pack(header, payload(step_code))


def _grid(height: int, width: int, max_bytes: int, tiles: int | None) -> tuple[int, int]:
    """Rows and columns: the most within `tiles`, or else those that best share out the budget."""

    def stretch(rows: int, columns: int) -> float:
        return max(height * columns, width * rows) / min(height * columns, width * rows)

    rows, columns = 1, 1
    grids = [(rows, columns)]
    while max(height / rows, width / columns) > _LEAST_TILE_SIDE:
        rows, columns = (rows + 1, columns) if height / rows > width / columns else (rows, columns + 1)
        if rows * columns > (tiles or packet.MAX_TILES):
            break
        if stretch(rows, columns) <= max(_MOST_STRETCH, stretch(*grids[-1])):
            grids.append((rows, columns))
    return grids[-1] if tiles else min(grids, key=lambda grid: abs(log(prod(grid) * _BYTES_PER_TILE / max_bytes)))
