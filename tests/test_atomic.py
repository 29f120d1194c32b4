import pytest

from unmurk import UnmurkError
from unmurk.atomic import atomic_path, write_atomically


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
