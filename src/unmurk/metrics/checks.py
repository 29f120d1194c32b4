"""What every metric asks of its arguments."""

from collections.abc import Collection

import numpy as np

from unmurk.errors import UsageError
from unmurk.image import Image, check_image


def check_rgb8(*images: Image) -> None:
    """Raise `UsageError` unless the pictures are 8-bit RGB of one size."""
    for image in images:
        if isinstance(image, np.ndarray) and image.dtype != np.uint8:
            raise UsageError(f"metrics are defined on 8-bit pictures: expected dtype uint8, got {image.dtype}")
        check_image(image)
    if len({image.shape for image in images}) > 1:
        sizes = " and ".join(f"{image.shape[1]}x{image.shape[0]}" for image in images)
        raise UsageError(f"a picture and its reference must have one size, got {sizes}")


def check_variant(metric: str, variant: str, known: Collection[str]) -> None:
    if variant not in known:
        raise UsageError(f"unknown {metric} variant {variant!r}: choose from {', '.join(known)}")
