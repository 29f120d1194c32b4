"""Enhancing a clip or a feed one frame at a time, from past frames only."""

import time
from dataclasses import replace
from functools import partial
from math import isfinite
from typing import Any

from unmurk.clean.particles import Particles
from unmurk.correction.lighting import SteadyLamps
from unmurk.errors import UsageError
from unmurk.image import Image, Mask, check_image
from unmurk.methods.analysis import Analysis
from unmurk.methods.catalogue import DEFAULT_METHOD, Method
from unmurk.methods.steady import SteadyMethod, SteadyNoise
from unmurk.pipeline.examining import examined
from unmurk.pipeline.treatment import Treatment
from unmurk.planes import Planes
from unmurk.scene.steady import SteadyScene
from unmurk.scene.value import Scene
from unmurk.scene.view import View


class FrameEnhancer:
    """Finds each frame's scene, analyses it steadily, and renders it.

    With `background`, a slow method analyses on another thread while frames keep flowing under the look so far.
    """

    def __init__(self, treatment: Treatment, orientation: int = 1, *, background: bool = False) -> None:
        self.adjustments = treatment.adjustments
        """May be replaced at any time; the next frame follows it."""
        self._treatment, self._orientation, self._threads = treatment, orientation, treatment.runtime.threads
        self._method = SteadyMethod(treatment.enhancer, background)
        self._denoises, self._held_back_by = treatment.enhancer.denoises, 0
        self.reset()

    def reset(self) -> None:
        """Forget the frames so far."""
        self._method.reset()
        self._surround, self._noise, self._particles = SteadyScene(), SteadyNoise(), Particles()
        self._lamps = SteadyLamps()
        self._found: Mask | None = None
        self._scene = Scene.of((0, 0))

    @property
    def held_back(self) -> bool:
        """Whether the method has held back on most frames."""
        return self._held_back_by > 0

    def enhance_planes(self, planes: Planes, seconds: float) -> None:
        """Enhance a video frame in place."""
        if scene := self._scene_of(planes, planes.step, seconds):
            analysis = self._examine(View.of_planes(planes, scene, self._orientation), seconds)
            analysis.render_planes(planes, self.adjustments, self._threads, self._particles)

    def enhance_image(self, image: Image, seconds: float) -> Image:
        """An enhanced copy of an RGB frame."""
        if scene := self._scene_of(image, 1, seconds):
            view = replace(View.of_image(image, scene, self._orientation, self._threads), still=None)
            return self._examine(view, seconds).render(image, self.adjustments, self._threads, self._particles)
        return image.copy()

    def _scene_of(self, frame: Image | Planes, step: int, seconds: float) -> Scene | None:
        """None where there is nothing to do."""
        if self.adjustments.keep_the_input:
            return None
        found, shape = self._surround.see(frame, seconds), frame.shape[:2]
        if found is not self._found or shape != self._scene.shape:
            masks = found, self._treatment.mask_for(shape, self._orientation)
            self._found, self._scene = found, Scene.of(shape, *masks, step=step)
        return None if self._scene.is_empty else self._scene

    def _examine(self, view: View, seconds: float) -> Analysis:
        analysis = examined(
            view, self._treatment, partial(self._method.examine, seconds=seconds), partial(self._lamps.see, seconds)
        )
        self._held_back_by += 1 if analysis.is_held_back(self.adjustments) else -1
        if self._denoises if self.adjustments.denoise is None else self.adjustments.denoise:
            return replace(analysis, noise=self._noise.see(view, seconds))
        return analysis


class LiveEnhancer:
    """Enhances the frames of one feed as they come, without flicker.

        enhancer = LiveEnhancer(threads=1)
        for frame in camera:
            show(enhancer(frame))

    The keywords are those of `unmurk.enhance`. Use it from one thread at a time.
    """

    def __init__(self, method: Method = DEFAULT_METHOD, strength: float = 1.0, **options: Any) -> None:
        self._frames = FrameEnhancer(Treatment.of(method, strength=strength, **options), background=True)

    def __call__(self, frame: Image, seconds: float | None = None) -> Image:
        """An enhanced copy of an H x W x 3 RGB frame. `seconds` is its timestamp; by default, the time of this call."""
        check_image(frame)
        if seconds is not None and not isfinite(seconds):
            raise UsageError(f"a frame's timestamp must be a finite number of seconds, got {seconds}")
        return self._frames.enhance_image(frame, time.monotonic() if seconds is None else float(seconds))

    def reset(self) -> None:
        """Start afresh with the next frame, as after a cut."""
        self._frames.reset()
