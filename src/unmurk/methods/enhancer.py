"""What every method offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from unmurk.card import Card
from unmurk.correction import Correction
from unmurk.correction.value import check_strength
from unmurk.errors import UsageError
from unmurk.image import Floats, Image, check_image, from_float, size_within, to_float
from unmurk.render.shrink import shrink
from unmurk.threads import thread_count

PROVIDERS = {
    "cpu": "CPUExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "coreml": "CoreMLExecutionProvider",
    "directml": "DmlExecutionProvider",
}


@dataclass(frozen=True)
class Runtime:
    """Where and how wide a method runs."""

    device: str = "cpu"
    threads: int | None = None
    working_size: int | None = None
    """The long side at which an image-to-image method runs; None is the method's own."""

    def __post_init__(self) -> None:
        thread_count(self.threads)
        kind, _, index = self.device.partition(":")
        if kind not in PROVIDERS or (index and not index.isdecimal()):
            raise UsageError(f"unknown device {self.device!r}: choose from {', '.join(PROVIDERS)}, or cuda:N")
        if self.working_size is not None and not 16 <= self.working_size <= 4096:
            raise UsageError(f"working size must be between 16 and 4096, got {self.working_size}")


class Enhancer(ABC):
    """A loaded method. Call it on pictures, from any number of threads."""

    realtime: ClassVar[bool] = True
    """Whether it reads only a thumbnail, and so is quick enough to analyse every frame of a video."""

    def __init__(self, card: Card, runtime: Runtime) -> None:
        self.card = card
        self.runtime = runtime

    @abstractmethod
    def analyse(self, image: Image) -> Correction:
        """The correction that this method chooses for an H x W x 3 RGB picture."""

    def __call__(self, image: Image, strength: float = 1.0) -> Image:
        """An enhanced copy of `image`, with its shape and dtype."""
        return self.analyse(image).with_strength(strength).apply(image, threads=self.runtime.threads)

    def is_exact_for(self, image: Image) -> bool:
        """Whether a call runs the method on this picture itself, rather than applying a correction."""
        return False


class Unchanged(Enhancer):
    """The method `none`: the raw row of a table."""

    def analyse(self, image: Image) -> Correction:
        check_image(image)
        return Correction()


class ImageToImage(Enhancer):
    """A method that redraws a picture. Above its working size, a fitted correction carries the result."""

    realtime = False
    default_working_size: ClassVar[int] = 640

    @property
    def working_size(self) -> int:
        return self.runtime.working_size or self.default_working_size

    @abstractmethod
    def restore(self, picture: Floats) -> Floats:
        """Run the method on H x W x 3 float32 in 0..1, of any size from 1 x 1 to the working size."""

    def is_exact_for(self, image: Image) -> bool:
        return max(image.shape[:2]) <= self.working_size

    def analyse(self, image: Image) -> Correction:
        from unmurk.correction.fitting import fit_correction

        check_image(image)
        height, width = size_within(image.shape[0], image.shape[1], self.working_size)
        small = shrink(image, height, width, self.runtime.threads).clip(0, 1).copy()
        return fit_correction(small, self.restore(small))

    def __call__(self, image: Image, strength: float = 1.0) -> Image:
        check_image(image)
        check_strength(strength)
        if strength == 0:
            return image.copy()
        if not self.is_exact_for(image):
            return super().__call__(image, strength)
        picture = to_float(image).clip(0, 1).copy()
        return from_float(picture + strength * (self.restore(picture).clip(0, 1) - picture), image.dtype)
