"""The one file from which a run resumes. It holds tensors and plain values, and loads without running code."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from typing_extensions import Self

from unmurk.atomic import atomic_path
from unmurk.errors import UnmurkError, UsageError

FORMAT_VERSION = 1


@dataclass
class Checkpoint:
    run: dict[str, Any]
    """The settings, the pairs and the process count: a resume must have the same."""
    stage: str = ""
    step: int = 0
    modules: dict[str, Any] = field(default_factory=dict)
    optimisers: list[dict[str, Any]] = field(default_factory=list)
    average: dict[str, Any] = field(default_factory=dict)
    kept: dict[str, Any] = field(default_factory=dict)
    """The network's weights that the stage will end with, unless it finds better."""
    scores: dict[str, float] = field(default_factory=dict)
    """Of the kept weights."""

    def save(self, path: Path) -> None:
        with atomic_path(path) as partial, partial.open("wb") as file:
            torch.save({"version": FORMAT_VERSION, **vars(self)}, file)

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = read_tensors(path)
        if stored.pop("version", None) != FORMAT_VERSION:
            raise UnmurkError(f"{path} is not a checkpoint of this version of unmurk")
        return cls(**stored)

    def check_same(self, run: dict[str, Any], retired: tuple[str, ...]) -> None:
        for name, value in self.run.items():
            if name not in retired and run.get(name) != value:
                raise UsageError(f"cannot resume: {name} was {value!r} and is now {run.get(name)!r}")


def read_tensors(path: Path) -> dict[str, Any]:
    """A dictionary that `torch.save` wrote."""
    try:
        return dict(torch.load(path, map_location="cpu", weights_only=True))
    except OSError as error:
        raise UnmurkError(f"cannot read {path}: {error.strerror or error}") from error
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise UnmurkError(f"cannot read {path}: it is not a PyTorch file of plain tensors") from error
