"""A whole underwater photograph: how far away each pixel is, what lights it, and the picture that it should be."""

from dataclasses import dataclass, field

import numpy as np
from typing_extensions import Self

from unmurk.image import LUMA, Floats
from unmurk.water.camera import GAMMA, Camera
from unmurk.water.medium import Water, clear_hue

_OPEN = 7.0  # The optical depth of open water.


def _coordinates(height: int, width: int) -> tuple[Floats, Floats]:
    """Down and across, from -1 to 1."""
    return np.linspace(-1, 1, height, dtype=np.float32)[:, None], np.linspace(-1, 1, width, dtype=np.float32)


def smooth_noise(rng: np.random.Generator, height: int, width: int, cells: int) -> Floats:
    """Hills and hollows about 1 high, `cells` of them to a side."""
    centres = np.linspace(-1, 1, cells, dtype=np.float32)
    down, across = (
        np.exp(-np.minimum(np.square((axis.reshape(-1, 1) - centres) * (cells / 2)), 20))
        for axis in _coordinates(height, width)
    )
    return down @ rng.standard_normal((cells, cells), np.float32) @ across.T


@dataclass(frozen=True)
class Lamp:
    """A strobe or a torch beside the camera."""

    power: float = 2.0
    """Its light on the nearest part of the scene, as a multiple of full daylight."""
    aim: tuple[float, float] = (0.0, 0.0)
    """Down and across, from -1 to 1."""
    spread: float = 0.9
    """The beam's radius, in the same units."""
    colour: tuple[float, float, float] = (1.0, 1.0, 1.0)
    backscatter: float = 0.05
    """How brightly the water glows in its beam."""

    @classmethod
    def random(cls, rng: np.random.Generator) -> Self:
        warmth = rng.normal(0.05, 0.2)
        aim, colour = (rng.normal(0.25, 0.4), rng.normal(0, 0.35)), tuple(np.exp([warmth, 0, -1.5 * warmth]))
        return cls(rng.uniform(0.7, 4), aim, rng.uniform(0.55, 1.8), colour, 0.4 * rng.random() ** 3)

    def beam(self, height: int, width: int) -> Floats:
        down, across = (
            np.exp(-np.square((axis - float(aim)) / float(self.spread)))
            for axis, aim in zip(_coordinates(height, width), self.aim, strict=True)
        )
        return np.multiply(down, float(self.power) * across, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Dive:
    """Makes pairs for training and testing: `photograph` and `ideal` take the same clear H x W x 3 picture, in 0..1."""

    distance: Floats
    """H x W, in metres."""
    water: Water = field(default_factory=Water)
    camera: Camera = field(default_factory=Camera)
    lamp: Lamp | None = None
    daylight: float = 1.0
    """0 is night."""
    sunward: float = 0.0
    """How much brighter the water is towards the top of the picture, as a natural logarithm."""

    @classmethod
    def random(cls, rng: np.random.Generator, clear: Floats, *, open_water: float = 0.6, lamps: float = 0.25) -> Self:
        """`open_water` is the chance of a horizon, rather than a view down on the seabed; `lamps` that of a lamp."""
        height, width = clear.shape[:2]
        water, lamp = Water.random(rng), Lamp.random(rng) if rng.random() < lamps else None
        down, across = _coordinates(height, width)
        outlines = (clear - clear.mean((0, 1))) @ rng.standard_normal(3, np.float32)
        outlines /= outlines.std() + np.float32(0.02)
        horizon = rng.random() < open_water
        slope = rng.uniform(0.2, 0.9) if horizon else rng.uniform(-0.1, 0.6)
        far = rng.normal(0, 0.2) * across - slope * down + 0.2 * smooth_noise(rng, height, width, 4)
        optical = (0.03 + 1.4 * rng.random() ** 1.8) * (0.5 if lamp else 1) * np.exp(far + 0.04 * outlines)
        if horizon:
            # A reef's ragged edge, or things that swim clear of it.
            edge = far * rng.uniform(0, 2) + 0.4 * smooth_noise(rng, height, width, 6)
            edge += 0.12 * smooth_noise(rng, height, width, 20) + rng.uniform(0, 0.3) * outlines
            beyond = (edge - float(np.quantile(edge[::4, ::4], rng.uniform(0.2, 0.85)))) * 40 ** rng.uniform(0.2, 1)
            optical += _OPEN * np.square(beyond.clip(0, 1))
        daylight = 0.03 * rng.random() ** 2 if lamp and rng.random() < 0.5 else 1
        distance = optical / float(np.mean(np.sort(water.attenuation)[:2]))
        return cls(distance, water, Camera.random(rng), lamp, daylight, rng.uniform(0, 0.9))

    @property
    def openness(self) -> Floats:
        """H x W: 0 on what can be seen, rising to 1 where almost nothing gets through."""
        optical = self.distance * float(np.mean(np.sort(self.water.attenuation)[:2]))
        share = ((optical - 0.5) / 3.2).clip(0, 1)
        return share * share * (3 - 2 * share)

    def photograph(self, clear: Floats) -> Floats:
        """What the camera records."""
        light, glow = self._lighting()
        return self.camera.develop(self.water.carry(self.camera.sensed(clear) * light, self.distance, glow))

    def ideal(self, clear: Floats, photograph: Floats) -> Floats:
        """The clear scene, fading into clear water. Falloff and underexposure partly stay, and night stays dark."""
        openness = self.openness[..., None]
        if self.lamp:
            light = self._lighting()[0] @ LUMA
            light /= np.quantile(light[::4, ::4], 0.85) + np.float32(1e-6)
            clear = clear * (np.minimum(light, 1.1) ** (0.6 / GAMMA))[..., None]
        dimness = min(1.0, self.camera.grey / 0.1) ** 0.2
        clear = clear * float(dimness)
        if not openness.any():
            return clear.clip(0, 1)
        hue = clear_hue((photograph * openness).sum((0, 1)) / openness.sum())
        brightening = max(1.0, 0.12 / self.camera.grey) ** 0.2 if self.daylight > 0.5 else 0.7
        brightness = (photograph @ LUMA - float(self.camera.flare)) * float(0.92 * brightening)
        water = np.moveaxis(np.multiply.outer(hue, np.minimum(brightness, 1.05 / hue.max())), 0, -1)
        # Very bright water pales, rather than clip.
        water += np.maximum(brightness - 1.05 / hue.max(), 0)[..., None]
        return (clear + openness * (water - clear)).clip(0, 1)

    def _lighting(self) -> tuple[Floats, Floats]:
        """The light on each part of the scene, and the brightness of the water in front of it."""
        height, width = self.distance.shape
        light = self.water.daylight * float(self.daylight)
        glow = float(self.daylight) * np.exp(-float(self.sunward) * _coordinates(height, width)[0])
        if self.lamp is None:
            return light, glow
        beam = self.lamp.beam(height, width)
        nearest = np.quantile(self.distance[::4, ::4], 0.1) + np.float32(0.3)
        falloff = np.square(nearest / np.maximum(self.distance + 0.3, nearest))
        crossed = self.water.transmission(self.distance) * np.array(self.lamp.colour, np.float32)
        lamplight = crossed / crossed[..., 1].max().clip(1e-6) * (beam * falloff)[..., None]
        return lamplight + light, glow + float(self.lamp.backscatter) * beam
