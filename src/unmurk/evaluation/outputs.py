"""Matching a folder of someone's outputs to the set's pictures, whatever was added to their names."""

from collections import Counter
from collections.abc import Set
from pathlib import Path
from typing import NamedTuple

from unmurk.errors import UsageError
from unmurk.media.names import folded
from unmurk.media.pairs import pictures_by_key


class Outputs(NamedTuple):
    paths: dict[str, Path]
    """By the `folded` name of the picture that each is for."""
    suffix: str
    strays: list[Path]


def find_outputs(folder: Path, keys: Set[str], preferred: str | None = None) -> Outputs:
    """The suffix is the one that matches the most of `keys`. Of several that do, none wins, or else `preferred`."""
    found = pictures_by_key(folder)
    votes = Counter(name[cut:] for name in found for cut in _cuts(name) if name[:cut] in keys)
    most = max(votes.values(), default=0)
    best = sorted(suffix for suffix, count in votes.items() if count == most) or [""]
    chosen = preferred is not None and folded(preferred) in votes
    suffix = folded(preferred or "") if chosen else best[0]
    if suffix and not chosen and len(best) > 1:
        raise UsageError(f"{folder} has outputs that end in {best[0]!r} and in {best[1]!r}: choose with --suffix")
    paths = {key: found.pop(key + suffix) for key in keys if key + suffix in found}
    return Outputs(paths, suffix, [path for name, path in found.items() if not chosen or name.endswith(suffix)])


def _cuts(name: str) -> list[int]:
    """Not within a number or a word: 10 is no output for 1."""
    pairs = ((cut, name[cut - 1 : cut + 1]) for cut in range(1, len(name)))
    return [len(name), *(cut for cut, around in pairs if not (around.isdigit() or around.isalpha()))]
