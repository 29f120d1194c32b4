"""A packet to a picture."""

import numpy as np

from unmurk.codec.entropy import expand
from unmurk.codec.models import named_model
from unmurk.codec.packet import step_of, unpack
from unmurk.filters import resample
from unmurk.image import Image, from_float
from unmurk.methods.catalogue import Method
from unmurk.methods.uw_cvgan import LENGTHS


def decode(packet: bytes, *, method: Method | None = None) -> Image:
    """The enhanced picture, as H x W x 3 uint8 RGB at the original's size. Its detail is generated, not measured.

    `method` is needed only for a packet from a model that is not bundled.
    """
    header, payload = unpack(packet)
    model = named_model(header.weights, method)
    levels = expand(payload, (header.rows, header.columns, *LENGTHS))
    canvas = model.decode((levels * step_of(header.step_code)).astype(np.float32))
    return resample(from_float(canvas, np.uint8), header.height, header.width)
