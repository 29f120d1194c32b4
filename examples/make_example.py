"""Make `simulated.jpg`: a photo taken on land, put under water by unmurk's simulator.

The photo is NASA's public-domain portrait of the astronaut Eileen Collins, as scikit-image ships it.
"""

from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data

from unmurk.image import from_float, to_float
from unmurk.water import Water

clear = to_float(data.astronaut())
metres = np.linspace(4.0, 2.6, len(clear))[:, None]  # The scene leans away towards the top.
exif = Image.Exif()
exif[0x010E] = "Simulated: a public-domain NASA photo, put under water by unmurk.water"
murky = Image.fromarray(from_float(Water().submerge(clear, metres), np.uint8))
murky.save(Path(__file__).with_name("simulated.jpg"), quality=92, subsampling=0, exif=exif)
