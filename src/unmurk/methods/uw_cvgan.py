"""Running UW-CVGAN's two graphs, on a picture as one tile or as several."""

import numpy as np

from unmurk.correction import Correction
from unmurk.errors import UnmurkError
from unmurk.filters import resample
from unmurk.image import Floats, Image, check_image, size_within
from unmurk.methods.enhancer import ImageToImage, Runtime
from unmurk.methods.model_file import ModelFile, open_session
from unmurk.render.shrink import shrink

TILE, OVERVIEW = 256, 32
LENGTHS = (32, 9, 9)

_OVERLAP = 16
_PITCH = TILE - _OVERLAP
_FITTED_SIDE = 48


def _batch(picture: Floats) -> Floats:
    return np.ascontiguousarray(picture.transpose(2, 0, 1)[None]).clip(0, 1) * 2 - 1


def _window(row: int, column: int) -> tuple[slice, slice]:
    return np.s_[row * _PITCH : row * _PITCH + TILE, column * _PITCH : column * _PITCH + TILE]


class UwCvgan(ImageToImage):
    """Stored packets depend on how `decode` lays out and joins tiles."""

    def __init__(self, model: ModelFile, runtime: Runtime) -> None:
        super().__init__(model.card, runtime)
        self._session = open_session(model.content, runtime)
        shapes = {each.name: each.shape for each in self._session.get_inputs()}
        if shapes.keys() != {"decoding", "tile", "overview", "code"}:
            raise UnmurkError("its graph does not have UW-CVGAN's inputs")
        self.code_shape = tuple(shapes["code"][1:])
        """`LENGTHS`, except for the codebook ablation."""
        # ONNX Runtime wants every input, though a call runs one graph and reads only that graph's.
        self._idle = {name: np.zeros(shapes[name], np.float32) for name in ("tile", "overview", "code")}

    def _run(self, decoding: bool, **inputs: Floats) -> Floats:
        return self._session.run(None, {**self._idle, **inputs, "decoding": np.array(decoding)})[0][0]

    def encode(self, image: Image, rows: int = 1, columns: int = 1) -> Floats:
        """The capsule lengths of a picture cut into tiles: rows x columns x 32 x 9 x 9."""
        height, width = rows * _PITCH + _OVERLAP, columns * _PITCH + _OVERLAP
        small = shrink(image, min(height, image.shape[0]), min(width, image.shape[1]), self.runtime.threads)
        canvas, overview = resample(small, height, width), _batch(resample(small, OVERVIEW, OVERVIEW))
        tiles = (_batch(canvas[_window(*place)]) for place in np.ndindex(rows, columns))
        codes = [self._run(False, tile=tile, overview=overview) for tile in tiles]
        return np.reshape(codes, (rows, columns, *self.code_shape))

    def decode(self, codes: Floats) -> Floats:
        """What `encode` gave, as one float32 picture in 0..1 of about 256 x 256 for each tile."""
        rows, columns = codes.shape[:2]
        canvas = np.zeros((rows * _PITCH + _OVERLAP, columns * _PITCH + _OVERLAP, 3), np.float32)
        fade = (np.arange(_OVERLAP, dtype=np.float32)[:, None, None] + 0.5) / _OVERLAP
        for row, column in np.ndindex(rows, columns):
            signed = self._run(True, code=np.ascontiguousarray(codes[row, column][None]))
            tile = (np.nan_to_num(signed).clip(-1, 1).transpose(1, 2, 0) + 1) / 2
            for edge, index, count in ((tile, row, rows), (tile.swapaxes(0, 1), column, columns)):
                edge[:_OVERLAP] *= fade if index > 0 else 1
                edge[-_OVERLAP:] *= fade[::-1] if index < count - 1 else 1
            canvas[_window(row, column)] += tile
        return canvas

    def restore(self, picture: Floats) -> Floats:
        rows, columns = (max(1, round(side / TILE)) for side in picture.shape[:2])
        return resample(self.decode(self.encode(picture, rows, columns)), *picture.shape[:2])

    def analyse(self, image: Image) -> Correction:
        from unmurk.correction.fitting import fit_correction

        check_image(image)
        # Fitted to finer detail than a tile's lengths hold, a correction would copy the decoder's blur.
        size = size_within(image.shape[0], image.shape[1], _FITTED_SIDE)
        source = shrink(image, *size, self.runtime.threads).clip(0, 1).copy()
        return fit_correction(source, resample(self.decode(self.encode(image)), *size))
