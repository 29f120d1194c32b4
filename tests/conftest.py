import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real pictures and clips."""
    if not os.environ.get("UNMURK_DATA"):
        pytest.skip("needs real data: set UNMURK_DATA")
    return Path(os.environ["UNMURK_DATA"])


@pytest.fixture(scope="session")
def scene():
    """Makes a seeded, murky uint8 picture with coarse shapes and fine grain."""

    def make(height=120, width=160, seed=0):
        import cv2

        rng = np.random.default_rng(seed)
        layers = [rng.random((side, side, 1)) + 0.3 * rng.random((side, side, 3)) for side in (4, 12, 40)]
        clear = sum(cv2.resize(layer, (width, height), interpolation=cv2.INTER_CUBIC) for layer in layers) / 3.9
        return (255 * (clear * [0.3, 0.6, 0.55] + [0.02, 0.2, 0.28])).clip(0, 255).astype(np.uint8)

    return make


@pytest.fixture(scope="session")
def pattern():
    """A fixed uint8 picture, for comparing with figures from other implementations."""
    y, x = np.mgrid[:64, :64]
    return np.dstack([(3 * x + y) % 64 + 10, (x * y) % 97 + 80, (5 * y + 2 * x) % 128 + 70]).astype(np.uint8)
