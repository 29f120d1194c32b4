import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import unmurk
from unmurk import Correction, Enhancer, LiveEnhancer
from unmurk.card import Card
from unmurk.errors import UsageError
from unmurk.methods.enhancer import Runtime
from unmurk.pipeline.frames import FrameEnhancer
from unmurk.pipeline.treatment import Treatment


class Stretch(Enhancer):
    """Stretches each channel between its extremes, so one bright pixel moves the whole picture."""

    def __init__(self):
        super().__init__(Card("stretch", ""), Runtime())
        self.calls = 0

    def analyse(self, image):
        self.calls += 1
        low, high = image.min(axis=(0, 1)), image.max(axis=(0, 1))
        return Correction(np.diag(0.8 / (high - low + 0.01)), 0.1 - 0.8 * low / (high - low + 0.01))


class Tracing(Stretch):
    """A slow method whose maps print the analysed frame's shapes."""

    realtime = False

    def analyse(self, image):
        self.calls += 1
        return Correction(offset=image[::2, ::2] - image.mean(axis=(0, 1)))


def play(method, frames, rate=30):
    steady = FrameEnhancer(Treatment.of(method))
    return [steady.enhance_image(frame, index / rate).astype(float) for index, frame in enumerate(frames)]


def with_lamp(picture, side):
    lit = picture.copy()
    lit[:side, :side] = 255
    return lit


