"""Fits the network that tells specks from the scene: `python -m unmurk.training.particles PHOTO...`."""

import sys
from functools import partial
from pathlib import Path

import numpy as np

from unmurk.clean import particles
from unmurk.clean.rings import HEIGHT, RADIUS
from unmurk.image import Floats, Image, from_float, to_float
from unmurk.media.photo import read_photo
from unmurk.training.specks import with_lookalikes, with_specks

_HIDDEN, _STEPS, _BATCH = 48, 4000, 1024
_CAUTION = 1.5
"""How much worse it is to harm the scene than to leave as much of a speck."""


def examples(picture: Floats, rng: np.random.Generator) -> Floats:
    """For each peak in a snowy copy: its features, then the worth of painting it out, which may be negative."""
    truth = with_lookalikes(picture, rng) + rng.choice([0, 0, 0.005, 0.015]) * rng.standard_normal(picture.shape)
    snowy, clear = from_float(with_specks(truth, rng), np.uint8), from_float(truth, np.uint8)
    peaks = particles.find_peaks(particles.brightness_of(snowy), lambda found: found, 1)
    rows, columns = (peaks[:, axis].round().astype(int).clip(0, snowy.shape[axis] - 1) for axis in (0, 1))
    # Slight peaks that lie on no speck are many, so a few stand for the rest.
    chances = np.where(
        (snowy != clear).any(axis=2)[rows, columns], 1, (peaks[:, RADIUS] * peaks[:, HEIGHT] / 1000).clip(0, 1)
    )
    chosen = rng.random(len(peaks)) < chances
    peaks = peaks[chosen]
    saved = np.array([_saved(snowy, clear, speck) for speck in particles.as_specks(peaks, np.ones_like(peaks[:, 0]))])
    # Between counting errors and counting peaks, so that faint specks have a say.
    saved = np.sign(saved) * np.abs(saved) ** 0.8 / chances[chosen]
    return np.column_stack([particles.features(peaks, partial(particles.colours_of, snowy)), saved]).astype(np.float32)


def _saved(snowy: Image, clear: Image, speck: Floats) -> float:
    reach = speck[2] + speck[4] + 2
    (top, left), (bottom, right) = (speck[:2] - reach).astype(int).clip(0), (speck[:2] + reach).astype(int)
    part, truth = snowy[top:bottom, left:right].copy(), clear[top:bottom, left:right].astype(np.float32)
    before = np.square(part - truth).sum()
    particles.paint_out(part, speck[None] - np.array([top, left, 0, 0, 0, 0], np.float32))
    return float(before - np.square(part - truth).sum())


def fit(table: Floats) -> list[Floats]:
    import torch

    torch.manual_seed(0)
    inputs, saved = torch.from_numpy(table[:, :-1]), torch.from_numpy(table[:, -1])
    weights = saved.abs() * torch.where(saved > 0, 1, _CAUTION)
    network = torch.nn.Sequential(
        torch.nn.Linear(inputs.shape[1], _HIDDEN), torch.nn.ReLU(), torch.nn.Linear(_HIDDEN, 1)
    )
    optimiser = torch.optim.AdamW(network.parameters(), 0.02, weight_decay=0.02)
    for step, batch in enumerate(torch.multinomial(weights, _STEPS * _BATCH, replacement=True).view(_STEPS, -1)):
        optimiser.param_groups[0]["lr"] = 0.02 * (1 - step / _STEPS)
        optimiser.zero_grad()
        loss = torch.nn.functional.binary_cross_entropy_with_logits(
            network(inputs[batch])[:, 0], (saved[batch] > 0).float()
        )
        torch.autograd.backward(loss)
        optimiser.step()
    return [part.detach().numpy() for part in network.parameters()]


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    tables = [examples(to_float(read_photo(Path(name)).pixels), generator) for name in sys.argv[1:]]
    np.savez(particles.WEIGHTS, *fit(np.vstack(tables)))
