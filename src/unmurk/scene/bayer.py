"""Undeveloped Bayer mosaics: telling one from a grey photo, and developing it."""

import numpy as np

from unmurk.errors import UsageError
from unmurk.image import Floats, Image, peak

PATTERNS = ("RGGB", "BGGR", "GRBG", "GBRG")

_TILE = 16
_TILES_A_SIDE = 16
_BAND_PIXELS = 1 << 18


def is_mosaic(grey: Image) -> bool:
    """Whether an H x W picture is a Bayer mosaic.

    Of the two diagonals of a mosaic's 2 x 2 cells, one is green and green, and agrees all over the picture; the other
    is red and blue, and does not. Texture, dither and interlace upset both diagonals alike.
    """
    if min(grey.shape) < _TILE + 2:
        return False
    rows, columns = (_tile_lines(side) for side in grey.shape)
    tiles = grey[rows[:, None, :, None], columns[None, :, None, :]].astype(np.float32)
    if len(np.unique(tiles[::2, ::2])) < 8:
        return False
    # Under a window that fades out, the scene's own gradients and edges cancel from an alternating sum.
    window = np.hanning(_TILE + 2)[1:-1].astype(np.float32)
    window /= window.sum()
    alternating = window * np.resize(np.array([1, -1], np.float32), _TILE)
    across, down = tiles @ alternating @ window, tiles @ window @ alternating
    greens, others = sorted(float(np.abs(diagonal).mean()) for diagonal in (across + down, across - down))
    return others > 3 * greens and others > 0.002 * float(tiles.mean())


def _tile_lines(side: int) -> Image:
    count = min(_TILES_A_SIDE, side // (_TILE // 2))
    starts = np.linspace(0, side - _TILE, count).astype(np.intp) & ~1
    return starts[:, None] + np.arange(_TILE)


def develop(grey: Image, pattern: str) -> Image:
    """An H x W mosaic as H x W x 3 of the same dtype. `pattern` names its top left 2 x 2 cell, row by row.

    Gradient-corrected linear interpolation (Malvar, He and Cutler, ICASSP 2004).
    """
    pattern = pattern.upper()
    if pattern not in PATTERNS:
        raise UsageError(f"a Bayer pattern is one of {', '.join(PATTERNS)}, not {pattern!r}")
    height, width = grey.shape
    if min(height, width) < 2:
        raise UsageError(f"a Bayer mosaic is at least 2 x 2, not {width} x {height}")
    developed = np.empty((height, width, 3), grey.dtype)
    # Mirroring about the edge pixel keeps each pixel's colour.
    rows = np.pad(np.arange(height), 2, "reflect")
    # Overshoot must not carry unshifted 12-bit values past their range.
    white = min(peak(grey.dtype), float(grey.max()))
    step = max(2, _BAND_PIXELS // width & ~1)
    for top in range(0, height, step):
        band = np.pad(grey[rows[top : top + step + 4]], ((0, 0), (2, 2)), "reflect").astype(np.float32)
        for site in range(4):
            row, column = divmod(site, 2)
            for colour, values in _colours_at(band, site, pattern).items():
                kept = np.clip(values, 0, white)
                developed[top + row : top + step : 2, column::2, "RGB".index(colour)] = (
                    kept if grey.dtype.kind == "f" else np.rint(kept)
                )
    return developed


def _colours_at(band: Floats, site: int, pattern: str) -> dict[str, Floats]:
    """All three colours at one of the cell's four sites, from a band with a margin of 2."""
    row, column = divmod(site, 2)
    height, width = band.shape

    def at(down: int, right: int) -> Floats:
        return band[2 + row + down : height - 2 + down : 2, 2 + column + right : width - 2 + right : 2]

    own = at(0, 0)
    beside, above = at(0, -1) + at(0, 1), at(-1, 0) + at(1, 0)
    far_beside, far_above = at(0, -2) + at(0, 2), at(-2, 0) + at(2, 0)
    diagonal = at(-1, -1) + at(-1, 1) + at(1, -1) + at(1, 1)
    if pattern[site] == "G":
        shared = 5 * own - diagonal
        return {
            "G": own,
            pattern[site ^ 1]: (shared + 4 * beside - far_beside + far_above / 2) / 8,
            pattern[site ^ 2]: (shared + 4 * above - far_above + far_beside / 2) / 8,
        }
    detail = 4 * own - far_beside - far_above
    return {
        pattern[site]: own,
        "G": (beside + above) / 4 + detail / 8,
        pattern[site ^ 3]: diagonal / 4 + detail * (3 / 16),
    }
