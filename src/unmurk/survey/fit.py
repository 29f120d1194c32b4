"""One correction for a whole survey, fitted to a sample of it."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np

from unmurk.batch.listing import Listing, nothing_in
from unmurk.correction import Correction
from unmurk.errors import UnmurkError, UsageError
from unmurk.image import LUMA, Floats, Image, size_within, upright
from unmurk.media.photo import read_photo
from unmurk.methods.look import Look
from unmurk.pipeline.arguments import AnyPath, LookKeywords, Progress, as_paths, load_look
from unmurk.pipeline.output import Output, is_clip
from unmurk.pipeline.photo import as_seen
from unmurk.render.shrink import shrink

DEFAULT_SAMPLE = 48
_MOST_SAMPLED = 1000
_SIDE = 256
_COLOURS = 640
"""The fit reads this many times this many pixels, drawn from all sampled pictures alike."""
_MAP_SIDE, _FALLOFF_DEGREE, _FEWEST_FOR_FALLOFF, _STRONGEST_GAIN = 24, 4, 5, 4


def fit(
    inputs: AnyPath | Iterable[AnyPath],
    *,
    sample: int = DEFAULT_SAMPLE,
    even_lighting: bool = False,
    progress: Progress | None = None,
    on_failure: Callable[[str], None] | None = None,
    **look: Unpack[LookKeywords],
) -> Correction:
    """The one correction that comes nearest to the method's results on `sample` pictures spread over the inputs.

    `inputs` are photos, clips and folders, and `look` takes the keywords of `enhance`. A colour comes out the same
    wherever it is, unless `even_lighting` adds maps that undo the falloff which all pictures share.
    What cannot be read is left out. `on_failure` is told each cause; by default it is a warning to the "unmurk" logger.
    """
    if not 1 <= sample <= _MOST_SAMPLED:
        raise UsageError(f"the sample must be between 1 and {_MOST_SAMPLED} pictures, got {sample}")
    chosen, pictures = load_look(**look), []
    for picture in _sampled(
        as_paths(inputs), sample, chosen.threads, on_failure or logging.getLogger("unmurk").warning
    ):
        pictures.append(picture)
        if progress:
            progress(len(pictures), sample)
    light = _light([stored for stored, _ in pictures]) if even_lighting else None
    if light is not None:
        evening = _evened(Correction(), light)
        pictures = [(evening.apply(stored), orientation) for stored, orientation in pictures]
    correction = _common_correction([upright(*picture) for picture in pictures], chosen)
    correction = replace(chosen, correction=correction).adjust(correction, pictures[0][0])
    return correction if light is None else _evened(correction, light)


def _sampled(
    paths: list[Path], count: int, threads: int | None, on_failure: Callable[[str], None]
) -> Iterator[tuple[Floats, int]]:
    """Small stored pictures, with their orientations. Clips share what the photos leave of `count`."""
    listing = Listing(paths, Output())
    problems = Counter(found.problem for found in listing)
    total, failures = problems.pop("", 0), list(problems)
    if not total:
        raise UnmurkError(failures[0]) if failures else nothing_in(paths)
    picks = {int((index + 0.5) * total / min(count, total)) for index in range(min(count, total))}
    files = (found.source for found in listing if not found.problem)
    sources = [source for index, source in enumerate(files) if index in picks]
    frames = 1 + (count - len(sources)) // max(1, sum(map(is_clip, sources)))
    seen = False
    for source in sources:
        try:
            for pixels, orientation in _pictures(source, frames, threads):
                seen = True
                yield shrink(pixels, *size_within(pixels.shape[0], pixels.shape[1], _SIDE)).clip(0, 1), orientation
        except UnmurkError as error:
            failures.append(str(error))
    if not seen:
        raise UnmurkError(failures[0])
    for failure in failures:
        on_failure(failure)


def _pictures(source: Path, frames: int, threads: int | None) -> Iterator[tuple[Image, int]]:
    if is_clip(source):
        from unmurk.pipeline.stills import sample_frames

        yield from sample_frames(source, frames, threads)
    else:
        photo = read_photo(source)
        yield as_seen(photo), photo.orientation


def _common_correction(pictures: list[Floats], look: Look) -> Correction:
    from unmurk.correction.fitting import fit_correction

    random, pairs = np.random.default_rng(0), []
    for picture in pictures:
        pair = np.dstack([picture, look.analyse(picture).apply(picture)]).reshape(-1, 6)
        pairs.append(random.choice(pair, -(-(_COLOURS**2) // len(pictures))))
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