@given(st.sampled_from([5, 24, 60]), st.integers(1, 9), st.integers(4, 40), st.sampled_from(["natural", Stretch()]))
def test_a_blinking_lamp_leaves_the_opposite_corner_alone(scene, rate, period, side, method):
    noise = np.random.default_rng(0).integers(0, 3, (20, 120, 160, 3), np.uint8)
    frames = [with_lamp(scene() + grain, side * (index // period % 2)) for index, grain in enumerate(noise)]
    corners = [frame[-30:, -30:].mean(axis=(0, 1)) for frame in play(method, frames, rate)]
    assert np.abs(np.diff(corners, axis=0)).max() <= 0.5


def test_the_bound_holds_while_the_rest_of_the_picture_moves(scene):
    frames, still = [], scene()
    for index in range(45):
        frames.append(with_lamp(np.roll(still, index, axis=1), 20 * (index // 8 % 2)))
        frames[-1][-30:, -30:] = still[-30:, -30:]
    method = Stretch()
    corners = [frame[-25:, -25:].mean(axis=(0, 1)) for frame in play(method, frames)]
    assert method.calls > 10
    assert 0.05 < np.abs(np.diff(corners, axis=0)).max() <= 0.5


@pytest.mark.parametrize("speed", [0, 2, 12])
@pytest.mark.parametrize("change", ["other water", "lamps off"])
def test_the_look_settles_at_once_after_a_cut(scene, speed, change):
    first = scene()
    second = {"other water": scene(seed=3)[..., [0, 2, 1]], "lamps off": first // 3}[change]
    frames = [np.roll(first, speed * index, axis=1) for index in range(12)]
    frames += [second] * 2
    assert np.abs(play(Stretch(), frames)[-1] - play(Stretch(), [second])[0]).max() <= 1


def test_a_cut_between_scenes_of_one_colour_is_seen(scene):
    assert np.array_equal(play(Stretch(), [scene()] * 5 + [scene(seed=1)])[-1], play(Stretch(), [scene(seed=1)])[0])


def test_smoothing_goes_by_seconds_and_follows_a_gradual_change(scene):
    def reddening(rate, seconds):
        shares = (0.3 * min(index / rate, 1) for index in range(seconds * rate + 1))
        return [(scene() * [1 + share, 1, 1 - 0.8 * share]).astype(np.uint8) for share in shares]

    slow, fast = (play(Stretch(), reddening(rate, 3), rate) for rate in (15, 60))
    settled = play(Stretch(), reddening(1, 1)[-1:])[0]
    assert np.abs(slow[15] - settled).mean() > 3
    assert np.abs(slow[15] - fast[60]).mean() < 0.25 * np.abs(slow[15] - settled).mean()
    assert max(np.abs(slow[-1] - settled).mean(), np.abs(fast[-1] - settled).mean()) < 2


def under(picture, gain):
    return (picture * float(gain)).clip(0, 255).round().astype(np.uint8)


def clipped(frame):
    return (frame.max(axis=2) >= 253).mean()


@pytest.mark.parametrize("method", ["natural", "fusion", Stretch()])
@pytest.mark.parametrize(("start", "seconds", "rate"), [(0, 1, 30), (0, 0.2, 30), (0.4, 0.5, 60), (0.6, 3, 10)])
@pytest.mark.parametrize("speed", [0, 1])
def test_a_fade_in_or_an_exposure_ramp_clips_no_more_than_the_steady_scene(scene, method, start, seconds, rate, speed):
    gains = np.interp(np.arange(int((seconds + 0.7) * rate)) / rate, [0.2, 0.2 + seconds], [start, 1])
    frames = [np.roll(scene(60, 80), speed * index, axis=1) for index in range(len(gains))]
    steady = max(map(clipped, play(method, frames, rate)))
    assert max(map(clipped, play(method, map(under, frames, gains), rate))) <= steady + 0.03


@pytest.mark.parametrize("method", ["natural", "fusion", Stretch()])
@pytest.mark.parametrize("gain", [1.02, 1.05, 1.5, 0.8, 0])
@pytest.mark.parametrize("speed", [0, 1])
def test_one_flash_leaves_the_next_frames_alone(scene, method, gain, speed):
    frames = [np.roll(scene(), speed * index, axis=1) for index in range(16)]
    flashed = [under(frame, gain if index == 8 else 1) for index, frame in enumerate(frames)]
    for plain, after in list(zip(play(method, frames), play(method, flashed), strict=True))[9:]:
        assert np.abs(plain - after).mean(axis=(0, 1)).max() <= 2


def test_a_small_change_that_lasts_is_followed(scene):
    spot = scene()
    spot[:20, :20] = spot.max(axis=(0, 1)) + 8
    assert np.abs(play(Stretch(), [scene()] + [spot] * 200)[-1] - play(Stretch(), [spot])[0]).mean() < 1


def test_black_frames_are_not_amplified():
    noise = np.random.default_rng(0).integers(0, 5, (3, 60, 80, 3), np.uint8)
    assert np.array_equal(play(Stretch(), noise), noise)


def test_a_slow_method_analyses_once_a_second_and_leaves_no_ghost():
    stripes = np.broadcast_to((110 + 20 * np.sin(np.arange(160) * np.pi / 8))[:, None], (120, 160, 3)).astype(np.uint8)
    method = Tracing()
    frames = [np.roll(stripes, index, axis=1) for index in range(75)]
    assert max(np.abs(out - frame).max() for out, frame in zip(play(method, frames), frames, strict=True)) < 6
    assert 2 <= method.calls <= 5


def test_a_slow_method_never_holds_up_a_feed(scene):
    release = threading.Event()

    class Stuck(Tracing):
        def analyse(self, image):
            assert self.calls == 0 or release.wait(20)
            return super().analyse(image)

    method = Stuck()
    enhancer = LiveEnhancer(method)
    for index in range(10):
        enhancer(scene(seed=index), index)
    assert method.calls == 1
    release.set()


@pytest.mark.parametrize(("dtype", "white"), [(np.uint8, 255), (np.uint16, 65535), (np.float32, 1)])
def test_the_first_frame_is_enhanced_as_a_photo_is(scene, dtype, white):
    frame = (scene() * (white / 255)).astype(dtype)
    result = LiveEnhancer(strength=0.8, warmth=0.2)(frame)
    assert result.dtype == dtype
    assert np.abs(result - unmurk.enhance(frame, strength=0.8, warmth=0.2).astype(float)).max() <= white / 250


def test_a_locked_correction_is_applied_as_it_is(scene):
    correction = Correction(np.diag([2, 1, 1]))
    enhancer = LiveEnhancer(correction=correction)
    for frame in (scene(), scene(50, 33, seed=1), scene() // 40):
        assert np.array_equal(enhancer(frame), correction.apply(frame))


def test_reset_and_wrong_calls(scene):
    enhancer, lit = LiveEnhancer(Stretch()), with_lamp(scene(), 10)
    enhancer(scene())
    enhancer.reset()
    assert np.array_equal(enhancer(lit), LiveEnhancer(Stretch())(lit))
    for arguments in ([scene()[..., 0]], [scene(), float("nan")]):
        with pytest.raises(UsageError):
            enhancer(*arguments)
