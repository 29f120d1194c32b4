import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from unmurk.scene.surround import find_scene

pytestmark = pytest.mark.filterwarnings("error")

HEIGHT, WIDTH = 240, 320
ROWS, COLUMNS = np.mgrid[:HEIGHT, :WIDTH]
Y, X = (ROWS - 119.5) / 120, (COLUMNS - 159.5) / 160
SHAPES = {
    "thin edge": (abs(ROWS - 119.5) < 118) & (abs(COLUMNS - 159.5) < 158),
    "letterbox": abs(Y) < 0.74,
    "upright clip": abs(X) < 0.32,
    "one side": COLUMNS >= 27,
    "circle": np.hypot(Y * 120, X * 160) < 118,
    "cropped circle": np.hypot(Y * 120, X * 160 - 9) < 150,
    "barrel": np.maximum(abs(X), abs(Y)) * (1 + 0.15 * (X * X + Y * Y)) < 1.18,
    "rotated": (abs(X + 0.3 * Y) < 0.85) & (abs(Y - 0.4 * X) < 0.8),
    "corner box": (ROWS < 205) | (COLUMNS < 210),
    "inset box": (abs(ROWS - 24) > 17) | (abs(COLUMNS - 60) > 50),
}
NEARLY_EXACT_SHAPES = {
    "pincushion": np.maximum(abs(X), abs(Y)) * (1.16 - 0.08 * (X * X + Y * Y)) < 1,
    "ragged": np.hypot(X, Y) < 0.85 + 0.1 * np.sin(7 * np.arctan2(Y, X)),
}


@pytest.fixture(scope="module")
def picture(scene):
    return scene(HEIGHT, WIDTH)


def surrounded(picture, inside, colour=0):
    return np.where(inside[..., None], picture, np.array(colour, np.uint8))


@pytest.mark.parametrize("colour", [0, 255, (230, 140, 150)])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_sharp_surround_is_found_to_the_pixel(picture, shape, colour):
    assert np.array_equal(find_scene(surrounded(picture, SHAPES[shape], colour)), SHAPES[shape])


@pytest.mark.parametrize("harm", ["none", "jpeg", "noise"])
@pytest.mark.parametrize("shape", {**SHAPES, **NEARLY_EXACT_SHAPES})
def test_a_surround_is_found_through_compression_and_noise(picture, lossy, shape, harm):
    inside = {**SHAPES, **NEARLY_EXACT_SHAPES}[shape]
    made = surrounded(picture, inside, 6)
    if harm == "jpeg":
        made = lossy(made)
    elif harm == "noise":
        made = (made + np.random.default_rng(0).normal(0, 1.5, made.shape)).clip(0, 255).astype(np.uint8)
    assert (find_scene(made) != inside).sum() < 0.03 * (~inside).sum()


@given(st.tuples(*[st.sampled_from([0, 1, 2, 3, 5, 8, 17, 40])] * 4), st.sampled_from([0, 16, 255]), st.integers(0, 9))
def test_any_four_widths_of_frame(scene, widths, colour, seed):
    pads = (widths[:2], widths[2:])
    found = find_scene(np.pad(scene(seed=seed), (*pads, (0, 0)), constant_values=colour))
    assert np.array_equal(found, np.pad(np.ones((120, 160), bool), pads)) if any(widths) else found is None


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("colour", [0, (10, 20, 60)])
def test_a_panel_with_text_on_any_side(picture, written, lossy, turns, colour):
    inside = ROWS < 190
    made = written(
        surrounded(picture, inside, colour), (6, 196), "DEPTH 18.4 m   HDG 213   14.2 C   ALT 2.1 m\n10:42:07"
    )
    assert np.array_equal(find_scene(np.rot90(lossy(made), turns)), np.rot90(inside, turns))


def test_a_panel_that_gauges_fill(picture):
    inside = COLUMNS < 240
    made = surrounded(picture, inside, 30)
    for gauge, colour in enumerate([(0, 90, 0), (90, 90, 90), (20, 20, 160)]):
        made[5 + 78 * gauge : 79 + 78 * gauge, 245:315] = colour
    assert np.array_equal(find_scene(made), inside)


def test_text_beside_a_fisheye_is_not_scene(picture, written):
    made = written(surrounded(picture, SHAPES["circle"]), (3, 3), "2024-05-17\n10:42:07")
    assert np.array_equal(find_scene(made), SHAPES["circle"])


