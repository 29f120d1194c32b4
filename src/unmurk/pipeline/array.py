"""Enhancing an array."""

from typing import Any

from unmurk.image import Image, check_image
from unmurk.methods.catalogue import DEFAULT_METHOD, Method
from unmurk.pipeline.treatment import Treatment


def enhance(image: Image, method: Method = DEFAULT_METHOD, strength: float = 1.0, **options: Any) -> Image:
    """Enhance an H x W x 3 RGB array (uint8, uint16, or float32 in 0..1); the result has its shape and dtype.

    `options` are the fields of `Adjustments`, the keywords of `load`, and:

    - `mask`: an H x W array that is true on the scene, or a picture's path. The rest comes back as it was.
    - `correction`: a `Correction`, or the path of one, to apply in place of the method.
    """
    check_image(image)
    treatment = Treatment.of(method, strength=strength, **options)
    return treatment.enhancer.enhance(image, treatment.adjustments, treatment.mask_for(image.shape))
