"""What every method offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar

from unmurk.adjustments import Adjustments
from unmurk.card import MAX_INPUT_SIZE, Card
from unmurk.correction import Correction
from unmurk.correction.look import NEEDS_DISTANCE, Look
from unmurk.correction.value import MAPS
from unmurk.errors import UsageError
from unmurk.image import Floats, Image, Mask, as_stored, check_image, size_within, to_float
from unmurk.methods.analysis import Analysis, noise_in
from unmurk.methods.preparation import Preparation
from unmurk.render.shrink import THUMBNAIL_SIDE, shrink
from unmurk.scene.surround import find_scene
from unmurk.scene.value import Scene
from unmurk.scene.view import View
from unmurk.threads import thread_count

_USUAL_SIDE = 640
_REALTIME_MULTIPLY_ADDS = 10**9  # About a frame's time on one core.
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
        if self.working_size is not None and not 16 <= self.working_size <= MAX_INPUT_SIZE:
            raise UsageError(f"working size must be between 16 and {MAX_INPUT_SIZE}, got {self.working_size}")


class Enhancer(ABC):
    """A loaded method. Call it on pictures, from any number of threads."""

    is_constant: ClassVar[bool] = False
    """Whether it gives every picture the same correction."""
    needs_distance = False
    denoises = False
    """Whether it removes noise unasked."""

    def __init__(self, card: Card, runtime: Runtime) -> None:
        self.card = card
        self.runtime = runtime

    @property
    def realtime(self) -> bool:
        """Whether it is quick enough to analyse every frame of a video."""
        return self.card.multiply_adds <= _REALTIME_MULTIPLY_ADDS

    @abstractmethod
    def analyse(self, image: Image) -> Correction:
        """The correction that this method chooses for an H x W x 3 RGB picture, all of which it takes for scene.

        Its strength says how sure the method is that the picture needs it.
        """

    def propose(self, image: Image) -> Correction:
        """As `analyse`, but with its grade whole: the caller fades that with the strength."""
        return self.analyse(image)

    def examine(self, view: View) -> Analysis:
        """Run the method, once, on a picture's scene."""
        found = self.propose(self.input_from(view)).for_orientation(view.orientation)
        small, noise = view.thumbnail, noise_in(view) if self.denoises else None
        return Analysis(replace(found, strength=1), view.scene, found.strength, small, small, noise=noise)

    def input_from(self, view: View) -> Image:
        """The upright copy that `analyse` is given."""
        if self.card.input_size:
            return view.square(self.card.input_size)
        return view.square(THUMBNAIL_SIDE) if self.realtime and view.still is None else view.picture(_USUAL_SIDE)

    def __call__(self, image: Image, strength: float = 1.0) -> Image:
        """An enhanced copy of `image`, with its shape and dtype."""
        return self.enhance(image, Adjustments(strength))

    def enhance(
        self,
        image: Image,
        adjustments: Adjustments,
        mask: Mask | None = None,
        examine: Callable[[View], Analysis] | None = None,
    ) -> Image:
        """The same under all the controls. Borders, data panels and what is false in `mask` come back as they were."""
        check_image(image)
        scene, threads = Scene.of(image.shape, find_scene(image), mask), self.runtime.threads
        if adjustments.keep_the_input or scene.is_empty:
            return image.copy()
        analysis = (examine or self.examine)(View.of_image(image, scene, threads=threads))
        return analysis.render(image, adjustments, threads)


class SavedLook(Enhancer):
    """The method that always gives the same answer; with no correction, the method `none`."""

    is_constant = True

    def __init__(self, card: Card, runtime: Runtime, correction: Correction | None = None) -> None:
        super().__init__(card, runtime)
        self.correction = correction or Correction()
        self._look = correction if isinstance(correction, Look) else Look.of(self.correction)
        self._plain, self.needs_distance = self._look.plain(), self._look.optics is not None

    def analyse(self, image: Image) -> Correction:
        check_image(image)
        return self.correction

    def examine(self, view: View) -> Analysis:
        # Its maps describe the lamps and the sensor, which neither turn with the orientation nor move with a border.
        look, water = self._look, None
        is_prepared = look.optics is not None or look.lamps is not None
        if is_prepared or any(getattr(look, name).shape[:2] != (1, 1) for name in MAPS):
            view = replace(view, scene=view.scene.unboxed())
        if not is_prepared:
            return Analysis(self._plain, view.scene, small=view.thumbnail)
        if look.optics is not None:
            if view.distance is None:
                raise UsageError(NEEDS_DISTANCE)
            water = look.optics, view.distance
        preparation = Preparation(view.thumbnail, look.lamps, water, look.strength)
        return Analysis(self._plain, view.scene, small=preparation.apply(view.thumbnail), preparation=preparation)


class ImageToImage(Enhancer):
    """A method that redraws a picture. Above its working size, a fitted correction carries the result."""

    @property
    def realtime(self) -> bool:
        return False

    @property
    def working_size(self) -> int:
        return self.runtime.working_size or self.card.input_size or _USUAL_SIDE

    @abstractmethod
    def restore(self, picture: Floats) -> Floats:
        """Run the method on H x W x 3 float32 in 0..1, of any size from 1 x 1 to the working size."""

    def is_exact_for(self, image: Image) -> bool:
        """Whether a call runs the method on this picture itself, rather than applying a correction."""
        return max(image.shape[:2]) <= self.working_size

    def analyse(self, image: Image) -> Correction:
        from unmurk.correction.fitting import fit_correction

        check_image(image)
        height, width = size_within(image.shape[0], image.shape[1], self.working_size)
        small = shrink(image, height, width, self.runtime.threads).clip(0, 1).copy()
        return fit_correction(small, self.restore(small))

    def examine(self, view: View) -> Analysis:
        if view.still is None or not self.is_exact_for(view.still[view.scene.box]):
            return super().examine(view)
        redrawn = self.restore(to_float(self.input_from(view)).clip(0, 1).copy()).clip(0, 1)
        return Analysis(Correction(), view.scene, redrawn=as_stored(redrawn, view.orientation))

    def input_from(self, view: View) -> Image:
        return view.picture(max(self.working_size, _USUAL_SIDE))
