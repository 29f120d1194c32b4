import numpy as np
import pytest

from unmurk.image import LUMA
from unmurk.planes import Coding, Planes
from unmurk.scene.steady import SteadyScene

pytestmark = pytest.mark.filterwarnings("error")

ROWS, COLUMNS = np.mgrid[:180, :240]
ALL = ROWS >= 0
LETTERBOX = abs(ROWS - 89.5) < 66
PILLARBOX = abs(COLUMNS - 119.5) < 90
CIRCLE = np.hypot(ROWS - 90, COLUMNS - 120) < 88


@pytest.fixture(scope="module")
def shot(scene):
    """Makes one frame of a slow pan."""
    views = [scene(180, 480, seed) for seed in range(2)]

    def make(index, inside=ALL, colour=0, view=0):
        return np.where(inside[..., None], views[view][:, index : index + 240], np.array(colour, np.uint8))

    return make


def changes(frames):
    """The mask at each frame where it becomes another object."""
    steady, last, seen = SteadyScene(), None, {}
    for index, frame in enumerate(frames):
        mask = steady.see(frame, index / 25)
        if mask is not last:
            seen[index] = last = mask
    return seen


def assert_changes(frames, expected):
    seen = changes(frames)
    assert list(seen) == list(expected)
    for index, mask in expected.items():
        assert seen[index] is None if mask is None else np.array_equal(seen[index], mask)


def test_a_clip_without_a_surround_never_has_a_mask(shot):
    assert changes(shot(index, view=index // 40 % 2) for index in range(120)) == {}


@pytest.mark.parametrize("inside", [LETTERBOX, CIRCLE])
def test_one_mask_from_the_first_frame_through_noise_and_cuts(shot, inside):
    rng = np.random.default_rng(0)
    noise = rng.normal(0, 4, (180, 240, 1))
    frames = (
        shot(index, inside, 10, index // 50 % 2) + np.roll(noise, index) * (index // 10 % 2) for index in range(120)
    )
    assert_changes((frame.clip(0, 255).astype(np.uint8) for frame in frames), {0: inside})


def test_a_panel_stays_as_its_text_changes(shot, written):
    inside = ROWS < 152
    texts = ("", "DEPTH 18.4 m", "WARNING WARNING WARNING 888888", "1")
    assert_changes((written(shot(index, inside), (4, 157), texts[index // 5 % 4]) for index in range(100)), {0: inside})


@pytest.mark.parametrize("colour", [0, 255])
@pytest.mark.parametrize("inside", [LETTERBOX, CIRCLE])
def test_a_mask_lasts_through_a_fade_to_black_and_back(shot, inside, colour):
    gains = np.interp(range(160), [10, 25, 125, 140], [1, 0, 0, 1])
    assert_changes(((shot(i, inside, colour) * gain).astype(np.uint8) for i, gain in enumerate(gains)), {0: inside})


def test_a_surround_is_found_early_in_a_fade_from_black(shot):
    seen = changes((shot(index, LETTERBOX) * min(1, index / 25)).astype(np.uint8) for index in range(50))
    assert max(seen) <= 4
    assert np.array_equal(seen[max(seen)], LETTERBOX)


def test_darkness_that_spreads_from_a_bar_is_scene(shot):
    shade = [np.clip((ROWS - index) / 30, 0, 1)[..., None] for index in range(100)]
    assert_changes(((shot(index, LETTERBOX) * shade[index]).astype(np.uint8) for index in range(100)), {0: LETTERBOX})


def test_a_still_patch_is_given_up_when_it_moves(shot):
    frames = (shot(index, ROWS >= 40 if index < 10 else ALL, (20, 60, 90)) for index in range(20))
    assert_changes(frames, {0: ROWS >= 40, 10: None})


def test_an_edge_that_keeps_moving_is_not_followed(shot):
    seen = changes(shot(index, 90 - index <= ROWS) for index in range(80))
    assert len(seen) <= 3
    assert max(seen) < 12
    assert seen[max(seen)] is None


@pytest.mark.parametrize("view", [0, 1])
def test_layouts_are_followed_at_once(shot, view):
    layouts = [ALL, LETTERBOX, abs(ROWS - 89.5) < 50, PILLARBOX, CIRCLE, ALL]
    frames = (shot(index, layouts[index // 30], view=view * (index // 30 % 2)) for index in range(180))
    assert_changes(frames, {**{30 * at: layouts[at] for at in range(1, 5)}, 150: None})


def test_a_box_that_appears_is_found_within_two_seconds(shot):
    inside = (ROWS > 24) | (COLUMNS > 70)
    ((index, mask),) = changes(shot(index, inside if index >= 10 else ALL) for index in range(70)).items()
    assert index < 60
    assert np.array_equal(mask, inside)


def test_a_new_frame_size_starts_afresh(shot):
    frames = [shot(0, LETTERBOX), shot(1, LETTERBOX)[:, :200], shot(2)[:1, :1]]
    assert_changes(frames, {0: LETTERBOX, 1: LETTERBOX[:, :200], 2: None})


@pytest.mark.parametrize(("bits", "full_range", "step"), [(8, False, 2), (8, True, 1), (10, False, 2), (16, True, 2)])
def test_planes_of_any_depth_and_range_with_padded_rows(shot, bits, full_range, step):
    def planes(frame):
        luma = frame @ LUMA
        cb, cr = ((frame[..., channel] - luma)[::step, ::step] / 2 + 128 for channel in (2, 0))
        dtype = np.uint8 if bits == 8 else np.uint16
        scaled = (plane * 2 ** (bits - 8) for plane in (luma if full_range else 16 + luma * 219 / 255, cb, cr))
        padded = (np.pad(plane.astype(dtype), ((0, 0), (0, 16))) for plane in scaled)
        return Planes(*padded, 239, cb.shape[1], Coding(bits=bits, full_range=full_range))

    assert_changes((planes(shot(index, PILLARBOX)[:179, :239]) for index in range(5)), {0: PILLARBOX[:179, :239]})
