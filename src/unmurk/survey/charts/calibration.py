"""A look fitted to sightings of a chart, and how good it is."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from typing_extensions import Self

from unmurk.correction import Correction
from unmurk.errors import UnmurkError
from unmurk.image import Floats, Image, from_float
from unmurk.metrics.ciede2000 import ciede2000, to_lab
from unmurk.pipeline.provenance import with_origin
from unmurk.survey.charts.sighting import Sighting
from unmurk.survey.charts.solving import solve
from unmurk.survey.charts.value import COLORCHECKER, Chart

_CLIPPED, _CLIPPED_WEIGHT = 0.99, 0.2
_FEWEST_TO_JUDGE, _MOST_COVERED = 12, 1 / 4
_COVERED_ERROR, _COVERED_RATIO = 14, 3.5
_MOST_FOLDS = 24
_CELL = 48


@dataclass(frozen=True, eq=False)
class Calibration:
    """Its arrays have a row for each sighting, and a column for each patch."""

    correction: Correction
    chart: Chart
    seen: Image
    """The patches' colours before and after, as sRGB; NaN outside the picture."""
    corrected: Image
    predicted: Image | None
    """Each patch under a look that was fitted without it. None for a card of one colour."""
    covered: Image
    """True where a patch is so far from what the others imply that it was left out of the fit."""
    clipped: Image

    @classmethod
    def of(cls, sightings: Sequence[Sighting], icc: bytes = b"") -> Self:
        """`icc` is the pictures' profile. Results keep it, so the look aims at the true colours as it codes them."""
        chart, seen = sightings[0].chart, np.array([each.colours for each in sightings])
        true = np.broadcast_to(_converted(chart.colours, b"", icc), seen.shape)
        clipped, inside = (seen > _CLIPPED).any(axis=2), ~np.isnan(seen[..., 0])
        if (clipped | ~inside).all() or np.nanmax(seen) < 0.02:
            raise UnmurkError("every patch is burnt out or black, so its colour is not known")
        weights, seen = np.where(clipped, _CLIPPED_WEIGHT, 1) * inside, np.nan_to_num(seen).astype(np.float32)

        def fitted(used: Image) -> Correction:
            return solve(seen[used], true[used], weights[used])

        def shown(colours: Floats) -> Image:
            return np.where(inside[..., None], _converted(colours, icc, b""), np.nan)

        covered, look = np.zeros_like(inside), fitted(inside)
        for _ in range(3 if inside.sum(axis=1).min() >= _FEWEST_TO_JUDGE else 0):
            errors = _difference(look.apply(seen), true) * inside
            limit = max(_COVERED_ERROR, _COVERED_RATIO * np.median(errors[inside]))
            covered = errors > max(limit, np.quantile(errors[inside], 1 - _MOST_COVERED))
            look = fitted(inside & ~covered)
        used, predicted = inside & ~covered, seen.copy()
        folds = np.arange(len(chart.places)) % _MOST_FOLDS
        can_leave_out = len(set(folds[used.any(axis=0)])) > 1
        for fold in set(folds) if can_leave_out else ():
            predicted[:, folds == fold] = fitted(used & (folds != fold)).apply(seen[:, folds == fold])
        left_out = shown(predicted) if can_leave_out else None
        found = cls(look, chart, shown(seen), shown(look.apply(seen)), left_out, covered, clipped & ~covered)
        errors = zip(("before", "after", "left_one_out"), found.errors(), strict=True)
        facts: dict[str, Any] = {
            "pictures": len(sightings),
            "chart": chart.name if chart is COLORCHECKER else f"a custom chart of {len(chart.places)} patches",
            "patches_used": int(used.sum()),
            "ciede2000": {name: error and round(error, 2) for name, error in errors},
        }
        return replace(found, correction=with_origin(look, "calibrate", **facts))

    def errors(self, sighting: int | slice = np.s_[:]) -> tuple[float, float, float | None]:
        """The mean CIEDE2000 before, after, and left-one-out, over all patches in view: covered ones too."""
        before, after, left_out = (
            None if colours is None else float(np.nanmean(_difference(colours[sighting], self.chart.colours)))
            for colours in (self.seen, self.corrected, self.predicted)
        )
        return before or 0, after or 0, left_out

    def summary(self, sighting: int | slice = np.s_[:]) -> str:
        before, after, left_out = self.errors(sighting)
        honest = "" if left_out is None else f", {left_out:.1f} left-one-out"
        return f"CIEDE2000 {before:.1f} before, {after:.1f} after{honest}"

    def remarks(self, sighting: int) -> list[str]:
        """Which patches counted for little or nothing, and why."""
        kinds = {
            "outside the picture": np.isnan(self.seen[..., 0]),
            "left out of the fit, as covered or glaring": self.covered,
            "clipped, so given little weight": self.clipped,
        }
        found = {kind: np.flatnonzero(flags[sighting]).tolist() for kind, flags in kinds.items()}
        return [f"{kind}: {', '.join(map(self.chart.label, patches))}" for kind, patches in found.items() if patches]

    def picture(self) -> Image:
        """For each sighting, the patches before and after, each inside its true colour. Unused ones are crossed."""
        columns, rows = self.chart.last + 1
        sheet = np.zeros((len(self.seen), rows + 1, _CELL, 2, columns + 1, _CELL, 3), np.float32)
        cross = np.eye(_CELL, dtype=bool) | np.eye(_CELL, dtype=bool)[::-1]
        for sighting, patch, side in np.ndindex(*self.covered.shape, 2):
            column, row = self.chart.places[patch]
            cell, colour = sheet[sighting, row, :, side, column], (self.seen, self.corrected)[side][sighting, patch]
            cell[2:-2, 2:-2] = self.chart.colours[patch]
            cell[12:-12, 12:-12] = np.nan_to_num(colour)
            cell[cross & (self.covered[sighting, patch] | np.isnan(colour[0]))] = 0
        whole = sheet.reshape(-1, 2 * (columns + 1) * _CELL, 3)
        return from_float(np.roll(whole, _CELL // 2, axis=(0, 1)), np.uint8)


def _difference(colours: Image, others: Image) -> Image:
    return ciede2000(to_lab(colours), to_lab(others))


def _converted(colours: Image, source: bytes, target: bytes) -> Image:
    """From one ICC profile to another, where none is sRGB."""
    if source == target:
        return colours
    import PIL.Image
    from PIL import ImageCms

    row = PIL.Image.fromarray(from_float(colours, np.uint8).reshape(1, -1, 3))
    try:
        first, second = (io.BytesIO(icc) if icc else ImageCms.createProfile("sRGB") for icc in (source, target))
        converted = ImageCms.profileToProfile(row, first, second, ImageCms.Intent.RELATIVE_COLORIMETRIC)
    except ImageCms.PyCMSError as error:
        raise UnmurkError("its colour profile is damaged, so its colours cannot be measured") from error
    return np.reshape(np.asarray(converted), colours.shape) / 255
