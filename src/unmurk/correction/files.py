"""Saving a correction as JSON or as a LUT, and loading it again."""

import json
from dataclasses import fields
from pathlib import Path

import numpy as np

from unmurk.atomic import write_atomically
from unmurk.correction.look import Look
from unmurk.correction.value import NEUTRAL, Correction
from unmurk.errors import UnmurkError, UsageError

FORMAT_VERSION = 2
SUFFIXES = (".json", ".cube")
_KIND = "unmurk correction"
_MAX_BYTES = 32 << 20
# Red is often stretched fivefold, and 33 points would round off the bend where it clips.
_CUBE_SIDE = 65
_CUBE_TITLE = f'TITLE "{_KIND}, version {FORMAT_VERSION}"'


def check_name(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise UsageError(f"cannot save a look as {path}: its name must end in .json or .cube")


def is_saved_look(path: Path) -> bool:
    """Whether `save` wrote this file."""
    try:
        with path.open("rb") as file:
            return _KIND.encode() in file.read(64)
    except OSError:
        return False


def save(correction: Correction, path: Path) -> None:
    """Write `.json`, or the global part as a `.cube` LUT."""
    check_name(path)
    write_atomically(path, (_cube(correction) if path.suffix.lower() == ".cube" else _json(correction)).encode())


def _json(correction: Correction) -> str:
    numbers = {name: np.asarray(getattr(correction, name)).tolist() for name in NEUTRAL}
    numbers |= correction.members() if isinstance(correction, Look) else {}
    members = {"kind": _KIND, "version": FORMAT_VERSION, **numbers}
    return "{\n" + ",\n".join(f'  "{name}": {json.dumps(value)}' for name, value in members.items()) + "\n}\n"


def _cube(correction: Correction) -> str:
    if isinstance(correction, Look) and correction.optics is not None:
        raise UsageError("a LUT knows no distances, so this look needs a .json file")
    levels = np.linspace(0, 1, _CUBE_SIDE, dtype=np.float32)
    blue, green, red = np.meshgrid(levels, levels, levels, indexing="ij")  # Red runs fastest.
    table = correction.global_part().apply(np.stack([red, green, blue], axis=3).reshape(_CUBE_SIDE, -1, 3))
    rows = "%.5f %.5f %.5f\n" * _CUBE_SIDE**3 % tuple(table.ravel().tolist())
    return f"{_CUBE_TITLE}\nLUT_3D_SIZE {_CUBE_SIDE}\n{rows}"


def load(path: Path) -> Correction:
    """Read a `.json` file that `save` wrote."""
    try:
        return _parse(path)
    except OSError as error:
        raise UnmurkError(f"cannot read {path}: {error.strerror}") from error
    except UnmurkError as error:
        raise UnmurkError(f"cannot use {path} as a look: {error}") from error
    except json.JSONDecodeError as error:
        raise UnmurkError(f"cannot use {path} as a look: its JSON is damaged at line {error.lineno}") from error
    except (ValueError, TypeError, KeyError, RecursionError, OverflowError) as error:
        raise UnmurkError(f"cannot use {path} as a look: it is damaged, or not one that unmurk fit wrote") from error


def _parse(path: Path) -> Correction:
    if path.suffix.lower() == ".cube":
        raise UnmurkError("a LUT is for video editors; fit to a .json file for unmurk")
    with path.open("rb") as file:
        content = file.read(_MAX_BYTES + 1)
    if len(content) > _MAX_BYTES:
        raise UnmurkError(f"it is larger than {_MAX_BYTES >> 20} MiB")
    members = json.loads(content)
    if members["kind"] != _KIND:
        raise KeyError("kind")
    if members["version"] > FORMAT_VERSION:
        raise UnmurkError(f"its format is version {members['version']}, which needs a newer unmurk")
    names = [part.name for part in fields(Correction) if part.metadata["since"] <= max(1, members["version"])]
    if missing := [name for name in names if name not in members]:
        raise UnmurkError(f"it is damaged: {missing[0]} is missing")
    with np.errstate(over="ignore"):  # A number too large for float32 is refused as not finite.
        return Look.from_members(Correction(**{name: members[name] for name in names}), members)
