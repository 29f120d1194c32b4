"""UW-CVGAN (Pucci, Micheloni and Martinel, 2023): an encoder, a capsule layer, a decoder and a discriminator."""

from unmurk.nets.uw_cvgan.bottlenecks import Capsules, Codebook
from unmurk.nets.uw_cvgan.discriminator import patch_discriminator
from unmurk.nets.uw_cvgan.generator import Generator
from unmurk.nets.uw_cvgan.shape import SHAPES, Shape

__all__ = ["SHAPES", "Capsules", "Codebook", "Generator", "Shape", "patch_discriminator"]
