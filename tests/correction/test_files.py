import shutil
import subprocess
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

import unmurk
from unmurk import Correction, UnmurkError


@given(st.integers(0, 99), st.integers(1, 5), st.floats(0, 1))
def test_json_reads_back_exactly(tmp_path_factory, seed, side, strength):
    random, path = np.random.default_rng(seed), tmp_path_factory.getbasetemp() / "look.JSON"
    shapes = [(3, 3), 3, (3, 6), (side, 2, 3), (side, 2, 3), (side, 2, 1)]
    saved = Correction(*map(random.random, shapes), strength)
    saved.save(path)
    assert all(np.array_equal(vars(Correction.load(path))[name], values) for name, values in vars(saved).items())


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 2', '"version": 3', "newer unmurk"),
        ('"bias": [0.0', '"bias": [NaN', "finite"),
        ('"bias": [0.0, ', '"bias": [', "shape"),
        ('"strength": 1.0', '"strength": "all"', "damaged"),
        ("}", "", "damaged"),
        ('"bias":', '"bias"', "line 5"),
        ('"bias"', '"b"', "bias is missing"),
    ],
)
def test_a_bad_look_is_named(tmp_path, old, new, cause):
    path = tmp_path / "look.json"
    Correction().save(path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(UnmurkError, match=f"look.json.*{cause}"):
        Correction.load(path)


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs FFmpeg")
def test_ffmpeg_applies_the_cube_as_unmurk_applies_the_correction(tmp_path, scene):
    curve = np.tile([0, 0.1, 0.5, 0.7, 0.9, 1], (3, 1))
    correction = Correction([[4, -0.3, 0], [0.2, 1.6, -0.1], [0, -0.2, 1.8]], [-0.1, -0.3, -0.4], curve, strength=0.9)
    correction.save(tmp_path / "look.cube")
    PIL.Image.fromarray(scene()).save(tmp_path / "in.png")
    command = ["ffmpeg", "-v", "error", "-i", "in.png", "-vf", "lut3d=look.cube", "out.png"]
    subprocess.run(command, cwd=tmp_path, check=True)
    with PIL.Image.open(tmp_path / "out.png") as result:
        assert np.abs(np.asarray(result, int) - correction.apply(scene())).max() <= 2


def test_a_version_1_look_renders_as_the_release_rendered_it(pattern):
    stored = Path(__file__).with_name("stored")
    result = unmurk.enhance(pattern, correction=stored / "version-1.json")
    assert np.abs(result - np.asarray(PIL.Image.open(stored / "version-1.png"), int)).max() <= 1
