"""Colour error of calibration on real charts, and of sea-thru on simulated scenes.

    UNMURK_DATA=... python benchmarks/survey.py [charts] [distance] [--tuning]

A scene is a land photo at made-up distances, seen band by band through a Jerlov water by a measured camera. The truth
is what that camera sees in air. The priors of sea-thru were chosen on the `--tuning` waters and photos alone.
"""

import csv
import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np

import unmurk
from unmurk.filters import resample
from unmurk.image import from_float
from unmurk.lab import to_coded, to_linear
from unmurk.media.photo import Photo, write_photo
from unmurk.metrics.chart import COLORCHECKER, patch_colours
from unmurk.metrics.ciede2000 import ciede2000, to_lab
from unmurk.pipeline.light import read_rgb8
from unmurk.survey.calibrate import calibrate_photo

DATA = Path(os.environ["UNMURK_DATA"])
BANDS = np.arange(400, 701, 10)
SIZE = 96, 128
TUNING = "--tuning" in sys.argv
WATERS = ("IB", "1C") if TUNING else ("II", "III", "3C")
SCENES, SCORED = 48, 10  # A look is fitted to the usual sample.


def difference(first, second):
    return ciede2000(to_lab(first), to_lab(second))


def charts():
    rows = []
    for name, corners in json.loads((DATA / "unpaired/colorcheck7-patches.json").read_text()).items():
        picture = read_rgb8(DATA / "unpaired/colorcheck7" / name)
        found = calibrate_photo(Photo(picture))
        raw, applied = (patch_colours(each, corners) for each in (picture, found.correction.apply(picture)))
        rows.append([difference(each, COLORCHECKER) for each in (raw, applied, found.predicted[0])])
    for label, errors in (("all 24 patches", rows), ("without white and black", np.delete(rows, [18, 23], axis=2))):
        print("{}: raw {:.1f}, applied {:.1f}, left-one-out {:.1f}".format(label, *np.mean(errors, axis=(0, 2))))


def spectra(file, *columns, kind=None):
    with (DATA / "spectra" / file).open() as lines:
        rows = [row for row in csv.DictReader(lines) if kind in (None, next(iter(row.values())))]
    known = [[(float(row["wavelength_nm"]), float(row[column])) for row in rows if row[column]] for column in columns]
    return np.array([np.interp(BANDS, *np.transpose(points)) for points in known])


class Sea:
    def __init__(self, water, rng):
        absorbed, scattered, down = spectra("jerlov_solonenko2015.csv", "a_per_m", "b_per_m", "Kd_per_m", kind=water)
        with (DATA / "spectra/camera_sensitivities.csv").open() as lines:
            camera = rng.choice(sorted({row["camera"] for row in csv.DictReader(lines)}))
        eye = spectra("camera_sensitivities.csv", "R", "G", "B", kind=camera) * spectra("d65.csv", "relative_power")
        self.eye, self.rng = (eye / eye.sum(axis=1, keepdims=True)).T, rng
        blue, red = 1 / (1 + np.exp((BANDS - 490) / 12)), 1 / (1 + np.exp((590 - BANDS) / 12))
        self.primaries = np.array([red, 1 - red - blue, blue])
        # Most scattering is by small angles, and leaves light in the picture.
        self.loss = absorbed + 0.4 * scattered
        self.light = np.exp(-down * rng.uniform(1, 5))
        self.light /= (self.light @ self.eye).max()
        self.veil = 0.15 * scattered / self.loss

    def shoot(self, photo, metres):
        """Under water with noise, as uint8, and in air."""
        surface, kept = to_linear(photo / 255) @ self.primaries, np.exp(-self.loss * metres[..., None])
        seen = (self.light * (surface * kept + self.veil * (1 - kept))) @ self.eye
        noisy = to_coded(seen) + self.rng.normal(0, 0.004, seen.shape)
        return from_float(noisy, np.uint8), to_coded(surface @ self.eye)


def terrain(rng):
    """A slope from about 1 m to 5 m in any direction, with boulders in front of it."""
    y, x = np.mgrid[-1 : 1 : SIZE[0] * 1j, -1 : 1 : SIZE[1] * 1j]
    angle = rng.uniform(0, 2 * np.pi)
    slope = np.cos(angle) * x + np.sin(angle) * y
    metres = 2.3 * 2.2 ** (slope / slope.max())
    for across, down, radius in rng.uniform([-1, -1, 0.15], [1, 1, 0.35], (4, 3)):
        metres[np.hypot(x - across, y - down) < radius] = rng.uniform(1, 2.5)
    return metres.astype(np.float32)


def distance():
    rng, rows = np.random.default_rng(int(TUNING)), []
    files = sorted((DATA / "land").glob("bsds/*" if TUNING else "coco*/*"))
    print("water: raw, natural, sea-thru by itself, with a fitted look; 1 m against 4 m: natural, the look")
    for water in WATERS:
        sea = Sea(water, rng)
        photos = [resample(read_rgb8(file), *SIZE) for file in rng.choice(files, SCENES + 1, replace=False)]
        maps = [terrain(rng) for _ in range(SCENES)]
        shots = [sea.shoot(photo, metres) for photo, metres in zip(photos, maps, strict=False)]
        with tempfile.TemporaryDirectory() as folder:
            for index, ((seen, _), metres) in enumerate(zip(shots, maps, strict=True)):
                write_photo(Photo(seen), Path(folder, f"{index}.png"))
                np.save(Path(folder, f"{index}.npy"), metres)
            look = unmurk.fit(folder, distance=folder)
        errors = []
        for (seen, truth), metres in zip(shots[:SCORED], maps, strict=False):
            ways = {"strength": 0}, {"always": True}, {"distance": metres}, {"distance": metres, "correction": look}
            errors.append([difference(unmurk.enhance(seen, **way) / 255, truth).mean() for way in ways])
        pair = {metres: sea.shoot(photos[-1], np.full(SIZE, metres))[0] for metres in (1, 4)}
        natural = [unmurk.enhance(seen, always=True) for seen in pair.values()]
        fitted = [unmurk.enhance(seen, correction=look, distance=metres) for metres, seen in pair.items()]
        # In blocks of 4 x 4, so that the two shots' noise is not counted as disagreement.
        apart = [difference(*(resample(each, 24, 32) / 255 for each in two)).mean() for two in (natural, fitted)]
        rows.append([*np.mean(errors, axis=0), *apart])
        print(water, np.round(rows[-1], 1))
    print("mean", np.mean(rows, axis=0).round(1))


if __name__ == "__main__":
    for part in [part for part in (charts, distance) if part.__name__ in sys.argv] or (charts, distance):
        part()
