import random
from pathlib import PurePosixPath, PureWindowsPath

import anyio
import pytest
from hypothesis import given
from hypothesis import strategies as st

from unmurk.web.uploads import CHUNK_BYTES, safe_name, store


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


@pytest.mark.parametrize("size", [0, 10, CHUNK_BYTES, 2 * CHUNK_BYTES + 70_001])
def test_a_body_is_stored_whole_however_it_is_divided(size, tmp_path):
    body = random.Random(0).randbytes(size)

    async def chunks():
        for start in range(0, size, 65_536):
            yield body[start : start + 65_536]

    anyio.run(store, chunks(), tmp_path / "body")
    assert (tmp_path / "body").read_bytes() == body
