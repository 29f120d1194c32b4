"""Ways to make more of few pictures. Pictures are H x W x 3 floats in 0..1, unless a function says otherwise."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from unmurk.image import LUMA, Floats, Image, from_float, to_float
from unmurk.water.camera import mixed
from unmurk.water.dive import smooth_noise

_SAND = np.array([1.08, 1.0, 0.84])
_RED = (0.9, 0.1, 0.1)
_YELLOW = np.array([1.25, 1.0, 0.3])


def recolouring(rng: np.random.Generator, picture: Floats, amount: float) -> Callable[[Floats], Floats]:
    """Another exposure, white balance and haze for an underwater `picture`, to apply to any of its pixels."""
    # More often darker, since brightening would clip.
    matrix = np.diag(np.exp(amount * (rng.normal(0, 0.7, 3) + 0.7 - rng.exponential(1.5))))
    bias = np.zeros(3)
    mean = picture[::8, ::8].mean((0, 1))
    if rng.random() < 4 * amount:
        haze = rng.uniform(0, 0.45)
        matrix, bias = matrix * (1 - haze), haze * matrix @ mean
    kind = rng.random()
    if kind < amount:  # Deeper: the camera's matrix takes green and blue from the little red that is left.
        matrix[0] = matrix[0, 0] * np.array([rng.uniform(0.4, 1), -rng.uniform(0, 0.25), -rng.uniform(0, 0.15)])
        bias[0] = 0
    elif kind < 1.6 * amount:
        gains = (_YELLOW * rng.uniform([0.55, 1, 0.5], [0.85, 1, 2]) * mean[1] / (mean + 0.02)).clip(0.1, 1.6)
        matrix, bias = gains[:, None] * matrix, gains * bias
    return lambda pixels: (mixed(matrix, pixels) + bias.astype(np.float32)).clip(0, 1)


def through_red_filter(rng: np.random.Generator, picture: Floats) -> Callable[[Floats], Floats]:
    """As `recolouring`, for a red filter or an underwater mode that is too strong for the water."""
    mean = picture[::8, ::8].mean((0, 1)) + 0.02
    gains = ((mean[1] / mean) ** rng.uniform(0.5, 1)).clip(0.5, 2) * np.array([1.45, 1, 1.08]) ** rng.uniform(0.4, 1.2)
    gains = (gains / gains.max() * rng.uniform(0.8, 1.2)).astype(np.float32)
    return lambda pixels: (pixels * gains).clip(0, 1)


def staged(rng: np.random.Generator, picture: Floats, *, plain: bool) -> Floats:
    """A clear picture as a scene for simulated water: well exposed, nearly neutral, and bare sand or mud if `plain`."""
    sampled = picture[::4, ::4].reshape(-1, 3)
    mean = sampled.mean(0) + 0.02
    # Nobody could tell a scene's own overall colour from a cast, so little of it is left to be guessed.
    matrix = np.diag((_SAND**0.7 * (mean @ LUMA) / mean) ** rng.uniform(0.4, 0.9))
    if plain:
        matrix += rng.uniform(0.6, 1) * (np.outer(_SAND ** rng.uniform(0.2, 1.6), LUMA) - matrix)
    sampled = sampled @ matrix.T
    black, white = np.quantile(sampled @ LUMA, 0.004) - 0.02, np.quantile(sampled.max(1), 0.992)
    span = max(white - black, 0.4) / 0.97
    scene = ((mixed(matrix, picture) - float(black)) / float(span)).clip(1e-4, 1)
    brightness = float(np.clip(((sampled @ LUMA).mean() - black) / span, 0.1, 0.9))
    scene **= float(np.clip(np.log(0.48) / np.log(brightness), 0.5, 2) ** 0.7)
    if plain:
        scene += rng.uniform(0, 0.85) * ((0.55 * _SAND).astype(np.float32) - scene)
    if rng.random() < 0.35:
        for _ in range(rng.integers(1, 9)):
            colours = _RED, (0.95, 0.45, 0.1), (0.95, 0.85, 0.15), (0.95, 0.95, 0.95), rng.random(3)
            _add_thing(rng, scene, colours[rng.integers(len(colours))])
    return scene


def hold_up_panel(rng: np.random.Generator, scene: Floats, distance: Floats) -> None:
    """Draw a slate, a grey card or a card of coloured squares close to the camera: flat as it is, it is not water."""
    rows, columns = rng.integers(2, 7, 2) if rng.random() < 0.35 else (1, 1)
    colours = rng.uniform(0.15, 0.95, (rows, columns, 1)) + rng.normal(0, 0.2 if rows > 1 else 0.01, (rows, columns, 3))
    cell = rng.integers(len(scene) // 6, 3 * len(scene) // 5, 2) // (rows, columns)
    panel = colours.clip(0.05, 0.95).repeat(cell[0], 0).repeat(cell[1], 1)
    place = _somewhere(rng, scene, panel.shape[:2])
    scene[place], distance[place] = panel, np.quantile(distance[::4, ::4], 0.1)


def with_slate(rng: np.random.Generator, picture: Image) -> tuple[Image, Image]:
    """A copy of a real uint8 picture with a flat slate in the light of what it hides, and the slate's mask."""
    place = _somewhere(rng, picture, rng.integers(len(picture) // 6, 3 * len(picture) // 5, 2))
    picture, mask = picture.copy(), np.zeros(picture.shape[:2], np.uint8)
    picture[place] = (picture[place].mean((0, 1)) * rng.uniform(0.8, 1.7) + rng.uniform(0, 25)).clip(0, 255)
    mask[place] = 255
    return picture, mask


def with_red_thing(rng: np.random.Generator, picture: Image) -> Image:
    """A copy of a uint8 picture, with something red or orange close to the lamp."""
    scene = to_float(picture)
    _add_thing(rng, scene, np.add(_RED, rng.random() * np.array([-0.1, 0.35, 0.2])))
    return from_float(scene, picture.dtype)


def _somewhere(rng: np.random.Generator, picture: Image, size: ArrayLike) -> tuple[slice, slice]:
    top, left = corner = rng.integers(np.subtract(picture.shape[:2], size))
    bottom, right = corner + np.asarray(size)
    return np.s_[top:bottom, left:right]


def _add_thing(rng: np.random.Generator, scene: Floats, colour: ArrayLike) -> None:
    """A small thing of one colour, like a sea star, a laser's dot or a diver's gear."""
    height, width = rng.integers(4, len(scene) // 5, 2)
    patch, inside = scene[_somewhere(rng, scene, (height, width))], smooth_noise(rng, height, width, 3) > -0.5
    patch[inside] = rng.uniform(0.8, 1, 3) * np.asarray(colour) * (0.75 + 0.25 * patch[inside][:, 1:2])
