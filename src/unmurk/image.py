"""The array contract: H x W x 3 RGB, as uint8, uint16, or float32 in 0..1."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from unmurk.errors import UsageError

Image: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float32]
Mask: TypeAlias = NDArray[np.bool_]

LUMA = np.array([0.299, 0.587, 0.114], np.float32)

_PEAKS: dict[np.dtype[Any], float] = {np.dtype(np.uint8): 255.0, np.dtype(np.uint16): 65535.0, np.dtype("f4"): 1.0}
# Resampling a float picture rings a little past its range; a 0..255 or -1..1 picture goes far past it.
_OVERSHOOT = 0.3

# For each EXIF orientation: whether showing the picture swaps its axes, then the step of its rows and columns.
_TURNS = {
    1: (False, 1, 1),
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


def check_image(image: Image) -> None:
    """Raise `UsageError` unless `image` keeps the contract."""
    if not isinstance(image, np.ndarray):
        raise UsageError(f"expected a NumPy array of shape H x W x 3, got {type(image).__name__}")
    if image.ndim != 3 or image.shape[2] != 3 or image.size == 0:
        raise UsageError(f"expected an RGB array of shape H x W x 3, at least 1 x 1, got shape {image.shape}")
    if image.dtype not in _PEAKS:
        raise UsageError(f"expected dtype uint8, uint16 or float32, got {image.dtype}")
    if image.dtype == np.float32:
        low, high = float(image.min()), float(image.max())
        if not (np.isfinite(low) and np.isfinite(high)):
            raise UsageError("a float32 picture must be finite, but this one holds NaN or infinity")
        if low < -_OVERSHOOT or high > 1 + _OVERSHOOT:
            raise UsageError(f"a float32 picture must lie in 0..1, but this one spans {low:g}..{high:g}")


def peak(dtype: DTypeLike) -> float:
    """The value of white."""
    return _PEAKS[np.dtype(dtype)]


def to_float(image: Image) -> Floats:
    """A float32 copy in 0..1."""
    return np.divide(image, peak(image.dtype), dtype=np.float32)


def from_float(values: Floats, dtype: DTypeLike) -> Image:
    """Clip to 0..1 and round to `dtype`."""
    scaled = np.clip(values, 0, 1) * np.float32(peak(dtype))
    return (scaled if np.dtype(dtype) == np.float32 else np.rint(scaled)).astype(dtype)


def size_within(height: int, width: int, long_side: int) -> tuple[int, int]:
    """The (height, width) of a picture reduced, if need be, until neither side exceeds `long_side`."""
    scale = min(1.0, long_side / max(height, width))
    return max(1, round(height * scale)), max(1, round(width * scale))


def nearest_indices(old: int, new: int) -> NDArray[np.intp]:
    """For each of `new` places along an axis, the one of `old` that its centre falls in."""
    return (2 * np.arange(new) + 1) * old // (2 * new)


def stretched(plane: Image, height: int, width: int) -> Image:
    """A mask or the like at another size, with no new values."""
    if plane.shape == (height, width):
        return plane
    return plane[nearest_indices(len(plane), height)][:, nearest_indices(plane.shape[1], width)]


def upright(stored: Image, orientation: int) -> Image:
    """A view of stored pixels the way up that an EXIF `orientation` (1 to 8) shows them."""
    swap, rows, columns = _TURNS[orientation]
    return (stored.swapaxes(0, 1) if swap else stored)[::rows, ::columns]


def as_stored(shown: Image, orientation: int) -> Image:
    """The inverse of `upright`."""
    swap, rows, columns = _TURNS[orientation]
    flipped = shown[::rows, ::columns]
    return flipped.swapaxes(0, 1) if swap else flipped
