"""Enhancing a decoded photo."""

from dataclasses import replace

import numpy as np

from unmurk.image import Image, upright
from unmurk.media.formats.value import Photo
from unmurk.methods.look import Look
from unmurk.pipeline.light import as_coded, as_ordinary

_GLANCE_SIDE = 256


def enhance_photo(photo: Photo, look: Look) -> Photo:
    """The same photo with enhanced pixels."""
    if look.strength == 0:
        return photo
    if photo.views and look.correction is None:
        # Two eyes, or the frames of a sweep, must agree on every colour.
        shown = as_shown(photo)
        shared = look.adjust(look.analyse(shown), shown).for_orientation(photo.orientation)
        look = Look(correction=shared, threads=look.threads)
    # A saved look's maps describe the lamps and the sensor, which do not turn with the orientation tag.
    pixels = as_coded(look.apply(as_seen(photo), photo.orientation if look.correction is None else 1), photo)
    if photo.alpha is not None:
        np.copyto(pixels, photo.pixels, where=(photo.alpha == 0)[..., None])
    return replace(photo, pixels=pixels, views=tuple(enhance_photo(view, look) for view in photo.views))


def is_held_back(photo: Photo, look: Look) -> bool:
    """Whether a fast model chooses to apply under half of its correction, which is also when the page says so."""
    if look.strength == 0 or look.correction is not None or look.enhancer.card.kind != "correction":
        return False
    # Spaced pixels tell as much as all of them, and spare a second pass over a large photo.
    spaced = (slice(None, None, max(1, min(photo.pixels.shape[:2]) // _GLANCE_SIDE)),) * 2
    glance = replace(
        photo, pixels=photo.pixels[spaced].copy(), alpha=None if photo.alpha is None else photo.alpha[spaced]
    )
    return look.analyse(as_shown(glance)).strength < 0.5


def as_seen(photo: Photo) -> Image:
    """Stored pixels as a method should see them: as ordinary SDR, and unswayed by what is fully transparent."""
    pixels = photo.pixels
    if photo.alpha is not None and not photo.alpha.all() and photo.alpha.any():
        visible = (photo.alpha > 0)[..., None]
        pixels = np.where(visible, pixels, pixels.mean(axis=(0, 1), where=visible, dtype=float).astype(pixels.dtype))
    return as_ordinary(replace(photo, pixels=pixels))


def as_shown(photo: Photo) -> Image:
    """`as_seen`, and upright: the pixels that a method judges."""
    return upright(as_seen(photo), photo.orientation)
