"""The arithmetic of the user's controls."""

from dataclasses import replace

import numpy as np

from unmurk.adjustments import Adjustments
from unmurk.correction.value import LIMITS, Correction, at_one_brightness
from unmurk.image import LUMA, Floats, Image

_SAME, _TO_GREY = np.eye(3), np.outer(np.ones(3), LUMA)
_FULL_TINT = np.array([0.07, -0.08, 0.07])
_CLEAR_BLUE = np.array([0.25, 1.1, 2.1])
_MIDDLE_GREY, _SHADOWS_END, _HIGHLIGHTS_START, _BLACKS_END = 0.46, 0.65, 0.45, 0.35
_NEUTRAL = Adjustments()


def adjust(correction: Correction, controls: Adjustments, sample: Floats | None = None) -> Correction:
    """Add the controls to a correction. `sample` is a small copy of the picture, in which to find the grey point."""
    if controls == _NEUTRAL:
        return correction
    correction = correction.with_strength(controls.strength)
    added = {
        "recovery": max(-controls.highlights, 0) + max(-controls.exposure, 0),
        "exposure": controls.exposure,
        "clarity": controls.clarity * (1 if controls.clarity > 0 else 0.6),
    }
    correction = replace(
        correction,
        water_balance=(_water(controls.water) @ (_SAME + correction.water_balance) - _SAME).astype(np.float32),
        tones=_toned(correction.tones, controls),
        **{name: np.clip(getattr(correction, name) + more, *LIMITS[name]) for name, more in added.items()},
    )
    if controls.grey is not None:
        correction = correction.with_grey(np.divide(controls.grey, 255), sample)
    correction = correction.with_warmth(controls.warmth * controls.strength)
    tint = at_one_brightness(1 + controls.tint * _FULL_TINT) if controls.tint else _SAME
    return correction.balanced((_SAME + controls.saturation * (_SAME - _TO_GREY)) @ tint)


def _water(amount: float) -> Image:
    """The matrix that takes a colour to grey at 0, leaves it at 0.5, and takes it to clear blue at 1."""
    end = _TO_GREY if amount < 0.5 else np.outer(_CLEAR_BLUE / (_CLEAR_BLUE @ LUMA), LUMA)
    return _SAME + abs(2 * amount - 1) * (end - _SAME)


def _toned(tones: Image, controls: Adjustments) -> Image:
    """Brightness, which may exceed white, through four curves. At any setting each still rises."""
    over = np.maximum(tones - _HIGHLIGHTS_START, 0)
    if controls.highlights < 0:
        tones = tones - over + over / (1 - 0.9 * controls.highlights * over)
    else:
        tones = tones + 3 * controls.highlights * over**2 * np.maximum(1 - tones, 0)
    shadows = controls.shadows * (1.5 if controls.shadows > 0 else 0.8)
    tones = tones + shadows * tones * np.maximum(1 - tones / _SHADOWS_END, 0) ** 2
    tones = tones + 1.7 * controls.contrast * tones * np.maximum(1 - tones, 0) * (tones - _MIDDLE_GREY)
    return tones + 0.08 * controls.blacks * np.maximum(1 - tones / _BLACKS_END, 0) ** 2
