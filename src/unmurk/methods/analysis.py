"""What a method makes of one picture, and rendering it under the user's controls."""

from dataclasses import dataclass, replace

import numpy as np

from unmurk.adjustments import Adjustments
from unmurk.correction import Correction
from unmurk.correction.adjusting import adjust
from unmurk.image import Floats, Image, from_float, to_float
from unmurk.methods.preparation import Preparation, with_grey_moved
from unmurk.planes import Planes
from unmurk.render import yuv
from unmurk.render.shrink import shrink, thumbnail
from unmurk.scene.value import Scene

_HELD_BACK = 0.5


@dataclass(frozen=True, eq=False)
class Analysis:
    """It is made once, and renders under any controls and at any size. Its arrays lie as the picture is stored."""

    correction: Correction
    scene: Scene
    confidence: float = 1.0
    """From 0 to 1: how sure the method is that the picture needs the correction."""
    small: Floats | None = None
    """The scene's thumbnail, which local contrast is measured against."""
    sample: Floats | None = None
    """A small copy in which to find the grey point. With none, a grey point means the same in every picture."""
    redrawn: Floats | None = None
    """The scene's box, as an image-to-image method drew it. The correction then applies to these pixels."""
    preparation: Preparation | None = None
    """Acts before the correction. The small copies show what it leaves."""

    def is_held_back(self, adjustments: Adjustments) -> bool:
        """Whether the method's doubt leaves less than half of its correction."""
        return self.confidence < _HELD_BACK and not adjustments.always

    def adjusted(self, adjustments: Adjustments) -> Correction:
        """The correction to render."""
        if self.preparation is not None and self.small is not None:
            adjustments = with_grey_moved(adjustments, self.preparation.original, self.small, adjustments.strength)
        return adjust(
            self.correction.with_strength(1 if adjustments.always else self.confidence), adjustments, self.sample
        )

    def render(self, image: Image, adjustments: Adjustments, threads: int | None = None) -> Image:
        """An enhanced copy of the analysed picture's stored pixels, or of a reduced copy of them."""
        scene = self.scene.resized(*image.shape[:2])
        boxed = image[scene.box]
        if self.preparation is not None:
            boxed = self.preparation.apply(boxed, adjustments.strength, threads)
        if self.redrawn is None:
            return scene.put(self.adjusted(adjustments).apply(boxed, threads=threads, small=self.small), image)
        before = to_float(boxed).clip(0, 1)
        redrawn = self.redrawn if self.redrawn.shape == before.shape else shrink(self.redrawn, *scene.size, threads)
        blended = before + adjustments.strength * (redrawn - before)
        after = replace(self, sample=None).adjusted(_moved_to(blended, before, adjustments))
        return scene.put(from_float(after.apply(blended, threads=threads), image.dtype), image)

    def render_planes(self, planes: Planes, adjustments: Adjustments, threads: int | None = None) -> None:
        """Enhance a video frame in place."""
        program, inside = self.adjusted(adjustments).program(self.small), self.scene.inside
        if self.scene.is_whole and self.preparation is None:
            return yuv.correct(planes, program, threads)
        boxed = planes.cropped(*self.scene.box)
        boxed = replace(boxed, luma=boxed.luma.copy(), cb=boxed.cb.copy(), cr=boxed.cr.copy())
        if self.preparation is not None:
            self.preparation.apply_to_planes(boxed, adjustments.strength, threads)
        yuv.correct(boxed, program, threads)
        for plane, window, corrected in zip(planes.arrays, planes.windows(*self.scene.box), boxed.arrays, strict=True):
            height, width = plane[window].shape
            # A chroma sample goes with the first pixel that it covers.
            where = True if inside is None else inside[:: 1 + (height < len(inside)), :: 1 + (width < inside.shape[1])]
            np.copyto(plane[window], corrected[:, :width], where=where)


def _moved_to(blended: Floats, before: Floats, adjustments: Adjustments) -> Adjustments:
    """The controls that remain for pixels that already hold the strength, with the grey point as they show it."""
    if adjustments.grey is not None:
        adjustments = with_grey_moved(adjustments, thumbnail(before, 1), thumbnail(blended, 1))
    return replace(adjustments, strength=1, warmth=adjustments.warmth * adjustments.strength)
