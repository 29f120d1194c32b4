"""The size and the metric variants behind a table."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import PIL.Image

from unmurk import metrics
from unmurk.errors import UsageError
from unmurk.image import Image
from unmurk.metrics.checks import check_variant
from unmurk.metrics.inliers import SIDE
from unmurk.metrics.ssim import VARIANTS as SSIM_VARIANTS
from unmurk.metrics.uciqe import VARIANTS as UCIQE_VARIANTS
from unmurk.metrics.uiqm import BLOCK

_LONGEST_SIDE = 8192


class Column(NamedTuple):
    title: str
    decimals: int
    higher_is_better: bool = True


COLUMNS = {
    "psnr": Column("PSNR", 2),
    "ssim": Column("SSIM", 3),
    "ciede2000": Column("CIEDE2000", 2, higher_is_better=False),
    "edge_distance": Column("Edge distance", 1, higher_is_better=False),
    "uiqm": Column("UIQM", 3),
    "uciqe": Column("UCIQE", 3),
    "chart_error": Column("Chart error", 2, higher_is_better=False),
    "inliers": Column("Inliers", 1),
    "inception_score": Column("Inception Score", 2),
}


@dataclass(frozen=True)
class Protocol:
    size: tuple[int, int] | None = None
    """Width and height. None keeps each raw picture's own."""
    ssim: str = "box7"
    uciqe: str = "lab"
    ciede2000: bool = False
    edges: bool = False
    chart: bool = False
    inliers: bool = False
    inception: bool = False

    def __post_init__(self) -> None:
        check_variant("SSIM", self.ssim, SSIM_VARIANTS)
        check_variant("UCIQE", self.uciqe, UCIQE_VARIANTS)
        if self.size is not None and not (len(self.size) == 2 and all(0 < n <= _LONGEST_SIDE for n in self.size)):
            raise UsageError(f"size must be a width and a height between 1 and {_LONGEST_SIDE}, got {self.size}")

    def score(self, image: Image, reference: Image | None) -> dict[str, float]:
        """One picture's scores, under the keys of `COLUMNS`."""
        scores = {}
        if reference is not None:
            scores = {"psnr": metrics.psnr(image, reference), "ssim": metrics.ssim(image, reference, self.ssim)}
            if self.ciede2000:
                scores["ciede2000"] = metrics.colour_difference(image, reference)
            if self.edges:
                scores["edge_distance"] = metrics.edge_distance(image, reference)
        return scores | {"uiqm": metrics.uiqm(image), "uciqe": metrics.uciqe(image, self.uciqe)}

    def variants(self, paired: bool) -> dict[str, str]:
        """The form of each score that a picture gets."""
        forms = {
            "psnr": paired and "RGB",
            "ssim": paired and self.ssim,
            "ciede2000": paired and self.ciede2000 and "sRGB, D65",
            "edge_distance": paired and self.edges and "Canny 100/200",
            "uiqm": f"FUnIE-GAN form, block {BLOCK}",
            "uciqe": self.uciqe,
            "chart_error": self.chart and "CIEDE2000 of the ColorChecker's uncovered patches",
            "inliers": self.inliers and f"homography between neighbours, at {SIDE} pixels",
        }
        return {metric: form for metric, form in forms.items() if isinstance(form, str)}


PROTOCOLS = {
    "default": Protocol(ciede2000=True),
    "ccl-net": Protocol((620, 460), uciqe="hsv"),
    "uw-cvgan": Protocol((256, 256), uciqe="author", edges=True, inception=True),
}


def choose_protocol(name: str, **changes: Any) -> Protocol:
    """A named protocol, with those of `changes` that are not None."""
    if name.lower() not in PROTOCOLS:
        raise UsageError(f"unknown protocol {name!r}: choose from {', '.join(PROTOCOLS)}")
    return replace(PROTOCOLS[name.lower()], **{key: value for key, value in changes.items() if value is not None})


def resized(image: Image, width: int, height: int) -> Image:
    """As the papers prepare and score pictures: Pillow's bicubic filter reproduces CCL-Net's raw T90 row."""
    if image.shape[:2] == (height, width):
        return image
    return np.array(PIL.Image.fromarray(image).resize((width, height), PIL.Image.Resampling.BICUBIC))
