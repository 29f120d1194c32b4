import os
import subprocess
import sys

import pytest

from unmurk import UnmurkError
from unmurk.atomic import atomic_path, clear_abandoned, long_staging, write_atomically


def test_an_interrupted_write_leaves_what_was_there(tmp_path):
    (tmp_path / "a.txt").write_text("before")
    with pytest.raises(KeyboardInterrupt), atomic_path(tmp_path / "a.txt") as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.txt", "before")]


def test_a_file_in_the_way_is_named_as_the_cause(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UnmurkError, match="not a folder"):
        write_atomically(tmp_path / "file" / "a.txt", b"")


def test_what_a_killed_run_left_is_cleared_and_a_living_runs_work_is_not(tmp_path):
    killed = """
import os, pathlib, sys
from unmurk.atomic import atomic_path, long_staging
with long_staging(pathlib.Path(sys.argv[1])) as staged, atomic_path(staged):
    os._exit(0)
"""
    subprocess.run([sys.executable, "-c", killed, tmp_path / "a.mp4"], check=True)
    (left,) = tmp_path.iterdir()
    with long_staging(tmp_path / "b.mp4") as staged:
        staged.write_text("half")
        clear_abandoned(tmp_path)
        assert (left.exists(), staged.read_text()) == (False, "half")
    assert not any(tmp_path.iterdir())


def test_a_partial_file_without_a_lock_is_cleared_after_a_day(tmp_path):
    names = [".unmurk-partial-0123456789ab.jpg", ".unmurk-partial-notes.txt", ".unmurk-partial-ba9876543210.mp4"]
    for name in names:
        (tmp_path / name).touch()
    for name in names[1:]:
        os.utime(tmp_path / name, (1e9, 1e9))
    clear_abandoned(tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == names[:2]
