"""Enhancing an array."""

from dataclasses import replace
from typing import Any

from unmurk.image import Image, check_image
from unmurk.methods.catalogue import DEFAULT_METHOD, Method
from unmurk.pipeline.examining import examined
from unmurk.pipeline.treatment import Treatment


def enhance(image: Image, method: Method = DEFAULT_METHOD, strength: float = 1.0, **options: Any) -> Image:
    """Enhance an H x W x 3 RGB array (uint8, uint16, or float32 in 0..1); the result has its shape and dtype.

    `options` are the fields of `Adjustments`, the keywords of `load`, and:

    - `mask`: an H x W array that is true on the scene, or a picture's path. The rest comes back as it was.
    - `correction`: a `Correction`, or the path of one, to apply in place of the method.
    - `distance`: for sea-thru, metres as an array of any size (NaN or 0 where unknown), a map's path, or one number.
    - `even_lighting` undoes lamp falloff, and `match` brings every picture to one brightness and colour.
    """
    check_image(image)
    treatment = Treatment.of(method, strength=strength, **options)
    distance, mask = treatment.distance_for(None, image.shape), treatment.mask_for(image.shape)
    return treatment.enhancer.enhance(
        image, treatment.adjustments, mask, lambda view: examined(replace(view, distance=distance), treatment)
    )
