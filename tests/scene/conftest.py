import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont


@pytest.fixture(scope="session")
def lossy():
    """Passes a picture through JPEG."""

    def save(picture, quality=85):
        saved = io.BytesIO()
        Image.fromarray(picture).save(saved, "JPEG", quality=quality)
        return np.array(Image.open(saved))

    return save


@pytest.fixture(scope="session")
def written():
    """Writes white text on a picture."""

    def write(picture, corner, text):
        page = Image.fromarray(picture)
        ImageDraw.Draw(page).text(corner, text, "white", ImageFont.load_default(14))
        return np.array(page)

    return write
