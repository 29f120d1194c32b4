import subprocess
import sys
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import unmurk
from unmurk import codec, metrics
from unmurk.codec import models
from unmurk.codec.packet import MAGIC, MAX_BYTES, pack, unpack
from unmurk.errors import UnmurkError, UsageError
from unmurk.filters import resample
from unmurk.image import from_float, to_float
from unmurk.methods.catalogue import WEIGHTS

STORED = sorted(Path(__file__).with_name("stored").glob("*.uwc"))


@pytest.fixture(scope="module")
def packet(scene):
    return codec.encode(scene(), 400)


@pytest.fixture
def other_model(tmp_path):
    model = onnx.load(WEIGHTS / "uw-cvgan.onnx")
    model.doc_string = "Another file, so another hash."
    onnx.save(model, tmp_path / "other.onnx")
    return tmp_path / "other.onnx"


@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.stem)
def test_a_stored_packet_decodes_as_it_always_did(stored):
    """If this fails after new weights, keep the old file as weights/uw-cvgan-HASH.onnx. Never change these files."""
    expected = np.array(Image.open(stored.with_suffix(".png")), int)
    assert np.abs(codec.decode(stored.read_bytes()) - expected).max() <= 1


def test_the_bundled_weights_have_a_stored_packet(packet):
    assert unpack(packet)[0].weights in [unpack(path.read_bytes())[0].weights for path in STORED]


def test_a_packet_finds_its_retired_decoder(scene, other_model, monkeypatch):
    made = codec.encode(scene(), 400, method=other_model)
    name = unpack(made)[0].weights.hex()
    with pytest.raises(UnmurkError, match=f"made with weights {name}"):
        codec.decode(made)
    expected = codec.decode(made, method=other_model)
    other_model.rename(other_model.with_name(f"uw-cvgan-{name}.onnx"))
    monkeypatch.setattr(models, "WEIGHTS", other_model.parent)
    assert np.array_equal(codec.decode(made), expected)


def test_the_wrong_model_is_refused(packet, scene, other_model):
    with pytest.raises(UnmurkError, match="made with weights"):
        codec.decode(packet, method=other_model)
    with pytest.raises(UsageError, match="UW-CVGAN model"):
        codec.encode(scene(), method="fusion")


@given(st.integers(1, 400), st.integers(1, 400), st.integers(64, 3000))
def test_any_size_comes_back_within_the_budget(scene, height, width, budget):
    made = codec.encode(scene(height, width), budget)
    assert len(made) <= budget
    picture = codec.decode(made)
    assert (picture.shape, picture.dtype) == ((height, width, 3), np.uint8)


@pytest.mark.parametrize("size", [(1, 65_535), (3000, 2)])
def test_a_strip_comes_back(size):
    assert codec.decode(codec.encode(np.full((*size, 3), 90, np.uint8))).shape == (*size, 3)


def test_quantising_one_tile_costs_next_to_nothing(scene):
    image = scene(256, 256)
    made = codec.encode(image, tiles=1)
    assert len(made) <= 2700
    assert metrics.psnr(codec.decode(made), unmurk.enhance(image, "uw-cvgan")) > 45


def test_more_bytes_buy_more_detail(scene):
    image = scene(300, 400)
    image[::25] = image[:, ::25] = 200

    def fine(picture):
        grey = to_float(picture).mean(2, keepdims=True)
        return (grey - resample(resample(grey, 30, 40), 300, 400)).ravel()

    likeness = [np.corrcoef(fine(image), fine(codec.decode(codec.encode(image, n))))[0, 1] for n in (150, 2700, 16_000)]
    assert likeness[0] + 0.05 < likeness[1] < likeness[2] - 0.05


def test_tiles_share_one_look(scene):
    image = scene(256, 256)
    image[:, 128:] //= 2
    one, four = (resample(codec.decode(codec.encode(image, 9000, tiles=n)), 4, 4) for n in (1, 4))
    assert metrics.psnr(one, four) > 26


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_depth_does_not_change_the_picture(scene, dtype):
    deep = codec.encode(from_float(to_float(scene()), dtype))
    assert metrics.psnr(codec.decode(deep), codec.decode(codec.encode(scene()))) > 45


@given(st.data())
def test_a_cut_padded_or_damaged_packet_is_refused(packet, data):
    place = data.draw(st.integers(0, len(packet) - 1))
    changed = bytearray(packet)
    changed[place] ^= data.draw(st.integers(1, 255))
    for broken in (packet[:place], changed, packet + data.draw(st.binary(min_size=1, max_size=9))):
        with pytest.raises(UnmurkError, match=r"empty|not an unmurk packet|cut short or damaged"):
            codec.decode(broken)


@given(st.binary(max_size=100))
def test_foreign_bytes_are_refused(content):
    for start in (b"", b"\xff\xd8\xff", MAGIC + b"\1"):
        with pytest.raises(UnmurkError):
            codec.decode(start + content)


@given(st.integers(12_300, 65_535), st.integers(12_300, 65_535), st.integers(16, 255), st.integers(16, 255))
def test_a_huge_claim_is_refused(packet, width, height, rows, columns):
    header, payload = unpack(packet)
    for claim in ({"width": width, "height": height}, {"rows": rows, "columns": columns}, {"width": 0}, {"rows": 0}):
        with pytest.raises(UnmurkError, match="claims"):
            codec.decode(pack(replace(header, **claim), payload))


@pytest.mark.filterwarnings("error")
@given(st.binary(max_size=200), st.integers(0, 255))
def test_noise_under_a_right_checksum_is_only_an_ugly_picture(packet, payload, step_code):
    header = replace(unpack(packet)[0], step_code=step_code)
    assert codec.decode(pack(header, payload)).shape == (header.height, header.width, 3)


def test_a_later_version_and_an_endless_packet_are_named(packet):
    later = MAGIC + b"\2" + packet[3:-4]
    with pytest.raises(UnmurkError, match=r"version 2.*newer unmurk"):
        codec.decode(later + zlib.crc32(later).to_bytes(4, "big"))
    with pytest.raises(UnmurkError, match="past the limit"):
        codec.decode(packet + bytes(MAX_BYTES))


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"max_bytes": 63}, "at least 64"), ({"max_bytes": 1e3}, "whole"), ({"tiles": 0}, "between 1 and 255")],
)
def test_a_wrong_call_names_its_fault(scene, options, cause):
    with pytest.raises(UsageError, match=cause):
        codec.encode(scene(), **options)


def test_a_picture_past_the_limits_is_refused():
    with pytest.raises(UnmurkError, match="65,535 a side"):
        codec.encode(np.zeros((1, 65_536, 3), np.uint8))


def test_packets_need_no_pytorch():
    script = (
        "import sys; sys.modules.update(torch=None, onnx=None); import numpy; from unmurk import codec;"
        "codec.decode(codec.encode(numpy.zeros((9, 9, 3), 'u1')))"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_t90_gains_at_least_2_5_db_from_real_packets(data):
    from unmurk.evaluation.protocol import resized
    from unmurk.media.pairs import find_pairs
    from unmurk.pipeline.light import read_rgb8

    gains = []
    for pair in find_pairs(data / "uieb" / "test").pairs[::3]:
        raw, reference = (resized(read_rgb8(path), 256, 256) for path in (pair.raw, pair.reference))
        gains.append(metrics.psnr(codec.decode(codec.encode(raw)), reference) - metrics.psnr(raw, reference))
    assert np.mean(gains) > 2.5
