"""What a method makes of one picture, and rendering it under the user's controls."""

from dataclasses import dataclass, replace

import numpy as np

from unmurk.adjustments import Adjustments
from unmurk.clean.denoising import correct_denoised, denoise_planes
from unmurk.clean.noise import Noise
from unmurk.clean.particles import Particles
from unmurk.correction import Correction
from unmurk.correction.adjusting import adjust
from unmurk.image import Floats, Image, from_float, to_float
from unmurk.methods.preparation import Preparation, with_grey_moved
from unmurk.planes import Planes
from unmurk.render import yuv
from unmurk.render.shrink import shrink, thumbnail
from unmurk.render.tiles import Program
from unmurk.scene.value import Scene
from unmurk.scene.view import View

_HELD_BACK = 0.5
_FULL_CLEANING = 0.25  # Below this strength, cleaning fades with it.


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
    noise: Noise | None = None
    """The scene's, at full size. With none, `denoise` acts only when asked, on what it finds in the pixels rendered."""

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

    def render(
        self, image: Image, adjustments: Adjustments, threads: int | None = None, particles: Particles | None = None
    ) -> Image:
        """An enhanced copy of the analysed picture's stored pixels, or of a reduced copy. A clip keeps `particles`."""
        scene = self.scene.resized(*image.shape[:2])
        boxed = image[scene.box]
        if self.preparation is not None:
            boxed = self.preparation.apply(boxed, adjustments.strength, threads)
        if self.redrawn is None:
            return scene.put(
                self._cleaned(boxed, scene, self.adjusted(adjustments), adjustments, threads, particles), image
            )
        before = to_float(boxed).clip(0, 1)
        redrawn = self.redrawn if self.redrawn.shape == before.shape else shrink(self.redrawn, *scene.size, threads)
        blended = before + adjustments.strength * (redrawn - before)
        after = replace(self, sample=None).adjusted(_moved_to(blended, before, adjustments))
        return scene.put(from_float(self._cleaned(blended, scene, after, adjustments, threads), image.dtype), image)

    def _cleaned(
        self,
        boxed: Image,
        scene: Scene,
        correction: Correction,
        adjustments: Adjustments,
        threads: int | None,
        particles: Particles | None = None,
    ) -> Image:
        """Clean, then correct."""
        if amount := _particles(adjustments):
            boxed = (particles or Particles()).from_image(boxed, scene.inside, amount, threads)
        noise, small, reduction = self.noise, self.small, max(self.scene.size) / max(scene.size)
        if noise is None and adjustments.denoise:
            noise, reduction = Noise.of_image(boxed, scene.inside), 1
            small = thumbnail(boxed, threads) if small is None else small
        if noise is not None and adjustments.denoise != 0:
            program = correction.program(small)
            if (limits := noise.limits(self._denoising(noise, program, adjustments), reduction)).any():
                return correct_denoised(boxed, scene.inside, noise.axes, limits, program, threads)
        return correction.apply(boxed, threads=threads, small=small)

    def cleaning(self, adjustments: Adjustments) -> Adjustments:
        """The controls that clean another view of the same scene as much as this one."""
        denoise = self._denoising(self.noise, self.adjusted(adjustments).program(self.small), adjustments).max()
        return Adjustments(denoise=denoise, particles=_particles(adjustments))

    def _denoising(self, noise: Noise | None, program: Program, adjustments: Adjustments) -> Image:
        """The `denoise` for each of the noise's axes."""
        if adjustments.denoise is not None or noise is None or self.small is None:
            return np.full(3, (adjustments.denoise or 0) * _fade(adjustments.strength))
        return noise.amounts(program, self.small) * _fade(float(program.strength))

    def render_planes(
        self, planes: Planes, adjustments: Adjustments, threads: int | None = None, particles: Particles | None = None
    ) -> None:
        """Enhance a video frame in place."""
        program, inside = self.adjusted(adjustments).program(self.small), self.scene.inside
        boxed = planes.cropped(*self.scene.box)
        if not self.scene.is_whole:
            boxed = replace(boxed, luma=boxed.luma.copy(), cb=boxed.cb.copy(), cr=boxed.cr.copy())
        if amount := _particles(adjustments):
            (particles or Particles()).from_planes(boxed, inside, amount, threads)
        if self.noise is not None:
            denoise_planes(boxed, inside, self.noise.limits(self._denoising(self.noise, program, adjustments)), threads)
        if self.preparation is not None:
            self.preparation.apply_to_planes(boxed, adjustments.strength, threads)
        yuv.correct(boxed, program, threads)
        if self.scene.is_whole:
            return
        for plane, window, corrected in zip(planes.arrays, planes.windows(*self.scene.box), boxed.arrays, strict=True):
            height, width = plane[window].shape
            # A chroma sample goes with the first pixel that it covers.
            where = True if inside is None else inside[:: 1 + (height < len(inside)), :: 1 + (width < inside.shape[1])]
            np.copyto(plane[window], corrected[:, :width], where=where)


def noise_in(view: View) -> Noise:
    pixels, scene = view.pixels, view.scene
    if isinstance(pixels, Planes):
        return Noise.of_planes(pixels.cropped(*scene.box), scene.inside)
    return Noise.of_image(pixels[scene.box], scene.inside)


def _fade(strength: float) -> float:
    return min(strength / _FULL_CLEANING, 1)


def _particles(adjustments: Adjustments) -> float:
    return adjustments.particles * _fade(adjustments.strength)


def _moved_to(blended: Floats, before: Floats, adjustments: Adjustments) -> Adjustments:
    """The controls that remain for pixels that already hold the strength, with the grey point as they show it."""
    if adjustments.grey is not None:
        adjustments = with_grey_moved(adjustments, thumbnail(before, 1), thumbnail(blended, 1))
    return replace(adjustments, strength=1, warmth=adjustments.warmth * adjustments.strength)
