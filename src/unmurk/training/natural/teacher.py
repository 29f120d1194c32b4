"""A second reference for hazy pictures, for which there are few pairs.

About a quarter of UIEB's references are close to this simple form of Ancuti et al.'s 2012 fusion. It needs no
reference itself, so it can label any picture.
"""

import cv2
import numpy as np

from unmurk.image import Image

_TAIL, _CLIP_LIMIT, _TILES = 0.005, 3.5, (8, 8)


def dehazed(picture: Image) -> Image:
    """The mean of a uint8 picture's colour balance, and of that with its lightness locally equalised."""
    channels = picture[::3, ::3].reshape(-1, 3).T
    means = channels.mean(1) + 1e-3
    tails = np.minimum(_TAIL * means.max() / means, 0.3)  # A weak channel is stretched harder.
    ends = [np.quantile(channel, (tail, 1 - tail)) for channel, tail in zip(channels, tails, strict=True)]
    black, white = np.array(ends, np.float32).T
    balanced = (255 * (picture - black) / np.maximum(white - black, 8)).clip(0, 255).astype(np.uint8)
    lab = cv2.cvtColor(balanced, cv2.COLOR_RGB2Lab)
    lab[..., 0] = cv2.createCLAHE(_CLIP_LIMIT, _TILES).apply(lab[..., 0])
    return cv2.addWeighted(balanced, 0.5, cv2.cvtColor(lab, cv2.COLOR_Lab2RGB), 0.5, 0)
