"""The bundled methods, and loading one by name or from a file."""

import os
import stat
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from pkgutil import resolve_name

from unmurk.card import Card
from unmurk.errors import UnmurkError, UsageError
from unmurk.methods.enhancer import Enhancer, Runtime

Method = str | os.PathLike[str] | Enhancer
"""A name, a model file, a training run's folder, or a method that is loaded already."""

WEIGHTS = Path(__file__).with_name("weights")
DEFAULT_METHOD = "natural"
RUN_MODEL = "model.onnx"
"""The model file in a training run's folder."""


@dataclass(frozen=True)
class Entry:
    summary: str
    runner: str
    """The enhancer's class within this package, imported only when the method is used."""
    weights: str | None = None
    baseline: bool = False
    """Whether it is there to be compared with, rather than to be used."""
    needs_distance: bool = False


_RUNNERS = {
    "correction": "predicted:Predicted",
    "ccl-net": "ccl_net:CclNet",
    "ccl-net-fast": "ccl_net:CclNetFast",
    "uw-cvgan": "uw_cvgan:UwCvgan",
}

CATALOGUE = {
    "natural": Entry("True-to-life colour in real time; the default", _RUNNERS["correction"], "natural.onnx"),
    "tiny": Entry("A smaller natural, for vehicles and small boards", _RUNNERS["correction"], "tiny.onnx"),
    "vivid": Entry("Natural, with more colour and clarity", "vivid:Vivid", "natural.onnx"),
    "ccl-net": Entry("CCL-Net (Liu et al. 2024), exactly; slow on a CPU", _RUNNERS["ccl-net"], "ccl-net.onnx"),
    "ccl-net-fast": Entry("CCL-Net with its colour stage on a reduced copy", _RUNNERS["ccl-net-fast"], "ccl-net.onnx"),
    "uw-cvgan": Entry("A small UW-CVGAN (Pucci et al. 2023); made for packets", _RUNNERS["uw-cvgan"], "uw-cvgan.onnx"),
    "fusion": Entry("An approximation of colour balance and fusion (Ancuti et al. 2018)", "fusion:Fusion"),
    "mlle": Entry("An approximation of MLLE (Zhang et al. 2022)", "mlle:Mlle"),
    "sea-thru": Entry(
        "Physical restoration from distances (Akkaynak and Treibitz 2019)", "sea_thru:SeaThru", needs_distance=True
    ),
    "smbl": Entry("A baseline: modelled background light (Song et al. 2020)", "priors:Smbl", baseline=True),
    "ulap": Entry("A baseline: the light attenuation prior (Song et al. 2018)", "priors:Ulap", baseline=True),
    "udcp": Entry("A baseline: the underwater dark channel prior (Drews et al. 2013)", "priors:Udcp", baseline=True),
    "levels": Entry("A baseline: the formula that natural starts from, alone", "baselines:Levels", baseline=True),
    "stretch": Entry("A baseline: each channel between its 1% tails", "baselines:Stretch", baseline=True),
    "grey-world": Entry("A baseline: each channel scaled to one mean", "baselines:GreyWorld", baseline=True),
    "none": Entry("The input as it is, for tables", "enhancer:SavedLook", baseline=True),
}


_DENOISING = "natural", "tiny", "vivid"
"""The rest stay exact unless asked, for surveys and tables."""


def model_path(name_or_path: str) -> Path:
    """The model file of a bundled method or of a training run's folder, or else the path itself."""
    entry = CATALOGUE.get(name_or_path.lower())
    return WEIGHTS / entry.weights if entry and entry.weights else _file_at(name_or_path)


def _file_at(path: str | os.PathLike[str]) -> Path:
    return Path(path, RUN_MODEL) if os.path.isdir(path) else Path(path)  # noqa: PTH112


def load(
    name_or_path: str | os.PathLike[str] = DEFAULT_METHOD,
    *,
    device: str = "cpu",
    threads: int | None = None,
    working_size: int | None = None,
) -> Enhancer:
    """A bundled method by name, or by path a model file or a training run's folder. Recent ones stay loaded."""
    runtime = Runtime(device, threads, working_size)
    if isinstance(name_or_path, str) and name_or_path.lower() in CATALOGUE:
        return _bundled(name_or_path.lower(), runtime)
    path = _file_at(name_or_path)
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError, ValueError):
        status = None
    except OSError as error:
        raise UnmurkError(f"cannot use {path} as a model: {error.strerror}") from error
    if status and stat.S_ISREG(status.st_mode):
        return _from_file(path.absolute(), (status.st_ino, status.st_mtime_ns, status.st_size), runtime)
    if path.suffix.lower() == ".onnx":
        raise UsageError(f"model file {path} does not exist")
    raise UsageError(f"unknown method {str(name_or_path)!r}: choose from {', '.join(CATALOGUE)}, or give a model file")


@lru_cache(maxsize=32)
def _bundled(name: str, runtime: Runtime) -> Enhancer:
    entry = CATALOGUE[name]
    runner = resolve_name(f"{__package__}.{entry.runner}")
    if entry.weights is None:
        return runner(Card(name, entry.summary), runtime)
    from unmurk.methods.model_file import read_model

    try:
        model = read_model(WEIGHTS / entry.weights)
    except UnmurkError as error:
        raise UnmurkError(f"cannot load the bundled {entry.weights} ({error}): install unmurk again") from error
    method = runner(replace(model, card=replace(model.card, name=name, summary=entry.summary)), runtime)
    method.denoises = name in _DENOISING
    return method


@lru_cache(maxsize=4)
def _from_file(path: Path, _version: tuple[int, ...], runtime: Runtime) -> Enhancer:
    from unmurk.methods.model_file import read_model

    try:
        model = read_model(path)
        if model.card.kind not in _RUNNERS:
            raise UnmurkError(f"its kind, {model.card.kind!r}, is not one that this unmurk runs")
        return resolve_name(f"{__package__}.{_RUNNERS[model.card.kind]}")(model, runtime)
    except UsageError:
        raise
    except UnmurkError as error:
        raise UnmurkError(f"cannot use {path} as a model: {error}") from error
