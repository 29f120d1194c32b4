"""Showing HLG and PQ pixels to a method as an SDR picture, and carrying its result back.

A pixel is split into an SDR colour and the headroom by which it outshines that colour. The method corrects the colour
and the headroom is put back, so highlights stay highlights and a stretched white stays near diffuse white.
"""

from functools import cache

import numpy as np

from unmurk.image import Floats, Image
from unmurk.render.compiled import inlined
from unmurk.render.tiles import BLUE, GREEN, RED, TILE, clip

SPARE = 4 * TILE
"""The length of the buffer in which `to_sdr` leaves what `from_sdr` needs."""
_HEADROOM = 3 * TILE
_STEPS = 8191
_ZERO, _HALF, _ONE = np.float32(0), np.float32(0.5), np.float32(1)
_KNEE = np.float32(0.5)  # Of diffuse white: brighter light is compressed.
_GAMUT_FADE = np.float32(4)

# BT.2087.
_WIDE_TO_709 = np.array([[1.6605, -0.5876, -0.0729], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1188]])


def _hlg_light(signal: Image) -> Image:
    a = 0.17883277
    upper = (np.exp((signal - 0.5 + a * np.log(4 * a)) / a) + 1 - 4 * a) / 12
    return np.where(signal <= 0.5, signal**2 / 3, upper) / 0.26496


def _pq_light(signal: Image) -> Image:
    root = signal ** (32 / 2523)
    nits = 10000 * (np.maximum(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root)) ** (8192 / 1305)
    return (nits / 203) ** (1 / 1.2)


@cache
def tables(transfer: str) -> Floats:
    """Row 0 takes a signal to scene light, with diffuse white at 1 (BT.2100, BT.2408); row 1 takes it back.

    Row 1 is indexed by the fourth root of the light's share of its peak, which spaces the shadows finely enough.
    """
    steps = np.linspace(0, 1, _STEPS + 1)
    light = {"hlg": _hlg_light, "pq": _pq_light}[transfer](steps)
    return np.array([light, np.interp(steps, (light / light[-1]) ** 0.25, steps)], np.float32)


def gamut(wide: bool) -> Floats:
    """The matrices to and from BT.709 primaries."""
    forward = _WIDE_TO_709 if wide else np.eye(3)
    return np.array([forward, np.linalg.inv(forward)], np.float32)


@inlined
def _look_up(tile: Floats, table: Floats) -> None:
    for x in range(TILE):
        for plane in (RED, GREEN, BLUE):
            tile[plane + x] = table[np.uint32(tile[plane + x] * np.float32(_STEPS) + _HALF)]


@inlined
def _mix(tile: Floats, matrix: Floats) -> None:
    rr, rg, rb = matrix[0, 0], matrix[0, 1], matrix[0, 2]
    gr, gg, gb = matrix[1, 0], matrix[1, 1], matrix[1, 2]
    br, bg, bb = matrix[2, 0], matrix[2, 1], matrix[2, 2]
    for x in range(TILE):
        r, g, b = tile[RED + x], tile[GREEN + x], tile[BLUE + x]
        tile[RED + x] = rr * r + rg * g + rb * b
        tile[GREEN + x] = gr * r + gg * g + gb * b
        tile[BLUE + x] = br * r + bg * g + bb * b


@inlined
def to_sdr(tile: Floats, spare: Floats, transfer: Floats, primaries: Floats) -> None:
    """Turn a tile's HDR signal, in 0..1, into SDR in place."""
    _look_up(tile, transfer[0])
    _mix(tile, primaries[0])
    for x in range(TILE):
        brightest = max(tile[RED + x], tile[GREEN + x], tile[BLUE + x], _KNEE)
        over = (brightest - _KNEE) / (_ONE - _KNEE)
        spare[_HEADROOM + x] = brightest / (_KNEE + (_ONE - _KNEE) * over / (_ONE + over))
    for channel, plane in enumerate((RED, GREEN, BLUE)):
        pixels, outside = tile[plane:], spare[channel * TILE :]
        for x in range(TILE):
            outside[x] = min(pixels[x], _ZERO)
            # A camera's BT.709 curve is close to a square root.
            pixels[x] = np.sqrt(clip(pixels[x] / spare[_HEADROOM + x]))


@inlined
def from_sdr(tile: Floats, spare: Floats, transfer: Floats, primaries: Floats) -> None:
    """The inverse of `to_sdr`, for the tile's corrected pixels."""
    for channel, plane in enumerate((RED, GREEN, BLUE)):
        pixels, outside = tile[plane:], spare[channel * TILE :]
        for x in range(TILE):
            # A colour outside BT.709 stays outside, unless the correction lifts the channel that it lacked.
            pixels[x] = pixels[x] * pixels[x] * spare[_HEADROOM + x] + outside[x] * clip(_ONE - _GAMUT_FADE * pixels[x])
    _mix(tile, primaries[1])
    scale = _ONE / transfer[0, _STEPS]
    for plane in (RED, GREEN, BLUE):
        pixels = tile[plane:]
        for x in range(TILE):
            pixels[x] = np.sqrt(np.sqrt(clip(pixels[x] * scale)))
    _look_up(tile, transfer[1])
