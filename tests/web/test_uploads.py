from pathlib import PurePosixPath, PureWindowsPath

from hypothesis import given
from hypothesis import strategies as st

from unmurk.web.uploads import safe_name


@given(st.lists(st.sampled_from(["..", ".", " ", "/", "\\", "C:", "\0", "\n", "\u202e", "é", "a.jpg"])).map("".join))
def test_a_safe_name_stays_inside_its_folder_on_any_system(name):
    safe = safe_name(name)
    assert safe.isprintable()
    for path in (PurePosixPath(safe), PureWindowsPath(safe)):
        assert path.name
        assert not path.anchor
        assert ".." not in path.parts


def test_an_ordinary_name_is_kept():
    assert safe_name("Red Sea/día 2/IMG_1 (copy).JPG") == "Red Sea/día 2/IMG_1 (copy).JPG"
