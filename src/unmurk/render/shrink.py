"""Small copies of a picture by exact area averaging, which makes them the same at any resolution."""

import numpy as np

from unmurk.image import LUMA, Floats, Image, peak, to_float
from unmurk.render.compiled import compiled
from unmurk.threads import over_bands

THUMBNAIL_SIDE = 128


def as_rows(image: Image) -> Image:
    """An H x 3W view, or copy if need be."""
    return np.ascontiguousarray(image).reshape(image.shape[0], -1)


def shrink(image: Image, height: int, width: int, threads: int | None = None) -> Floats:
    """A `height` x `width` x 3 float32 copy in 0..1."""
    if image.shape[:2] == (height, width):
        return np.ascontiguousarray(to_float(image))
    # A turned or mirrored view is read in memory order, and the small result turned instead.
    if image.strides[0] < 0:
        return shrink(image[::-1], height, width, threads)[::-1]
    if image.strides[1] < 0:
        return shrink(image[:, ::-1], height, width, threads)[:, ::-1]
    if image.strides[0] < image.strides[1]:
        return shrink(image.swapaxes(0, 1), width, height, threads).swapaxes(0, 1)
    small = np.empty((height, width, 3), np.float32)
    rows, scale = as_rows(image), 1 / peak(image.dtype)

    def band(top: int, bottom: int) -> None:
        _average(top, bottom, rows, small, scale, np.empty(rows.shape[1], np.float32))

    over_bands(band, height, image.size // 3, threads)
    return small


def shrink_plane(plane: Image, used: int, height: int, width: int) -> Floats:
    """A `height` x `width` copy of the first `used` columns of one plane, on the plane's own scale."""
    small = np.empty((height, width), np.float32)
    _average_plane(np.ascontiguousarray(plane), used, small, np.empty(used, np.float32))
    return small


def thumbnail(image: Image, threads: int | None = None) -> Floats:
    """The square copy that fast methods analyse, and that local contrast is measured against."""
    return shrink(image, THUMBNAIL_SIDE, THUMBNAIL_SIDE, threads)


def surround(small: Floats) -> Floats:
    """The blurred luma of a thumbnail: what a pixel's luma is compared with to find detail."""
    luma = np.pad(small @ LUMA, 1, mode="edge")
    luma = luma[:-2] + 2 * luma[1:-1] + luma[2:]
    return np.ascontiguousarray(luma[:, :-2] + 2 * luma[:, 1:-1] + luma[:, 2:]) / np.float32(16)


@compiled
def _average(top: int, bottom: int, rows: Image, small: Floats, scale: float, sums: Floats) -> None:
    height, width = rows.shape[0], rows.shape[1] // 3
    tall, wide = height / small.shape[0], width / small.shape[1]
    for cell_y in range(top, bottom):
        start, stop = cell_y * tall, (cell_y + 1) * tall
        for i in range(3 * width):
            sums[i] = 0
        for y in range(int(start), min(int(stop) + 1, height)):
            share = np.float32((min(stop, y + 1.0) - max(start, float(y))) * scale / (tall * wide))
            row = rows[y]
            for i in range(3 * width):
                sums[i] += share * np.float32(row[i])
        for cell_x in range(small.shape[1]):
            start, stop = cell_x * wide, (cell_x + 1) * wide
            first, last = int(start), min(int(stop), width - 1)
            red = green = blue = np.float32(0)
            covered = sums[3 * first : 3 * last + 3]
            for x in range(last + 1 - first):
                red += covered[3 * x]
                green += covered[3 * x + 1]
                blue += covered[3 * x + 2]
            # The first and last columns lie partly outside the cell.
            before, after = np.float32(start - first), np.float32(last + 1 - stop)
            small[cell_y, cell_x, 0] = red - before * covered[0] - after * covered[-3]
            small[cell_y, cell_x, 1] = green - before * covered[1] - after * covered[-2]
            small[cell_y, cell_x, 2] = blue - before * covered[2] - after * covered[-1]


@compiled
def _average_plane(plane: Image, width: int, small: Floats, sums: Floats) -> None:
    tall, wide = len(plane) / small.shape[0], width / small.shape[1]
    for cell_y in range(small.shape[0]):
        top, bottom = cell_y * tall, (cell_y + 1) * tall
        for x in range(width):
            sums[x] = 0
        for y in range(int(top), min(int(bottom) + 1, len(plane))):
            row, share = plane[y], np.float32((min(bottom, y + 1.0) - max(top, float(y))) / (tall * wide))
            for x in range(width):
                sums[x] += share * np.float32(row[x])
        for cell_x in range(small.shape[1]):
            left, right = cell_x * wide, (cell_x + 1) * wide
            first, last = np.uint64(left), np.uint64(min(right, width - 1.0))
            total = np.float32(first - left) * sums[first] + np.float32(right - last) * sums[last]
            for covered in range(first, last):
                total += sums[covered]
            small[cell_y, cell_x] = total
