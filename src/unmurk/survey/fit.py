"""One look for a whole survey, fitted to a sample of it."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from typing_extensions import Self

from unmurk.correction import Correction
from unmurk.correction.adjusting import adjust
from unmurk.correction.lighting import evened, lamp_gains
from unmurk.correction.look import Look
from unmurk.correction.optics import Optics
from unmurk.errors import UnmurkError, UsageError
from unmurk.image import Floats, size_within, stretched
from unmurk.media.photo import Photo
from unmurk.methods.preparation import with_grey_moved
from unmurk.methods.sea_thru import measured
from unmurk.methods.sea_thru_fit import estimate
from unmurk.pipeline.arguments import AnyPath, Progress, as_paths
from unmurk.pipeline.examining import usual_colour
from unmurk.pipeline.photo import view_of
from unmurk.pipeline.provenance import choices, with_origin
from unmurk.pipeline.treatment import Treatment
from unmurk.scene.distance import Distance
from unmurk.scene.value import Scene
from unmurk.scene.view import View
from unmurk.survey.imitating import imitation
from unmurk.survey.sampling import DEFAULT_SAMPLE, sampled

_MOST_SAMPLED = 1000
_SIDE, _MEASURED_SIDE = 256, 384
_FEWEST_FOR_FALLOFF = 5
_MEASURED_PIXELS = 500_000


class Specimen(NamedTuple):
    """A small copy of a sampled picture, as stored. What is not scene is painted over."""

    pixels: Floats
    scene: Scene
    orientation: int
    distance: Distance | None

    @classmethod
    def of(cls, view: View) -> Self:
        if view.scene.is_empty:
            raise UnmurkError("it is all transparent or masked")
        distance = view.distance
        size = size_within(*view.scene.shape, _SIDE if distance is None else _MEASURED_SIDE)
        pixels = replace(view, scene=view.scene.unboxed()).reduced(*size).clip(0, 1)
        if distance is not None:
            distance = Distance(stretched(distance.metres, *map(min, size, distance.metres.shape)))
            if not distance.metres.any():
                raise UnmurkError("too few of its distances are known")
        return cls(pixels, view.scene.resized(*size), view.orientation, distance)

    @property
    def view(self) -> View:
        return replace(View.of_image(self.pixels, self.scene, self.orientation), still=None, distance=self.distance)

    def restored(self, optics: Optics) -> Self:
        assert self.distance is not None
        return self._replace(pixels=optics.restore(self.pixels, self.distance.for_pixels(self.pixels), 1, 1))


def fit(
    inputs: AnyPath | Iterable[AnyPath],
    *,
    sample: int = DEFAULT_SAMPLE,
    progress: Progress | None = None,
    on_failure: Callable[[str], None] | None = None,
    **options: Any,
) -> Correction:
    """The one correction that comes nearest to the method's results on `sample` pictures spread over the inputs.

    `inputs` are photos, clips and folders, and `options` are the keywords of `enhance`. A colour comes out the same
    wherever it is, unless `even_lighting` undoes the falloff which all pictures share. With `distance` or `altitudes`,
    the look holds the water's coefficients.
    What cannot be read is left out. `on_failure` is told each cause; by default it is a warning to the "unmurk" logger.
    """
    if not 1 <= sample <= _MOST_SAMPLED:
        raise UsageError(f"the sample must be between 1 and {_MOST_SAMPLED} pictures, got {sample}")
    treatment, specimens = Treatment.of(**options), []

    def study(photo: Photo, source: Path) -> Specimen:
        return Specimen.of(view_of(photo, treatment, source))

    warn = on_failure or logging.getLogger("unmurk").warning
    for specimen in sampled(as_paths(inputs), sample, study, warn, treatment.framing, treatment.runtime.threads):
        specimens.append(specimen)
        if progress:
            progress(len(specimens), sample)
    return with_origin(_look(specimens, treatment), "fit", pictures=len(specimens), **choices(treatment))


def _look(specimens: list[Specimen], treatment: Treatment) -> Look:
    originals, optics, lamps, adjustments = specimens, None, None, treatment.adjustments
    if treatment.distances:
        optics = _optics(specimens)
        specimens = [each.restored(optics) for each in specimens]
        correction = Correction()
    elif isinstance(treatment.method, Correction):
        correction, lamps = Look.of(treatment.method).plain(), Look.of(treatment.method).lamps
    else:
        correction = common_correction(specimens, treatment)
    if treatment.evening.even_lighting:
        lamps = _lamps(specimens)
    if lamps is not None:
        specimens = [each._replace(pixels=evened(each.pixels, lamps)) for each in specimens]
    if specimens is not originals:
        before, after = (
            np.vstack([each.pixels[::4, ::4].reshape(-1, 1, 3) for each in side]) for side in (originals, specimens)
        )
        adjustments = with_grey_moved(adjustments, before, after, adjustments.strength)
    correction = adjust(correction, adjustments)
    typical = np.median([usual_colour(correction.apply(each.pixels[::4, ::4])) for each in specimens], axis=0)
    return Look.of(correction, optics=optics, lamps=lamps, typical=typical.clip(0.01), match=treatment.evening.match)


def common_correction(specimens: list[Specimen], treatment: Treatment) -> Correction:
    """The global correction that comes nearest to the method's results, before the user's controls."""
    analysed = [(each.pixels, treatment.enhancer.examine(each.view)) for each in specimens]
    return imitation(analysed, treatment.adjustments.always)


def _optics(specimens: list[Specimen]) -> Optics:
    measures = (np.column_stack(measured(specimen.view)) for specimen in specimens)
    pixels = np.concatenate([each[:: 1 + len(each) * len(specimens) // _MEASURED_PIXELS].copy() for each in measures])
    return estimate(pixels[:, :3], pixels[:, 3], len(specimens))


def _lamps(specimens: list[Specimen]) -> Floats:
    if len(specimens) < _FEWEST_FOR_FALLOFF:
        raise UnmurkError(
            f"even lighting needs at least {_FEWEST_FOR_FALLOFF} pictures to tell lamps from scenery, "
            f"but the sample has {len(specimens)}; `enhance --even-lighting` evens a picture by itself"
        )
    return lamp_gains([each.pixels for each in specimens])
