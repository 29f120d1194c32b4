"""The last stage of the fused pass: colour balance, exposure and tones. It changes no hue except by the balance."""

import numpy as np

from unmurk.image import Floats
from unmurk.render.compiled import inlined
from unmurk.render.tiles import (
    BLUE,
    CLARITY,
    GREEN,
    LEVEL,
    ONE,
    RED,
    TEXTURE,
    TILE,
    TONED,
    WATER,
    ZERO,
    Numbers,
    Program,
    clip,
    luma_of,
    mapped,
    mix,
    rolled,
)

BRIGHTEST_TONE = 2.0
"""The table of tones runs from black to this many times white."""
_TINY = np.float32(1e-6)


@inlined
def grade_tile(tile: Floats, program: Program, down: np.float32) -> None:
    """Grade a tile in place. `LEVEL` and `WATER` hold the correction's, and `TEXTURE` the original's detail."""
    grade = program.grade
    recovery, tones = grade.recovery * program.strength, grade.tones
    for x in range(3 * TILE):
        level = tile[LEVEL + x]
        tile[x] += recovery * clip(level - rolled(level, program.roll_off))
    red, green, blue = grade.water_balance
    for x in range(TILE):
        r, g, b = tile[RED + x], tile[GREEN + x], tile[BLUE + x]
        water = clip(np.float32(1.6) * tile[WATER + x] - np.float32(0.4))  # Doubtful water counts as subject.
        tile[RED + x] = r + water * mix(red, r, g, b)
        tile[GREEN + x] = g + water * mix(green, r, g, b)
        tile[BLUE + x] = b + water * mix(blue, r, g, b)
    red, green, blue = grade.balance
    last = np.float32(len(tones) - 1)
    for x in range(TILE):
        r, g, b = tile[RED + x], tile[GREEN + x], tile[BLUE + x]
        r, g, b = mix(red, r, g, b), mix(green, r, g, b), mix(blue, r, g, b)
        r, g, b = _exposed(r, grade.exposure), _exposed(g, grade.exposure), _exposed(b, grade.exposure)
        tile[RED + x], tile[GREEN + x], tile[BLUE + x] = r, g, b
        # The brightest channel counts, or a blown red would pass for a mid-tone.
        brightness = max(np.float32(0.5) * (luma_of(r, g, b) + max(r, g, b)), _TINY)
        tile[LEVEL + x] = brightness
        tile[TONED + x] = min(brightness * (last / np.float32(BRIGHTEST_TONE)), last - np.float32(0.001))
    for x in range(TILE):
        index = np.uint32(tile[TONED + x])
        tile[TONED + x] = tones[index] + (tile[TONED + x] - np.float32(index)) * (
            tones[index + np.uint32(1)] - tones[index]
        )
    for x in range(TILE):
        toned, black = tile[TONED + x], max(tones[0], ZERO)
        middle = clip(np.float32(5) * toned * (ONE - toned))  # Clarity leaves black and white alone.
        gain = max(toned - black + middle * mapped(tile, CLARITY, x, down) * tile[TEXTURE + x], ZERO) / tile[LEVEL + x]
        r, g, b = black + gain * tile[RED + x], black + gain * tile[GREEN + x], black + gain * tile[BLUE + x]
        # A colour that does not fit is moved towards grey, where clipping one channel would turn its hue.
        luma = luma_of(r, g, b)
        grey = clip(luma)
        room = min(
            (ONE - grey + _TINY) / max(max(r, g, b) - luma, _TINY),
            (grey + _TINY) / max(luma - min(r, g, b), _TINY),
            ONE,
        )
        tile[RED + x] = clip(grey + room * (r - luma))
        tile[GREEN + x] = clip(grey + room * (g - luma))
        tile[BLUE + x] = clip(grey + room * (b - luma))


@inlined
def _exposed(level: np.float32, exposure: Numbers) -> np.float32:
    return exposure[0] * level + exposure[1] * min(max(level, ZERO), exposure[2])
