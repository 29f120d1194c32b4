"""Running UW-CVGAN's two graphs."""

import cv2
import numpy as np

from unmurk.image import Floats

TILE, OVERVIEW = 256, 32
LENGTHS = (32, 9, 9)


def resample(picture: Floats, height: int, width: int) -> Floats:
    shrinks = height <= picture.shape[0] and width <= picture.shape[1]
    return cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC)
