"""What water does to light over a distance, and undoing it: the model of Akkaynak and Treibitz (CVPR 2018, 2019).

In linear light, each channel of a surface at z metres arrives as  colour * signal(z) + backscatter(z), where

    signal(z)      = light * exp(-(attenuation + bend * z) * z) / z ** falloff
    backscatter(z) = veil * (1 - exp(-scattering * z))
"""

from dataclasses import dataclass

import numpy as np

from unmurk.image import Floats, Image, peak
from unmurk.lab import to_coded, to_linear
from unmurk.render.compiled import compiled, inlined
from unmurk.threads import over_bands

_STEPS = 1024
_LEVELS = np.arange(_STEPS + 2) / _STEPS
_DECODING, _ENCODING = to_linear(_LEVELS).astype(np.float32), to_coded(_LEVELS**2).astype(np.float32)
_MIDDLE_METRES = 3
_STRONGEST_GAIN = 60  # Beyond it there is only noise to amplify.


@dataclass(frozen=True)
class Optics:
    """Each is three numbers, for red, green and blue."""

    light: tuple[float, ...]
    attenuation: tuple[float, ...]
    bend: tuple[float, ...]
    falloff: tuple[float, ...]
    veil: tuple[float, ...]
    scattering: tuple[float, ...]
    farthest: float
    """Metres. The coefficients were not measured beyond it, so whatever is farther is taken to be there."""

    def __post_init__(self) -> None:
        for name, given in vars(self).items():
            values, is_one = np.asarray(given, float), name == "farthest"
            least = -1e3 if name in ("attenuation", "bend", "falloff") else 0
            if values.shape != (() if is_one else (3,)) or not ((values >= least) & (values < 1e9)).all():
                raise ValueError(f"impossible {name}")
            object.__setattr__(self, name, float(values) if is_one else tuple(values.tolist()))

    def terms(self, metres: Image) -> tuple[Image, Image]:
        """For each distance, the backscatter to take away and the gain to apply then."""
        z = np.clip(metres, 0.05, max(self.farthest, 0.05))[..., None]
        loss = (self.attenuation + z * self.bend) * z + np.log(z) * self.falloff - np.log(np.maximum(self.light, 1e-9))
        return -np.expm1(-z * self.scattering) * self.veil, np.exp(loss.clip(-20, np.log(_STRONGEST_GAIN)))

    def restore(self, image: Image, metres: Floats, strength: float, threads: int | None) -> Image:
        """A copy without the water. `metres` is H x W, with no holes."""
        shares = _LEVELS.clip(0, 0.9999)
        table = np.hstack(self.terms(_MIDDLE_METRES * shares / (1 - shares))).T.astype(np.float32, order="C")
        source, result = np.ascontiguousarray(image), np.empty(image.shape, image.dtype)
        numbers = np.float32(peak(image.dtype)), np.float32(strength)
        arrays = source, result, np.ascontiguousarray(metres, np.float32), table, _DECODING, _ENCODING
        over_bands(lambda top, bottom: _restore_rows(top, bottom, *arrays, *numbers), len(image), metres.size, threads)
        return result


@inlined
def _looked_up(table: Floats, share: np.float32) -> np.float32:
    place = min(max(share, np.float32(0)), np.float32(1)) * np.float32(_STEPS)
    index = np.uint32(place)
    return table[index] + (place - np.float32(index)) * (table[index + np.uint32(1)] - table[index])


@compiled
def _restore_rows(
    top: int,
    bottom: int,
    source: Image,
    result: Image,
    metres: Floats,
    table: Floats,
    decoding: Floats,
    encoding: Floats,
    white: np.float32,
    strength: np.float32,
) -> None:
    rounding = np.float32(0 if white == 1 else 0.5)
    for y in range(top, bottom):
        for x in range(source.shape[1]):
            far = metres[y, x] / (metres[y, x] + np.float32(_MIDDLE_METRES))
            for channel in range(3):
                level = min(max(np.float32(source[y, x, channel]) / white, np.float32(0)), np.float32(1))
                direct = _looked_up(decoding, level) - _looked_up(table[channel], far)
                light = max(direct * _looked_up(table[channel + 3], far), np.float32(0))
                level += strength * (_looked_up(encoding, np.sqrt(light)) - level)
                result[y, x, channel] = min(level, np.float32(1)) * white + rounding
