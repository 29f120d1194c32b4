"""Blurs, pyramids and resizing, as OpenCV defines them, which is what the papers and stored packets assume.

Along one axis each is a banded matrix, applied a block at a time. Planes are float32, with rows and columns last.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from unmurk.image import Floats, Image

_Taps: TypeAlias = tuple[Image, Image]
"""For each output, the positions that it reads and their weights."""
_Blocks: TypeAlias = list[tuple[slice, slice, Floats]]
"""Runs of outputs, each with the run of inputs that it reads and the matrix between them."""

_BLOCK = 16
BINOMIAL = (1 / 16, 4 / 16, 6 / 16, 4 / 16, 1 / 16)


def gaussian(count: int, sigma: float) -> tuple[float, ...]:
    weights = np.exp(-0.5 * np.square((np.arange(count) - count // 2) / sigma))
    return tuple((weights / weights.sum()).tolist())


def box(count: int) -> tuple[float, ...]:
    return (1 / count,) * count


def blurred(planes: Floats, window: tuple[float, ...], repeat_edge: bool = False) -> Floats:
    """Filtered along both axes. Past the edge the picture is mirrored: about its last pixel, or else including it."""
    height, width = planes.shape[-2:]
    down, across = (_blocks(_window, side, window, repeat_edge, 1) for side in (height, width))
    return _across(_down(planes, down), across)


def halved(planes: Floats) -> Floats:
    """The next level of a Gaussian pyramid."""
    down, across = (_blocks(_window, side, BINOMIAL, False, 2) for side in planes.shape[-2:])
    return _across(_down(planes, down), across)


def doubled(planes: Floats, size: Sequence[int]) -> Floats:
    """Back up to the height and width from which a level was `halved`."""
    down, across = (_blocks(_doubling, side) for side in size)
    return _down(_across(planes, across), down)


def resample(picture: Image, height: int, width: int) -> Image:
    """H x W x C of any dtype: by area along an axis that shrinks, bicubic along one that grows."""
    result = picture
    # Columns are the slower axis, so they are done while there are fewest rows.
    if height < len(result):
        result = _interleaved_down(result, _blocks(_area, len(result), height), np.float32)
    if width != result.shape[1]:
        taps = _area if width < result.shape[1] else _cubic
        planes = np.ascontiguousarray(result.transpose(2, 0, 1), np.float32)
        result = np.stack(list(_across(planes, _blocks(taps, result.shape[1], width))), axis=2)
    if height > len(result):
        return _interleaved_down(result, _blocks(_cubic, len(result), height), picture.dtype)
    return picture.copy() if result is picture else _rounded(result, picture.dtype).astype(picture.dtype, copy=False)


def _down(planes: Floats, blocks: _Blocks) -> Floats:
    result = np.empty((*planes.shape[:-2], blocks[-1][0].stop, planes.shape[-1]), np.float32)
    for outputs, inputs, matrix in blocks:
        np.matmul(matrix, planes[..., inputs, :], out=result[..., outputs, :])
    return result


def _across(planes: Floats, blocks: _Blocks) -> Floats:
    result = np.empty((*planes.shape[:-1], blocks[-1][0].stop), np.float32)
    for outputs, inputs, matrix in blocks:
        np.matmul(planes[..., inputs], matrix.T, out=result[..., outputs])
    return result


def _interleaved_down(picture: Image, blocks: _Blocks, dtype: Any) -> Image:
    """As `_down`, without ever holding a large picture as floats."""
    rows = picture.reshape(len(picture), -1)
    result = np.empty((blocks[-1][0].stop, rows.shape[1]), dtype)
    for outputs, inputs, matrix in blocks:
        result[outputs] = _rounded(matrix @ rows[inputs].astype(np.float32, copy=False), dtype)
    return result.reshape(-1, *picture.shape[1:])


def _rounded(values: Floats, dtype: Any) -> Floats:
    if np.issubdtype(dtype, np.integer):
        np.rint(values, out=values).clip(0, np.iinfo(dtype).max, out=values)
    return values


@lru_cache(maxsize=64)
def _blocks(taps: Callable[..., _Taps], *arguments: Any) -> _Blocks:
    positions, weights = np.broadcast_arrays(*taps(*arguments))
    blocks = []
    for start in range(0, len(positions), _BLOCK):
        outputs = slice(start, min(start + _BLOCK, len(positions)))
        read = positions[outputs]
        matrix = np.zeros((len(read), np.ptp(read) + 1))
        np.add.at(matrix, (np.arange(len(read))[:, None], read - read.min()), weights[outputs])
        blocks.append((outputs, slice(read.min(), read.max() + 1), np.asfortranarray(matrix, np.float32)))
    return blocks


def _window(length: int, window: tuple[float, ...], repeat_edge: bool, step: int) -> _Taps:
    mirrored = np.pad(np.arange(length), len(window) // 2, "symmetric" if repeat_edge else "reflect")
    return mirrored[np.arange(0, length, step)[:, None] + np.arange(len(window))], np.array(window)


def _doubling(length: int) -> _Taps:
    outputs = np.arange(length)
    positions = np.minimum(np.abs(outputs[:, None] // 2 + [-1, 0, 1]), (length - 1) // 2)
    return positions, np.array([[1, 6, 1], [0, 4, 4]])[outputs % 2] / 8


def _area(length: int, count: int) -> _Taps:
    span = length / count
    starts = np.arange(count)[:, None] * span
    positions = starts.astype(int) + np.arange(int(span) + 2)
    covered = np.minimum(positions + 1, starts + span) - np.maximum(positions, starts)
    return np.minimum(positions, length - 1), covered.clip(0) / span


def _cubic(length: int, count: int) -> _Taps:
    """Keys's kernel with a = -0.75."""
    centres = (np.arange(count)[:, None] + 0.5) * length / count - 0.5
    positions = np.floor(centres).astype(int) + np.arange(-1, 3)
    gap = np.abs(positions - centres)
    weights = np.where(gap <= 1, (1.25 * gap - 2.25) * gap**2 + 1, -0.75 * (gap - 1) * (gap - 2) ** 2)
    return positions.clip(0, length - 1), weights
