"""Doing for Windows' shells what others do themselves: expanding `*.JPG` and `~`."""

import glob
import os
from collections.abc import Iterable, Iterator


def expanded(words: Iterable[str]) -> Iterator[str]:
    """A pattern that matches nothing stays, to be named as a missing file. Brackets are part of a name."""
    for word in words:
        if word == "~" or word.startswith(("~/", "~\\")):
            word = os.path.expanduser(word)  # noqa: PTH111
        is_pattern = ("*" in word or "?" in word) and "://" not in word and not word.startswith("-")
        yield from (is_pattern and sorted(glob.glob(word.replace("[", "[[]")))) or [word]  # noqa: PTH207
