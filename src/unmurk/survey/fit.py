"""One correction for a whole survey, fitted to a sample of it."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from typing_extensions import Self

from unmurk.adjustments import Adjustments
from unmurk.correction import Correction
from unmurk.correction.adjusting import adjust
from unmurk.errors import UnmurkError, UsageError
from unmurk.image import LUMA, Floats, size_within
from unmurk.media.photo import Photo
from unmurk.pipeline.arguments import AnyPath, Progress, as_paths
from unmurk.pipeline.photo import view_of
from unmurk.pipeline.treatment import Treatment
from unmurk.render.shrink import shrink
from unmurk.scene.value import Scene
from unmurk.scene.view import View
from unmurk.survey.sampling import DEFAULT_SAMPLE, sampled

_MOST_SAMPLED = 1000
_SIDE = 256
_COLOURS = 640
"""The fit reads this many times this many pixels, drawn from all sampled pictures alike."""
_MAP_SIDE, _FALLOFF_DEGREE, _FEWEST_FOR_FALLOFF, _STRONGEST_GAIN = 24, 4, 5, 4


class Specimen(NamedTuple):
    """A small copy of a sampled picture, as stored. What is not scene is painted over."""

    pixels: Floats
    scene: Scene
    orientation: int

    @classmethod
    def of(cls, view: View) -> Self:
        size = size_within(*view.scene.shape, _SIDE)
        pixels = replace(view, scene=view.scene.unboxed()).reduced(*size).clip(0, 1)
        return cls(pixels, view.scene.resized(*size), view.orientation)


def fit(
    inputs: AnyPath | Iterable[AnyPath],
    *,
    sample: int = DEFAULT_SAMPLE,
    even_lighting: bool = False,
    progress: Progress | None = None,
    on_failure: Callable[[str], None] | None = None,
    **options: Any,
) -> Correction:
    """The one correction that comes nearest to the method's results on `sample` pictures spread over the inputs.

    `inputs` are photos, clips and folders, and `options` are the keywords of `enhance`. A colour comes out the same
    wherever it is, unless `even_lighting` adds maps that undo the falloff which all pictures share.
    What cannot be read is left out. `on_failure` is told each cause; by default it is a warning to the "unmurk" logger.
    """
    if not 1 <= sample <= _MOST_SAMPLED:
        raise UsageError(f"the sample must be between 1 and {_MOST_SAMPLED} pictures, got {sample}")
    treatment, specimens = Treatment.of(**options), []

    def study(photo: Photo, source: Path) -> Specimen:
        if (specimen := Specimen.of(view_of(photo, treatment))).scene.is_empty:
            raise UnmurkError("it is all transparent or masked")
        return specimen

    warn = on_failure or logging.getLogger("unmurk").warning
    for specimen in sampled(as_paths(inputs), sample, study, warn, treatment.framing, treatment.runtime.threads):
        specimens.append(specimen)
        if progress:
            progress(len(specimens), sample)
    light = _light([each.pixels for each in specimens]) if even_lighting else None
    if light is not None:
        evening = _evened(Correction(), light)
        specimens = [each._replace(pixels=evening.apply(each.pixels)) for each in specimens]
    correction = adjust(common_correction(specimens, treatment), treatment.adjustments)
    return correction if light is None else _evened(correction, light)


def common_correction(specimens: list[Specimen], treatment: Treatment) -> Correction:
    """The global correction that comes nearest to the method's results, before the user's controls."""
    from unmurk.correction.fitting import fit_correction

    random, pairs = np.random.default_rng(0), []
    plain = Adjustments(always=treatment.adjustments.always)
    for pixels, scene, orientation in specimens:
        analysis = treatment.enhancer.examine(replace(View.of_image(pixels, scene, orientation), still=None))
        pair = np.dstack([pixels, analysis.render(pixels, plain)])[scene.mask()]
        pairs.append(random.choice(pair, -(-(_COLOURS**2) // len(specimens))))
    # The method evens out differences between pictures. One correction could imitate that only by draining colour,
    # so the pictures are first moved half-way to their common mean.
    common = np.mean([pair.mean(axis=0) for pair in pairs], axis=0)
    pairs = [pair + (common - pair.mean(axis=0)) / 2 for pair in pairs]
    # Shuffled, the pixels have no neighbourhoods, so nothing is left to the maps.
    mosaic = random.permutation(np.concatenate(pairs))[: _COLOURS**2].reshape(_COLOURS, _COLOURS, 6)
    whole = fit_correction(mosaic[..., :3].copy(), mosaic[..., 3:].copy())
    return Correction(whole.matrix, whole.bias, whole.curve)


def _light(pictures: list[Floats]) -> Floats:
    """The colour of a typical picture at each place: a smooth surface, since scenery averages out and lamps do not."""
    if len(pictures) < _FEWEST_FOR_FALLOFF:
        raise UnmurkError(
            f"even lighting needs at least {_FEWEST_FOR_FALLOFF} pictures to tell lamps from scenery, "
            f"but the sample has {len(pictures)}"
        )
    logs = np.log(np.stack([shrink(picture, _MAP_SIDE, _MAP_SIDE) for picture in pictures]) + 0.01)
    levels = logs.mean(axis=(1, 2), keepdims=True)
    typical = np.median(logs - levels, axis=0) + np.median(levels, axis=0)
    y, x = np.meshgrid(*[np.linspace(-1, 1, _MAP_SIDE)] * 2, indexing="ij")
    powers = [(i, j) for i in range(_FALLOFF_DEGREE + 1) for j in range(_FALLOFF_DEGREE + 1 - i)]
    terms = np.stack([x.ravel() ** i * y.ravel() ** j for i, j in powers], axis=1)
    surface = terms @ np.linalg.lstsq(terms, typical.reshape(-1, 3))[0]
    return np.maximum(np.exp(surface) - 0.01, 1e-3).reshape(typical.shape).astype(np.float32)


def _evened(correction: Correction, light: Floats) -> Correction:
    """Add maps under which `light` comes out as its mean does: a gain for brightness, and an offset for colour."""
    mean = light.mean(axis=(0, 1))
    wanted = (mean @ LUMA) / (light @ LUMA)[..., None]
    gain = wanted.clip(1 / _STRONGEST_GAIN, _STRONGEST_GAIN)
    # Where the gain is limited the corners stay dark, rather than being filled with flat colour.
    evened = (mean * gain / wanted) @ correction.matrix.T + correction.bias
    offset = evened - gain * (light @ correction.matrix.T + correction.bias)
    return replace(correction, gain=gain.repeat(3, axis=2), offset=offset)
