"""Settings that every recipe has, and where their values come from. Imports nothing numerical."""

import sys
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from types import UnionType
from typing import Any, ClassVar, Literal, TypeVar, get_args, get_origin

from typing_extensions import Self

from unmurk.errors import UsageError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

Value = TypeVar("Value")
Backbone = Literal["vgg19", "vgg16"]


def setting(default: Value, about: str, *, least: float = 0, most: float = float("inf"), run: bool = False) -> Value:
    """Declare a setting. A `run` setting changes how the work is done but not its result, so a resume may alter it."""
    return field(default=default, metadata={"about": about, "least": least, "most": most, "run": run})


@dataclass(frozen=True, kw_only=True)
class Settings:
    recipe: ClassVar[str]
    """The recipe's class, as module:name."""
    presets: ClassVar[dict[str, dict[str, Any]]] = {}
    added: ClassVar[dict[str, Any]] = {}
    """Settings that older checkpoints lack, with the values that stand for what those runs did."""
    retired: ClassVar[tuple[str, ...]] = ()
    """Settings that only older checkpoints have."""

    batch: int = setting(8, "Pictures in each step, for each process.", least=1)
    seed: int = setting(0, "Fixes the split, the starting weights and every sample.")
    validation: float = setting(0.1, "The share of pairs held out; 0 trains on all of them.", most=0.5)
    fold: int = setting(0, "Which share is held out, for cross-validation.")
    check_every: int = setting(500, "Steps between validation, sample pictures and checkpoints.", least=1)
    start_from: str | None = setting(None, "A method or model file to fine-tune.")
    precision: Literal["fp32", "bf16"] = setting("fp32", "bf16 is faster on a recent GPU or CPU.")
    credit: str | None = setting(None, "The data's names and authors, for the card. Default: the folder's name.")
    terms: str = setting("Those of the training data.", "The terms of use, for the card.")
    device: Literal["auto", "cpu", "cuda"] = setting("auto", "auto takes a GPU if there is one.", run=True)
    threads: int | None = setting(None, "Threads for each process.", least=1, run=True)
    workers: int = setting(0, "Processes that prepare batches; a GPU wants several.", run=True)

    def __post_init__(self) -> None:
        for declared in fields(self):
            value, least, most = getattr(self, declared.name), declared.metadata["least"], declared.metadata["most"]
            if not _is_a(value, declared.type):
                expected = getattr(declared.type, "__name__", declared.type)
                if get_origin(declared.type) is Literal:
                    expected = f"one of {', '.join(get_args(declared.type))}"
                raise UsageError(f"setting {declared.name} must be {expected}, got {value!r}")
            if isinstance(value, int | float) and not least <= value <= most:
                raise UsageError(f"setting {declared.name} must be between {least} and {most}, got {value}")

    @classmethod
    def gather(cls, preset: str | None = None, config: Path | None = None, **flags: Any) -> Self:
        """Defaults, then a preset, then a TOML file, then flags: each overrides what is before it."""
        stored = {} if config is None else _read_toml(config)
        stored_preset = stored.pop("preset", None)
        preset = preset or stored_preset
        if preset is not None and str(preset) not in cls.presets:
            raise UsageError(f"unknown preset {preset!r}: this recipe has {', '.join(cls.presets) or 'none'}")
        values = {**cls.presets.get(preset or "", {}), **stored, **flags}
        if unknown := values.keys() - {declared.name for declared in fields(cls)}:
            raise UsageError(f"unknown setting: {', '.join(sorted(unknown))}")
        return cls(**values)

    def defining(self) -> dict[str, Any]:
        """The settings that decide the result."""
        return {each.name: getattr(self, each.name) for each in fields(self) if not each.metadata["run"]}

    def inheriting(self, weights: dict[str, Any]) -> Self:
        """Filled in from the settings that made the starting `weights`, where a network needs them to run the same."""
        return self

    def continuing(self, stored: dict[str, Any]) -> Self:
        """For a run that an earlier release began: its `stored` values, wherever these are a default or a preset's."""
        if self.added.keys() <= stored.keys():
            return self
        stock = [type(self)(**values).defining() for values in ({}, *self.presets.values())]
        stored = self.added | stored
        unset = [name for name, value in self.defining().items() if any(each[name] == value for each in stock)]
        return replace(self, **{name: stored[name] for name in unset if name in stored})


def _is_a(value: object, kind: Any) -> bool:
    if get_origin(kind) is Literal:
        return value in get_args(kind)
    if isinstance(kind, UnionType):
        return any(_is_a(value, member) for member in get_args(kind))
    return type(value) is kind or (kind is float and type(value) is int)


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot read settings from {path}: {getattr(error, 'strerror', error)}") from error
    return {name.replace("-", "_"): value for name, value in values.items()}
