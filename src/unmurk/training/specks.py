"""Simulated backscatter, and things that look like it but belong to the scene. Pictures are floats in 0..1."""

import numpy as np
from numpy.random import Generator

from unmurk.image import Image


def _between(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _patch(picture: Image, centre: Image, reach: float, angle: float) -> tuple[Image, Image, Image]:
    """A view of the pixels near `centre`, and their places along and across a line through it."""
    (top, left), (bottom, right) = (centre - reach).astype(int).clip(0), (centre + reach + 2).astype(int).clip(0)
    part = picture[top:bottom, left:right]
    down, across = np.ogrid[: part.shape[0], : part.shape[1]]
    places = (across + left - centre[1] + 1j * (down + top - centre[0])) * np.exp(1j * angle)
    return part, places.real[..., None], places.imag[..., None]


def _disc(distance: Image, radius: float, blur: float = 1) -> Image:
    return (0.5 + (radius - distance) / blur).clip(0, 1)


def with_specks(picture: Image, rng: Generator) -> Image:
    """Points, flakes, short streaks, and the soft blobs, discs and hexagons of specks that are out of focus."""
    snowy, height, width = picture.copy(), *picture.shape[:2]
    largest, brightest, is_added = _between(rng, 2.5, 12), rng.uniform(0.35, 1), rng.random() < 0.4
    tint = 1 - rng.choice([0.05, 0.15, 0.4]) * rng.random(3) * (1, 0.3, 0.7)
    for _ in range(int(height * width * _between(rng, 1.5e-4, 1.2e-3) * min(1, 5 / largest)) + 1):
        radius, kind = _between(rng, 0.8, largest), rng.random()
        stretch = rng.uniform(1, 1.3) if rng.random() < 0.6 else rng.uniform(1.3, 3 if radius < 3.5 else 2)
        part, along, across = _patch(
            snowy, rng.random(2) * (height, width), 2.2 * radius * stretch, rng.uniform(0, np.pi)
        )
        distance, turn = np.hypot(along / stretch, across), np.arctan2(across, along)
        if kind < 0.4:
            shape = np.exp(-np.square(distance / radius))
        elif kind < 0.8:
            shape = _disc(distance * (1 + rng.choice([0, 0.05]) * np.cos(6 * turn)), radius, rng.uniform(1, 1 + radius))
            shape *= 1 - rng.choice([0, 0, 0.25]) * (1 - np.square(distance / radius)).clip(0)
        else:
            lobes = 1 + 0.25 * np.cos(rng.integers(2, 5) * turn + rng.uniform(0, 6))
            shape = _disc(distance * lobes, radius, rng.uniform(1, 3))
        opacity = brightest * rng.uniform(0.2, 1) * min(1, 2.5 / radius) ** rng.uniform(0, 0.8)
        part += opacity * shape * (0.65 * tint if is_added else (tint - part).clip(0))
    return snowy


def with_lookalikes(picture: Image, rng: Generator) -> Image:
    """A spotted fish, some bubbles and some small fish."""
    scene, size = picture.copy(), np.array(picture.shape[:2])
    centre, length, spot = rng.random(2) * size, _between(rng, 20, 70), _between(rng, 1.2, 3.5)
    part, along, across = _patch(scene, centre, length, rng.uniform(0, np.pi))
    body, pitch = _disc(np.hypot(along, 2 * across), length), spot * rng.uniform(3.2, 6)
    along, across = along + spot * np.sin(across / pitch * 2.1), across + spot * np.sin(along / pitch * 1.7)
    spots = _disc(np.hypot(along % pitch - pitch / 2, across % pitch - pitch / 2), spot, rng.uniform(1, 2))
    skin = rng.uniform(0.1, 0.7) * (part.mean(axis=(0, 1)) + 0.4 * rng.random(3))
    part += body * (skin + spots * rng.uniform(0.3, 1) * (1 - 0.2 * rng.random(3) - skin) - part)
    for _ in range(4):
        radius = _between(rng, 3, 12)
        part, along, across = _patch(scene, rng.random(2) * size, radius + 3, rng.uniform(0, np.pi))
        distance = np.hypot(along, across)
        part *= 1 - rng.uniform(0, 0.4) * _disc(distance, radius + rng.uniform(0, 1.5))
        glint = rng.random() * _disc(np.hypot(along - radius / 2.5, across), radius / 4)
        part += rng.uniform(0.3, 0.9) * np.maximum(_disc(abs(distance - radius), 0.5 + radius / 12), glint) * (1 - part)
    for _ in range(4):
        length, slim = _between(rng, 5, 16), rng.uniform(2.4, 4)
        part, along, across = _patch(scene, rng.random(2) * size, 1.5 * length, rng.uniform(0, 2 * np.pi))
        tail = _disc(abs(across) - (along - 0.8 * length) / 2, 0) * (along < 1.4 * length)
        body = np.maximum(_disc(np.hypot(along / slim, across), length / slim), tail * (along > 0.8 * length))
        colour = rng.uniform(0.6, 1) * (1 - rng.choice([0.1, 0.8]) * rng.random(3))
        part += body * (colour * (1 - rng.uniform(0, 0.3) * (1 + across * slim / length)) - part)
    return scene
