import os
import subprocess
import sys
from pathlib import Path

import pytest

from unmurk.cli.patterns import expanded
from unmurk.media.photo import Photo, write_photo


def test_patterns_are_expanded_and_other_words_are_left(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("[1]").mkdir()
    for name in ("b.JPG", "a.JPG", "._a.JPG", "[1]/c.JPG"):
        Path(name).touch()
    left = ["*.MP4", "-o", "[1]", "~out", "rtsp://camera/a?b=*"]
    assert list(expanded(["*.JPG", *left])) == ["a.JPG", "b.JPG", *left]
    assert list(map(Path, expanded(["[1]/?.JPG", "~/dives"]))) == [Path("[1]/c.JPG"), Path.home() / "dives"]


@pytest.mark.skipif(os.name != "nt", reason="elsewhere the shell does it")
def test_the_command_expands_a_pattern_in_any_case(tmp_path, scene):
    for name in ("a.JPG", "b.jpg"):
        write_photo(Photo(scene(24, 32)), tmp_path / name)
    subprocess.run([sys.executable, "-m", "unmurk", "enhance", "*.JPG", "-m", "none"], cwd=tmp_path, check=True)
    assert len(list(tmp_path.glob("*-unmurk.*"))) == 2
