"""Picture quality scores: H x W x 3 uint8 RGB in, a finite float out."""

from unmurk.metrics.ciede2000 import colour_difference
from unmurk.metrics.edge_distance import edge_distance
from unmurk.metrics.psnr import psnr
from unmurk.metrics.ssim import ssim
from unmurk.metrics.uciqe import uciqe
from unmurk.metrics.uiqm import uicm, uiconm, uiqm, uism

__all__ = ["colour_difference", "edge_distance", "psnr", "ssim", "uciqe", "uicm", "uiconm", "uiqm", "uism"]
