"""Enhancing a decoded photo."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from unmurk.adjustments import Adjustments
from unmurk.correction.look import Look
from unmurk.errors import UnmurkError
from unmurk.image import Image, Mask, peak
from unmurk.media.formats.value import Photo, bands, rescale
from unmurk.media.photo_formats import RAW_SUFFIXES
from unmurk.methods.analysis import Analysis
from unmurk.pipeline.examining import examined
from unmurk.pipeline.framing import BAYER_PATTERNS, Framing
from unmurk.pipeline.light import as_coded, as_ordinary, hdr_coding
from unmurk.pipeline.treatment import Treatment
from unmurk.scene import bayer
from unmurk.scene.levels import used_bits
from unmurk.scene.surround import find_scene
from unmurk.scene.value import Scene
from unmurk.scene.view import View

_ADVICE = "give its pattern, as in --bayer {} (or {}, {} or {})".format(*BAYER_PATTERNS)


def developed(photo: Photo, source: Path, framing: Framing) -> Photo:
    """A survey camera's numbers as an ordinary photo: in colour, and over the whole range of their dtype."""
    if photo.pixels.dtype == np.uint16 and not (
        photo.depth or hdr_coding(photo) or source.suffix.lower() in RAW_SUFFIXES
    ):
        photo = _stretched(photo, framing.bits)  # First, since developing a mosaic overshoots at bright edges.
    if photo.grey and framing.bayer:
        return replace(photo, pixels=bayer.develop(photo.pixels[..., 0], framing.bayer), grey=False, mosaic=False)
    if photo.mosaic or (photo.grey and bayer.is_mosaic(photo.pixels[..., 0])):
        raise UnmurkError(f"cannot use {source}: it is a sensor's undeveloped mosaic; {_ADVICE}")
    return photo


def _stretched(photo: Photo, bits: int | None) -> Photo:
    pixels = photo.pixels
    declared = Scene.of(pixels.shape, _declared(photo))
    bits = bits or used_bits(declared.alone(pixels))
    if bits == 16:
        return photo
    return replace(photo, pixels=declared.put(rescale(pixels[declared.box], 2**bits - 1, 16), pixels))


def enhance_photo(photo: Photo, treatment: Treatment, source: Path | None = None) -> tuple[Photo, bool]:
    """The same photo with enhanced pixels, and whether the method held back."""
    adjustments = treatment.adjustments
    if adjustments.keep_the_input or (view := view_of(photo, treatment, source)).scene.is_empty:
        return photo, False
    # Two eyes, or the frames of a sweep, must agree on every colour, so they share a correction.
    analysis = examined(replace(view, still=None) if photo.views else view, treatment)
    result = render_photo(photo, analysis, adjustments, treatment.runtime.threads, view.still)
    if photo.views:
        if view.distance is not None:
            raise UnmurkError("it holds several pictures, and a distance map fits only one")
        lamps = None if analysis.preparation is None else analysis.preparation.gains
        shared = Treatment(
            Look.of(analysis.adjusted(adjustments), lamps=lamps),
            analysis.cleaning(adjustments),
            treatment.runtime,
            mask=treatment.mask,
        )
        result = replace(result, views=tuple(enhance_photo(other, shared)[0] for other in photo.views))
    return result, analysis.is_held_back(adjustments)


def view_of(photo: Photo, treatment: Treatment, source: Path | None = None) -> View:
    """The photo's scene, as ordinary SDR. A file that marks its own surround is taken at its word."""
    pixels, declared = as_ordinary(photo), _declared(photo)
    found = find_scene(pixels) if declared is None else declared
    scene = Scene.of(pixels.shape, found, treatment.mask_for(pixels.shape, photo.orientation))
    view = View.of_image(pixels, scene, photo.orientation, treatment.runtime.threads)
    return replace(view, distance=treatment.distance_for(source, pixels.shape, photo.orientation))


def render_photo(
    photo: Photo,
    analysis: Analysis,
    adjustments: Adjustments,
    threads: int | None = None,
    ordinary: Image | None = None,
) -> Photo:
    """Render an analysis on its photo, or on a reduced copy. `ordinary` is `as_ordinary(photo)`, if you have it."""
    ordinary = as_ordinary(photo) if ordinary is None else ordinary
    pixels = as_coded(analysis.render(ordinary, adjustments, threads), photo)
    if ordinary is not photo.pixels or photo.nodata is not None:
        scene = analysis.scene.resized(*pixels.shape[:2])
        pixels = scene.put(_apart_from(photo.nodata, pixels[scene.box]), photo.pixels)
    return replace(photo, pixels=pixels)


def _declared(photo: Photo) -> Mask | None:
    """What transparency, a mask page and a no-data value leave; None if they hide nothing."""
    masks = [photo.shown(), None if photo.alpha is None else photo.alpha > 0]
    hiding = [mask for mask in masks if mask is not None and not mask.all()]
    return np.logical_and.reduce(hiding) if hiding else None


def _apart_from(nodata: float | None, pixels: Image) -> Image:
    """Move samples off the no-data value by the least step, in place. Map software reads it channel by channel."""
    white = peak(pixels.dtype)
    if nodata is not None and 0 <= nodata <= white:
        step = 1e-6 if white == 1 else 1
        for rows in bands(pixels):
            pixels[rows][pixels[rows] == nodata] = nodata + (step if nodata < white / 2 else -step)
    return pixels
