import numpy as np
import pytest

from unmurk.planes import Coding, Planes


@pytest.fixture(scope="session")
def water():
    """Makes smooth blue water, as floats in 8-bit levels."""

    def make(height=160, width=200):
        down, across = np.mgrid[:height, :width] / max(height, width)
        return (np.sin(3 * across) + down)[..., None] * [6, 25, 20] + [25, 90, 120]

    return make


@pytest.fixture(scope="session")
def as_planes():
    """Makes 4:2:0 planes, with three spare columns, from RGB in 8-bit levels."""

    def make(levels, bits=8, interlaced=False, hdr=None):
        luma = levels @ [0.21, 0.72, 0.07]
        parts = luma, 128 + (levels[..., 2] - luma)[::2, ::2] / 1.86, 128 + (levels[..., 0] - luma)[::2, ::2] / 1.57
        arrays = [np.pad(np.rint(part * 2 ** (bits - 8)), ((0, 0), (0, 3)), constant_values=7) for part in parts]
        arrays = [np.ascontiguousarray(array.clip(0, 2**bits - 1), "u1" if bits == 8 else "u2") for array in arrays]
        return Planes(*arrays, levels.shape[1], parts[1].shape[1], Coding(bits=bits, hdr=hdr), interlaced)

    return make
