"""The grey point: making one colour of the original come out neutral."""

from dataclasses import replace

import numpy as np

from unmurk.correction.value import NEUTRAL, Correction
from unmurk.image import LUMA, Floats, Image
from unmurk.render.shrink import shrink, shrink_plane

_STRONGEST_GAIN = 4
_SIDE, _REACH = 64, 0.0002


def nearness(picture: Floats, colour: Image) -> Floats:
    """A weight for each pixel: 1 for the one nearest to `colour`, and next to nothing for unlike ones."""
    distance = np.square(picture - colour.astype(np.float32)) @ np.ones(3, np.float32)
    # Where the colour is not in the picture, many pixels count, so that the weights do not hop from frame to frame.
    return np.exp((distance.min() - distance) / (_REACH + distance.min()))


def with_grey(correction: Correction, colour: Floats, image: Image | None) -> Correction:
    """Balanced so that `colour` comes out grey where `image` shows it; with no image, on average."""
    flat, weights = np.full((_SIDE, _SIDE, 3), colour, np.float32), np.ones((_SIDE, _SIDE), np.float32)
    if image is not None:
        weights = nearness(shrink(image, _SIDE, _SIDE, 1), colour)
    cells = shrink_plane(weights, _SIDE, *correction.gain.shape[:2]).clip(0, 1)
    correction = _one_tint(_never_water(correction, colour, cells), cells)
    # Exposure and tones come after the balance, and keep a grey grey. Dimmed, no colour is out of range.
    dimmed = replace(correction, exposure=0, tones=NEUTRAL["tones"] * np.float32(0.25))
    shown = weights.ravel() @ dimmed.apply(flat, threads=1, small=flat).reshape(-1, 3) / weights.sum() + 1e-5
    luma = shown @ LUMA
    gains = np.minimum(luma / shown, _STRONGEST_GAIN)
    # A channel with too little left to amplify is made up from the luma.
    return correction.balanced(np.diag(gains) + np.outer(1 - gains * shown / luma, LUMA))


def _never_water(correction: Correction, colour: Floats, cells: Floats) -> Correction:
    """A plain grey card can look like open water. Raise the bar for water until it does not."""
    tests = np.maximum(correction.water_test @ np.append(colour, 1), 0)
    mean = np.average(tests, weights=cells)
    highest = mean + 2 * np.sqrt(np.average(np.square(tests - mean), weights=cells))
    return replace(correction, water_test=correction.water_test - np.array([0, 0, 0, highest], np.float32))


def _one_tint(correction: Correction, cells: Floats) -> Correction:
    """Where the colour fills the maps' cells, as on a card, have them tint it alike. Its shading stays."""

    def evened(values: Floats) -> Floats:
        tints = values - values.mean(axis=2, keepdims=True)
        usual = np.average(tints.reshape(-1, 3), axis=0, weights=cells.ravel())
        return (values + np.square(cells)[..., None] * (usual - tints)).astype(np.float32)

    return replace(correction, gain=evened(correction.gain), offset=evened(correction.offset))
