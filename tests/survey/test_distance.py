import json

import numpy as np
import pytest
import tifffile

from unmurk import Correction, UnmurkError, enhance, enhance_many, fit
from unmurk.cli import main
from unmurk.image import from_float
from unmurk.lab import to_coded, to_linear
from unmurk.media.distance_maps import read_distance_map
from unmurk.media.photo import Photo, write_photo
from unmurk.metrics.ciede2000 import ciede2000, to_lab
from unmurk.pipeline.distances import Distances
from unmurk.pipeline.light import read_rgb8

SIZE = 60, 80
SLOPE = np.linspace(4.5, 1, SIZE[0], dtype=np.float32)[:, None].repeat(SIZE[1], axis=1)


def surface(seed):
    rng = np.random.default_rng(seed)
    return (rng.uniform(0.05, 0.95, (30, 40, 1)) * rng.uniform(0.7, 1, (30, 40, 3))).repeat(2, 0).repeat(2, 1)


def submerged(clear, metres, lamp=0):
    z = np.asarray(metres)[..., None]
    direct = to_linear(clear) * [0.6, 1, 0.9] * np.exp(-z * [0.42, 0.13, 0.17]) / z**lamp
    return from_float(to_coded(direct + [0.02, 0.16, 0.2] * (1 - np.exp(-z * [0.35, 0.18, 0.2]))), np.uint8)


def error(picture, truth):
    return ciede2000(to_lab(picture / 255), to_lab(truth)).mean()


def colmap(path, metres):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"%d&%d&1&" % metres.shape[::-1] + metres.astype("<f4").tobytes())


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    folder = tmp_path_factory.mktemp("survey")
    for seed in range(4):
        write_photo(Photo(submerged(surface(seed), SLOPE)), folder / f"photos/Réef{seed}.PNG")
        colmap(folder / f"stereo/depth_maps/réef{seed}.png.geometric.bin", SLOPE[1::2, 1::2])
        colmap(folder / f"stereo/depth_maps/réef{seed}.png.photometric.bin", SLOPE * 0)
        colmap(folder / f"stereo/normal_maps/réef{seed}.png.geometric.bin", SLOPE * 0)
    return folder


@pytest.fixture(scope="module")
def look(survey):
    return fit(survey / "photos", distance=survey / "stereo")


def test_a_photo_is_restored_from_its_own_distances_with_holes():
    seen, holed = submerged(surface(9), SLOPE), SLOPE.copy()
    holed[np.random.default_rng(0).random(SIZE) < 0.3], holed[20:26, 30:50] = np.nan, 0
    result = enhance(seen, "sea-thru", distance=holed)
    assert error(result, surface(9)) < 4 < 15 < error(seen, surface(9))
    assert np.abs(enhance(seen, "sea-thru", 0.5, distance=holed) - (result / 2 + seen / 2)).max() <= 1
    assert np.abs(enhance(seen.astype(np.uint16) * 257, distance=holed) / 257 - result).max() <= 1


def test_under_a_look_a_surface_is_the_same_from_near_and_far(look, tmp_path):
    look.save(tmp_path / "look.json")
    assert Correction.load(tmp_path / "look.json").optics == look.optics
    near, far = (enhance(submerged(surface(9), z), correction=tmp_path / "look.json", distance=z) for z in (1, 4))
    assert error(near, far / 255) < 3


def test_a_coarse_map_leaves_no_halo(look):
    metres, clear = np.where(np.arange(80) < 43, 1.0, 4.0) * np.ones((60, 1)), np.full((*SIZE, 3), 0.4)
    result = enhance(submerged(clear, metres), correction=look, distance=metres[2::5, 2::5]).astype(int)
    assert np.abs(result[:, :43] - result[0, 0]).max() <= 3
    assert np.abs(result[:, 43:] - result[0, -1]).max() <= 3


