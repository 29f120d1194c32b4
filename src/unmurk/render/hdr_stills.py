"""The HDR mapping of `hdr`, for whole RGB pictures."""

import numpy as np

from unmurk.image import Floats, Image, from_float, to_float
from unmurk.render import hdr
from unmurk.render.compiled import compiled, inlined
from unmurk.render.tiles import TILE, clip


def to_sdr(signal: Image, transfer: str, wide: bool) -> Floats:
    """An "hlg" or "pq" picture as SDR. `wide` says that it is in BT.2020, which then becomes BT.709."""
    return _converted(signal, np.empty((0, 3), np.float32), transfer, wide)


def from_sdr(corrected: Floats, signal: Image, transfer: str, wide: bool) -> Image:
    """A corrected copy of `to_sdr(signal)` as HDR again, with the highlights and the dtype of `signal`."""
    return from_float(_converted(signal, np.ascontiguousarray(corrected), transfer, wide), signal.dtype)


def _converted(signal: Image, corrected: Floats, transfer: str, wide: bool) -> Floats:
    pixels = np.ascontiguousarray(to_float(signal))
    buffers = np.zeros(3 * TILE, np.float32), np.empty(hdr.SPARE, np.float32)
    _convert(pixels.reshape(-1, 3), corrected.reshape(-1, 3), hdr.tables(transfer), hdr.gamut(wide), *buffers)
    return pixels


@compiled
def _convert(
    pixels: Floats, corrected: Floats, transfer: Floats, primaries: Floats, tile: Floats, spare: Floats
) -> None:
    """In place: to SDR, and then, if there are `corrected` pixels, from those back to HDR."""
    for start in range(0, len(pixels), TILE):
        count = min(TILE, len(pixels) - start)
        _load(tile, pixels[start:], count)
        hdr.to_sdr(tile, spare, transfer, primaries)
        if len(corrected):
            _load(tile, corrected[start:], count)
            hdr.from_sdr(tile, spare, transfer, primaries)
        for x in range(count):
            for channel in range(3):
                pixels[start + x, channel] = tile[channel * TILE + x]


@inlined
def _load(tile: Floats, pixels: Floats, count: int) -> None:
    for x in range(count):
        for channel in range(3):
            tile[channel * TILE + x] = clip(pixels[x, channel])
