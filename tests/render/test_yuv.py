import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from unmurk import Correction
from unmurk.planes import Coding, Planes
from unmurk.render import yuv
from unmurk.render.shrink import shrink

CODINGS = [
    Coding(),
    Coding(0.299, 0.114, full_range=True),
    Coding(0.2627, 0.0593, 10),
    Coding(bits=16, full_range=True),
]
HDR = [Coding(0.2627, 0.0593, 10, hdr=transfer, wide_gamut=True) for transfer in ("hlg", "pq")]


def codes_of(rgb, coding):
    red, green, blue = np.moveaxis(rgb.astype(float), -1, 0)
    kr, kb = coding.red_weight, coding.blue_weight
    luma = kr * red + (1 - kr - kb) * green + kb * blue
    cb, cr = (blue - luma) / (2 - 2 * kb), (red - luma) / (2 - 2 * kr)
    step, top = 2 ** (coding.bits - 8), 2**coding.bits - 1
    if coding.full_range:
        return luma * top, cb * top + 128 * step, cr * top + 128 * step
    return (16 + 219 * luma) * step, (128 + 224 * cb) * step, (128 + 224 * cr) * step


def planes_of(rgb, coding, tall=1, wide=1, interlaced=False):
    """Planes with three spare columns, which must never be written to."""
    luma, cb, cr = codes_of(rgb, coding)
    arrays = [
        np.pad(np.rint(p), ((0, 0), (0, 3)), constant_values=7) for p in (luma, *(c[::tall, ::wide] for c in (cb, cr)))
    ]
    arrays = [np.ascontiguousarray(array, np.uint8 if coding.bits == 8 else np.uint16) for array in arrays]
    return Planes(*arrays, rgb.shape[1], arrays[1].shape[1] - 3, coding, interlaced)


def busy_correction():
    rng = np.random.default_rng(0)
    maps = {"gain": 0.8 + 0.4 * rng.random((5, 4, 3)), "offset": 0.1 * rng.random((5, 4, 3))}
    return Correction(np.eye(3) + 0.1 * rng.random((3, 3)), detail=rng.random((5, 4, 1)), strength=0.8, **maps)


@given(st.integers(1, 12), st.integers(1, 520), st.sampled_from(CODINGS), st.sampled_from([(1, 1), (1, 2), (2, 2)]))
def test_planes_are_corrected_as_rgb_is(height, width, coding, sampling):
    tall, wide = sampling
    blocks = np.random.default_rng(width).uniform(0.1, 0.7, (height, width, 3))
    planes = planes_of(blocks.repeat(tall, 0).repeat(wide, 1)[:height, :width], coding, tall, wide)
    # Odd sizes end in a chroma sample that covers one pixel, not two.
    luma = planes.luma[:, :width]
    cb, cr = (plane.repeat(tall, 0).repeat(wide, 1)[:height, :width] for plane in (planes.cb, planes.cr))
    rgb = yuv.shown(Planes(*map(np.ascontiguousarray, (luma, cb, cr)), width, width, coding), height, width)
    small = shrink(rgb, 128, 128).copy()
    luma, *chroma = codes_of(busy_correction().apply(rgb, small=small), coding)

    yuv.correct(planes, busy_correction().program(small))

    assert np.abs(planes.luma[:, :-3] - luma).max() < 0.6
    for plane, full in zip((planes.cb, planes.cr), chroma, strict=True):
        full = np.pad(full, ((0, -height % tall), (0, -width % wide)), "edge")
        assert np.abs(plane[:, :-3] - full.reshape(len(plane), tall, -1, wide).mean(axis=(1, 3))).max() < 0.6
    assert all((plane[:, -3:] == 7).all() for plane in (planes.luma, planes.cb, planes.cr))


@pytest.mark.parametrize("coding", CODINGS)
def test_a_reduced_copy_is_the_area_average(scene, coding):
    picture = scene(101, 307) / np.float32(255)
    assert np.abs(yuv.shown(planes_of(picture, coding), 16, 24) - shrink(picture, 16, 24)).max() < 1.5 / 255


def test_the_fields_of_an_interlaced_frame_keep_their_own_colours():
    fields = np.array([[0.6, 0.2, 0.2], [0.1, 0.3, 0.7]])
    planes = planes_of(np.tile(fields[:, None], (4, 8, 1)), Coding(), 2, 2, interlaced=True)
    correction = Correction(np.diag([1.5, 1, 0.5]))
    for field in range(2):
        planes.cb[field::2], planes.cr[field::2] = np.rint(codes_of(fields[field], Coding())[1:])
    yuv.correct(planes, correction.program(None))
    for field in range(2):
        wanted = codes_of(fields[field] * [1.5, 1, 0.5], Coding())
        for plane, code in zip((planes.luma, planes.cb, planes.cr), wanted, strict=True):
            assert np.abs(plane[field::2, :-3] - code).max() <= 1.5


@pytest.mark.parametrize("coding", HDR)
def test_hdr_comes_back_whole_with_its_highlights_and_wide_colours(coding):
    planes = planes_of(np.random.default_rng(1).uniform(0.05, 0.95, (40, 300, 3)), coding)
    before = np.array([planes.luma, planes.cb, planes.cr], int)
    yuv.correct(planes, Correction().program(None))
    assert np.abs(np.array([planes.luma, planes.cb, planes.cr]) - before).max() <= 1


@pytest.mark.parametrize(("coding", "signals"), [(HDR[0], (0.38, 0.75, 1.0)), (HDR[1], (0.38, 0.58, 0.75))])
def test_hdr_is_shown_to_a_method_as_sdr(coding, signals):
    """The signals are BT.2408's grey card and diffuse white, and 1000 nits."""
    grey, white, highlight = yuv.shown(planes_of(np.tile(np.array(signals)[None, :, None], 3), coding), 1, 3)[0, :, 1]
    assert grey == pytest.approx(0.42, abs=0.02)
    assert 0.82 < white < highlight < 1


@pytest.mark.parametrize(("coding", "signal", "white"), [(HDR[0], 0.5, 0.75), (HDR[1], 0.45, 0.58)])
def test_a_mid_tone_stretched_to_white_lands_on_diffuse_white_not_on_the_peak(coding, signal, white):
    planes = planes_of(np.full((2, 2, 3), signal), coding)
    yuv.correct(planes, Correction(4 * np.eye(3)).program(None))
    assert (planes.luma[0, 0] - 64) / 876 == pytest.approx(white, abs=0.01)
