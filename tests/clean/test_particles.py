import numpy as np
import pytest

import unmurk
from unmurk.clean.particles import Particles
from unmurk.image import from_float
from unmurk.training.particles import examples


def blob(shape, y, x, radius, blur=1.5, stretch=1):
    down, across = np.ogrid[: shape[0], : shape[1]]
    return (0.5 + (radius - np.hypot(down - y, (across - x) / stretch)) / blur).clip(0, 1)[..., None]


def snowy(levels):
    specks = [
        (20, 30, 1.2, 1, 1),
        (60, 150, 2, 3, 1.6),
        (110, 40, 4, 1.5, 1),
        (120, 130, 7, 5, 1),
        (30, 100, 2.5, 2, 1),
    ]
    return levels + sum(0.5 * blob(levels.shape, *speck) for speck in specks) * (245 - levels)


def cleaned(levels, amount=1, dtype=np.uint8):
    result = unmurk.enhance(from_float(levels / 255, dtype), "none", particles=amount)
    return result * (255 / from_float(np.ones(1), dtype))


def energy(difference):
    return np.square(difference).sum()


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_specks_go_and_the_rest_stays(water, dtype):
    result = cleaned(snowy(water()), dtype=dtype)
    assert energy(result - water()) < 0.05 * energy(snowy(water()) - water())
    assert np.array_equal(result[140:], cleaned(snowy(water()), 0, dtype)[140:])


def test_the_control_is_gradual(water):
    left = [np.sqrt(energy(cleaned(snowy(water()), amount) - water())) for amount in np.linspace(0, 1, 11)]
    assert (np.diff(left) < 0.01 * left[0]).all()
    assert -np.diff(left).min() < 0.35 * left[0]


def spotted_fish(levels):
    body = blob(levels.shape, 80, 100, 30, stretch=2)
    spots = sum(blob(levels.shape, y + x % 3, x + y % 4, 2) for y in range(50, 115, 9) for x in range(40, 165, 10))
    return levels + body * ([50, 45, 40] + 170 * spots - levels)


def sand(levels):
    return levels + np.random.default_rng(0).normal(0, 14, (*levels.shape[:2], 1))


def bubbles(levels):
    for y, x, radius in (40, 50, 5), (100, 120, 9), (70, 160, 6):
        outer, inner = (blob(levels.shape, y, x, each) for each in (radius, radius - 2))
        levels = levels + (outer - inner) * 110 - inner * 15 + 100 * blob(levels.shape, y - radius / 3, x, 1.2)
    return levels


def small_fish(levels):
    for y, x, radius in (40, 50, 2.5), (100, 120, 4), (70, 160, 3):
        levels = levels + blob(levels.shape, y, x, radius, 1, 3.2) * ([210, 215, 190] - levels)
    return levels


@pytest.mark.parametrize("add", [spotted_fish, sand, bubbles, small_fish])
def test_what_belongs_to_the_scene_stays(water, add):
    picture = add(water())
    assert energy(cleaned(picture) - cleaned(picture, 0)) < 0.03 * energy(picture - water())


@pytest.mark.parametrize("bits", [8, 10])
def test_specks_go_from_every_plane(water, as_planes, bits):
    planes, before, truth = (as_planes(levels, bits) for levels in (snowy(water()), snowy(water()), water()))
    Particles().from_planes(planes, None, 1, 1)
    for result, snow, clear in zip(planes.arrays, before.arrays, truth.arrays, strict=True):
        assert energy(result - clear.astype(float)) < 0.2 * energy(snow - clear.astype(float))


def test_the_frame_before_tells_a_shell_on_the_seabed_from_a_speck(scene):
    seabed = scene(170, 210) + np.random.default_rng(0).normal(0, 5, (170, 210, 1))
    shell, speck = (0.4 * blob(seabed.shape, y, x, 2.5) * (245 - seabed) for y, x in ((50, 60), (110, 140)))
    before, now = (
        from_float(part / 255, np.uint8) for part in ((seabed + shell)[5:, 3:-3], (seabed + shell + speck)[:-5, 6:])
    )
    clip = Particles()
    clip.from_image(before, None, 0.6, 1)
    removed = now.astype(float) - clip.from_image(now, None, 0.6, 1)
    assert energy(removed[40:60, 44:64]) < 0.1 * energy(shell)
    assert energy(removed[100:120, 124:144]) > 0.7 * energy(speck)
    assert energy((now.astype(float) - Particles().from_image(now, None, 0.6, 1))[40:60, 44:64]) > 0.3 * energy(shell)


def test_training_examples_hold_both_specks_and_lookalikes(water):
    saved = np.concatenate([examples(water() / 255, np.random.default_rng(seed))[:, -1] for seed in range(2)])
    assert saved.min() < -1000
    assert saved.max() > 1000