def test_altitudes_bring_lamp_lit_frames_to_agree(tmp_path):
    heights = np.linspace(1.2, 3, 12).round(2)
    for seed, z in enumerate(heights):
        write_photo(Photo(submerged(surface(seed), z, lamp=1.5)), tmp_path / f"in/{seed}.png")
    rows = "".join(
        f"C:\\dive\\{seed}.PNG;{z}\r\n".replace(f";{z}", f";{z}".replace(".", ",")) for seed, z in enumerate(heights)
    )
    (tmp_path / "log.csv").write_text("Dive 7\nFile name;Altitude (m)\n" + rows)
    flags = [str(tmp_path / "in"), "--altitudes", str(tmp_path / "log.csv")]
    assert main(["fit", *flags, "-o", str(tmp_path / "look.json")]) == 0
    options = {"altitudes": tmp_path / "log.csv", "correction": tmp_path / "look.json", "threads": 1}
    enhance_many(tmp_path / "in", tmp_path / "out", **options)
    means = [read_rgb8(tmp_path / f"out/{seed}.png").mean(axis=(0, 1)) for seed in (0, 11)]
    assert error(means[0], means[1] / 255) < 3


def test_a_photo_without_a_map_fails_alone_and_a_new_map_is_used(tmp_path, look):
    for name in "ab":
        write_photo(Photo(submerged(surface(0), SLOPE), 6), tmp_path / f"in/{name}.png")
    (tmp_path / "maps").mkdir()
    for factor in (1, 0.5):
        tifffile.imwrite(tmp_path / "maps/a_depth.tif", SLOPE * np.float32(factor))
        report = enhance_many(tmp_path / "in", tmp_path / "out", correction=look, distance=tmp_path / "maps", threads=1)
        assert report.enhanced == 1
        assert "b.png: it has no distance map in" in str(report.failures)


def test_folders_tell_two_cameras_apart(tmp_path):
    (tmp_path / "log.csv").write_text(
        "image,alt\nleft/1.jpg,2\nright/1.jpg,3\nleft/4.jpg,2\n2.jpg,\n3.jpg,1\n3.jpg,2\n"
    )
    distances = Distances.of(None, tmp_path / "log.csv")
    assert distances.for_picture(tmp_path / "right/1.tif", SIZE).metres == 3
    for name, cause in (
        ("2.jpg", "blank"),
        ("right/4.jpg", "has no altitude"),
        ("3.jpg", "more than one"),
        ("1.jpg", "more than one"),
    ):
        with pytest.raises(UnmurkError, match=cause):
            distances.for_picture(tmp_path / name, SIZE)


def test_an_exr_map_is_read(tmp_path):
    exr = pytest.importorskip("OpenEXR")
    exr.File({"type": exr.scanlineimage}, {"Y": SLOPE}).write(str(tmp_path / "map.exr"))
    assert np.array_equal(read_distance_map(tmp_path / "map.exr"), SLOPE)


@pytest.mark.parametrize("name", ["map.bin", "map.tif", "map.npy"])
@pytest.mark.parametrize("content", [b"", b"80&60&1&cut", b"II*\0cut", b"999999&999999&1&"])
def test_a_damaged_map_is_named(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UnmurkError, match=name):
        read_distance_map(tmp_path / name)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "sea-thru"}, "give --distance"),
        ({"method": "fusion", "distance": SLOPE}, "only sea-thru"),
        ({"distance": SLOPE.T}, "proportions"),
        ({"distance": SLOPE * 1000}, "in metres"),
        ({"distance": SLOPE * np.nan}, "no distance"),
        ({"distance": np.ones(5)}, "one number for each pixel"),
    ],
)
def test_a_wrong_call_names_its_fault(options, cause):
    with pytest.raises(UnmurkError, match=cause):
        enhance(submerged(surface(0), SLOPE), **options)


@pytest.mark.parametrize("size", [(1, 1), (2, 9)])
@pytest.mark.parametrize("level", [0, 0.5, 1])
def test_flat_and_tiny_pictures_stay_in_range(size, level):
    result = enhance(np.full((*size, 3), level, np.float32), distance=np.full(size, 2.0))
    assert 0 <= result.min() <= result.max() <= 1


def test_a_look_with_optics_is_never_applied_without_distances(look, tmp_path):
    seen = submerged(surface(0), SLOPE)
    for use in (
        lambda: enhance(seen, correction=look),
        lambda: look.apply(seen),
        lambda: look.save(tmp_path / "a.cube"),
    ):
        with pytest.raises(UnmurkError, match="distance"):
            use()
    look.save(tmp_path / "look.json")
    members = json.loads((tmp_path / "look.json").read_text())
    members["optics"]["veil"] = [1, float("nan"), 1]
    (tmp_path / "look.json").write_text(json.dumps(members))
    with pytest.raises(UnmurkError, match="damaged"):
        Correction.load(tmp_path / "look.json")