def test_a_bar_a_fisheye_and_a_white_edge_together(picture, written):
    disc = SHAPES["circle"]
    made = np.pad(surrounded(picture, disc), ((0, 30), (0, 0), (0, 0)), constant_values=70)
    made = np.pad(written(made, (6, 246), "DEPTH 18.4 m"), ((3, 3), (3, 3), (0, 0)), constant_values=255)
    assert np.array_equal(find_scene(made), np.pad(disc, ((3, 33), (3, 3))))


def test_every_dtype_gives_the_same(picture):
    made = surrounded(picture, SHAPES["circle"])
    for other in (made.astype(np.uint16) * 257, (made / 255).astype(np.float32)):
        assert np.array_equal(find_scene(other), SHAPES["circle"])


def test_a_thin_edge_on_a_large_photo(picture):
    large = np.pad(picture.repeat(8, 0).repeat(8, 1), ((0, 0), (3, 0), (0, 0)))
    found = find_scene(large)
    assert not found[:, :3].any()
    assert found[:, 3:].all()


@pytest.mark.parametrize("shape", ["letterbox", "circle", "rotated"])
def test_a_black_rock_beside_a_black_border_is_scene(picture, shape):
    inside = SHAPES[shape]
    rock = np.hypot(ROWS - 205, COLUMNS - 190) < 30
    found = find_scene(surrounded(picture, inside & ~rock))
    assert found[inside & rock].mean() > 0.85
    assert found[~inside].sum() < 10


def flat_scenery(picture):
    beam = np.clip(1.6 - 2.2 * np.hypot(X, Y), 0, 1)[..., None] ** 2
    skyline = 70 + 14 * np.sin(COLUMNS / 23) + 6 * np.sin(COLUMNS / 5)
    fall = np.linspace([40, 140, 200], [5, 40, 90], HEIGHT)[:, None].repeat(WIDTH, 1).astype(np.uint8)
    yield "a torch beam", (picture * beam).astype(np.uint8)
    yield "a fish at night", surrounded(picture, np.hypot(X, 2 * Y) < 0.5)
    finned = np.hypot((X + 0.5) / 1.2, Y / 0.9) < 1 + 0.15 * (np.sin(9 * np.arctan2(Y, X + 0.5)) > 0.6)
    yield "a large fish at night", surrounded((picture * np.clip(0.7 - Y, 0, 1)[..., None]).astype(np.uint8), finned)
    yield "a reef at night", surrounded(picture, skyline < ROWS)
    yield "blown sky", surrounded(picture, skyline < ROWS, 255)
    yield "a tilted horizon", surrounded(picture, ROWS > 60 + COLUMNS / 30, 255)
    yield "open water", fall
    yield "open water over a reef", np.where((skyline + 90 < ROWS)[..., None], picture, fall)
    yield "two flat halves", surrounded(np.full_like(picture, 90), ROWS > 100)
    for shift in range(0, 16, 3):
        yield "ripples", np.dstack([110 + 20 * np.sin((COLUMNS + shift) * np.pi / 8)] * 3).astype(np.uint8)
    for level in (0, 128, 255):
        yield f"all {level}", np.full_like(picture, level)


def test_flat_scenery_is_scene(picture, lossy):
    taken = [
        name
        for name, made in flat_scenery(picture)
        if find_scene(made) is not None or find_scene(lossy(made)) is not None
    ]
    assert taken == []


@settings(max_examples=150)
@given(st.integers(1, 90), st.integers(1, 90), st.integers(0, 10**6))
def test_any_jumble_of_flat_shapes_leaves_some_scene(height, width, seed):
    rng = np.random.default_rng(seed)
    made = rng.integers(0, rng.choice([1, 30, 256]), (height, width, 3), np.uint8)
    rows, columns = np.ogrid[:height, :width]
    for _ in range(rng.integers(4)):
        down, across = abs(rows - rng.integers(height)), abs(columns - rng.integers(width))
        inside = rng.choice([np.hypot, np.maximum])(down, across) < rng.integers(60)
        made[inside ^ rng.choice([True, False])] = rng.choice([0, 255])
    found = find_scene(made)
    assert found is None or (found.shape == (height, width) and found.any() and not found.all())


def test_real_night_dives_and_open_water_are_scene(data):
    paths = [path for source in ("dark", "divemap") for path in sorted((data / "wild" / source).iterdir())]
    assert len(paths) > 50
    assert [path.name for path in paths if find_scene(np.asarray(Image.open(path).convert("RGB"))) is not None] == []
