"""Each kind of surround. A maker gives the new picture, its true mask, and where the old picture lies in it."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFont

READINGS = "DEPTH 18.4 m   HDG 213   14.2 C   ALT 2.1 m   2024-05-17 10:42:07"


def padded(picture, top=0, bottom=0, left=0, right=0, colour=0):
    height, width = picture.shape[:2]
    whole = np.empty((top + height + bottom, left + width + right, 3), np.uint8)
    whole[:] = colour
    place = np.s_[top : top + height, left : left + width]
    whole[place] = picture
    mask = np.zeros(whole.shape[:2], bool)
    mask[place] = True
    return whole, mask, place


def cut(picture, inside, colour=0):
    """`inside(x, y)` is given -1..1 across and down the picture."""
    height, width = picture.shape[:2]
    mask = inside(np.linspace(-1, 1, width)[None], np.linspace(-1, 1, height)[:, None])
    return np.where(mask[..., None], picture, np.uint8(colour)), mask, np.s_[:, :]


def lettered(made, corner, size, lines=1):
    """With readings written on the surround."""
    whole, mask, place = made
    page = Image.fromarray(whole)
    ImageDraw.Draw(page).text(
        corner, "\n".join(READINGS[line * 3 :] for line in range(lines)), "white", ImageFont.load_default(size)
    )
    return np.where(mask[..., None], whole, np.asarray(page)), mask, place


def fisheye(picture, radius):
    height, width = picture.shape[:2]
    return cut(picture, lambda x, y: np.hypot(x * width, y * height) < radius * min(height, width))


def rotated(picture, colour, degrees=17):
    aspect, (sine, cosine) = picture.shape[1] / picture.shape[0], (f(np.radians(degrees)) for f in (np.sin, np.cos))
    return cut(
        picture,
        lambda x, y: (
            (abs(x * aspect * cosine + y * sine) < 0.85 * aspect) & (abs(y * cosine - x * aspect * sine) < 0.8)
        ),
        colour,
    )


def ragged(x, y):
    angle = np.arctan2(y, x)
    return np.hypot(x, y) < 0.85 + 0.08 * np.sin(5 * angle) + 0.04 * np.sin(13 * angle)


def side_panel(picture):
    width = picture.shape[1] // 5
    made = lettered(padded(picture, right=width, colour=(20, 30, 70)), (picture.shape[1] + 4, 6), width // 7, lines=9)
    made[0][:, -3:] = (20, 30, 70)
    return made


def corner_box(picture, inset=0):
    height, width = picture.shape[:2]
    top, left = round(inset * height), round(inset * width)
    whole, mask, place = padded(picture)
    box = np.s_[top : top + height // 7, left : left + width // 3]
    whole[box], mask[box] = 0, False
    written = lettered((whole, mask, place), (left + 4, top + 4), height // 24, lines=2)[0]
    written[:, left + width // 3 - 4 :] = whole[:, left + width // 3 - 4 :]
    return written, mask, place


KINDS = {
    "black edge, 2 pixels": lambda p: padded(p, 2, 2, 2, 2),
    "black sides, 4 pixels": lambda p: padded(p, left=4, right=4),
    "one black side": lambda p: padded(p, left=len(p) // 9),
    "letterbox": lambda p: padded(p, len(p) // 6, len(p) // 6),
    "pillarbox": lambda p: padded(p, left=len(p) // 4, right=len(p) // 4),
    "white sides": lambda p: padded(p, left=len(p) // 5, right=len(p) // 5, colour=255),
    "coloured frame": lambda p: padded(p, 11, 11, 11, 11, colour=(200, 60, 40)),
    "data bar": lambda p: lettered(padded(p, bottom=len(p) // 11), (6, len(p) + len(p) // 60), len(p) // 22),
    "side panel": side_panel,
    "corner box": corner_box,
    "box near a corner": lambda p: corner_box(p, 0.025),
    "circular fisheye": lambda p: fisheye(p, 0.99),
    "cropped fisheye": lambda p: fisheye(p, 1.25),
    "barrel corners": lambda p: cut(p, lambda x, y: np.maximum(abs(x), abs(y)) * (1 + 0.15 * (x * x + y * y)) < 1.18),
    "pincushion edges": lambda p: cut(p, lambda x, y: np.maximum(abs(x), abs(y)) * (1.16 - 0.08 * (x * x + y * y)) < 1),
    "rotated mosaic, black": lambda p: rotated(p, 0),
    "rotated mosaic, white": lambda p: rotated(p, 255),
    "ragged mosaic, white": lambda p: cut(p, ragged, 255),
}


def as_jpeg(picture, quality=80):
    saved = io.BytesIO()
    Image.fromarray(picture).save(saved, "JPEG", quality=quality)
    return np.asarray(Image.open(saved))
