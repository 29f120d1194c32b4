"""A distance for every pixel, from a map that is coarser than the picture and has holes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unmurk.image import Floats, Image, peak, stretched
from unmurk.render.compiled import compiled
from unmurk.render.shrink import shrink
from unmurk.threads import over_bands

_JUMP = 1.15
"""The ratio between neighbouring distances that marks an edge."""
_ALIKE = 3e-4
"""The squared difference up to which two colours count as one."""


@dataclass(frozen=True, eq=False)
class Distance:
    metres: Floats
    """h x w, stretched over the picture as it is stored; 0 where unknown."""

    @cached_property
    def trusted(self) -> Floats:
        """Unknown also beside an edge, where a pixel mixes near and far."""
        return np.where(_at_edges(self.metres), 0, self.metres) if self.metres.size > 1 else self.metres

    def for_pixels(self, image: Image, threads: int | None = None) -> Floats:
        """H x W with no holes. In a hole or at an edge, a pixel goes with the neighbours that have its colour."""
        height, width = np.minimum(self.metres.shape, image.shape[:2]).tolist()
        metres = stretched(self.metres, height, width)
        if not metres.any():
            metres = np.full((height, width), np.median(self.metres[self.metres > 0]), np.float32)
        if metres.shape == image.shape[:2] and metres.all():
            return metres
        colours = shrink(image, height, width, threads)
        metres, colours = _filled(metres, colours, threads)
        return metres if metres.shape == image.shape[:2] else _enlarged(metres, colours, image, threads)


def _filled(metres: Floats, colours: Floats, threads: int | None) -> tuple[Floats, Floats]:
    """Holes are filled from a map of half the size, whose own holes are filled first."""
    known = metres > 0
    if known.all():
        return metres, colours
    sums = np.pad(np.dstack([metres, colours * known[..., None], known]), [(0, n % 2) for n in (*known.shape, 0)])
    sums = sums[::2] + sums[1::2]
    sums = sums[:, ::2] + sums[:, 1::2]
    means = sums[..., :4] / np.maximum(sums[..., 4:], 1)
    half_colours = np.where(sums[..., 4:] > 0, means[..., 1:], colours[::2, ::2])
    guessed = _enlarged(*_filled(means[..., 0], half_colours, threads), colours, threads)
    return np.where(known, metres, guessed), colours


def _at_edges(metres: Floats) -> Image:
    padded = np.pad(metres, 1, "edge")
    least, most = (
        pick(pick(rows[:, :-2], rows[:, 1:-1]), rows[:, 2:])
        for pick, values in ((np.minimum, np.where(padded > 0, padded, np.inf)), (np.maximum, padded))
        for rows in [pick(pick(values[:-2], values[1:-1]), values[2:])]
    )
    return most > _JUMP * least


def _enlarged(metres: Floats, colours: Floats, image: Image, threads: int | None) -> Floats:
    result = np.empty(image.shape[:2], np.float32)
    whole, edges = np.ascontiguousarray, _at_edges(metres).view(np.uint8)
    arrays = whole(metres), whole(colours), whole(edges), whole(image)
    scale = 1 / peak(image.dtype)
    over_bands(lambda top, bottom: _enlarge_rows(top, bottom, *arrays, scale, result), len(image), result.size, threads)
    return result


@compiled
def _enlarge_rows(
    top: int, bottom: int, metres: Floats, colours: Floats, edges: Image, image: Image, scale: float, result: Floats
) -> None:
    rows, columns = metres.shape
    tall, wide = rows / result.shape[0], columns / result.shape[1]
    for y in range(top, bottom):
        down = min(max((y + 0.5) * tall - 0.5, 0.0), rows - 1.0)
        above, below = int(down), min(int(down) + 1, rows - 1)
        for x in range(result.shape[1]):
            across = min(max((x + 0.5) * wide - 0.5, 0.0), columns - 1.0)
            left, right = int(across), min(int(across) + 1, columns - 1)
            if not edges[int(down + 0.5), int(across + 0.5)]:
                upper = metres[above, left] + (across - left) * (metres[above, right] - metres[above, left])
                lower = metres[below, left] + (across - left) * (metres[below, right] - metres[below, left])
                result[y, x] = upper + (down - above) * (lower - upper)
                continue
            total = weights = 0.0
            for row in range(max(above - 1, 0), min(above + 3, rows)):
                for column in range(max(left - 1, 0), min(left + 3, columns)):
                    unlike = _ALIKE
                    for channel in range(3):
                        unlike += (image[y, x, channel] * scale - colours[row, column, channel]) ** 2
                    weight = 1 / (unlike * (0.5 + (row - down) ** 2 + (column - across) ** 2)) ** 2
                    total, weights = total + weight * metres[row, column], weights + weight
            result[y, x] = total / weights
