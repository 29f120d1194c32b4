import pytest

from unmurk.errors import UsageError
from unmurk.media.pairs import Pair, find_pairs


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_pairs_by_stem_whatever_the_suffix_case_or_accent_form(tmp_path):
    touch(tmp_path, "Raw/b.1.JPG", "Raw/dive/a.png", "Raw/caf\u00e9.jpg", "Raw/lonely.jpg", "Raw/notes.txt")
    touch(tmp_path, "REFERENCE/B.1.png", "REFERENCE/dive/a.tif", "REFERENCE/cafe\u0301.jpg", "REFERENCE/a.png")
    found = find_pairs(tmp_path)
    assert [pair.name for pair in found.pairs] == ["b.1", "caf\u00e9", "dive/a"]
    assert found.pairs[0] == Pair("b.1", tmp_path / "Raw/b.1.JPG", tmp_path / "REFERENCE/B.1.png")
    assert set(found.unmatched) == {tmp_path / "Raw/lonely.jpg", tmp_path / "REFERENCE/a.png"}


def test_a_plain_folder_is_unpaired_and_hidden_files_are_skipped(tmp_path):
    touch(tmp_path, "b.jpg", "day/a.png", "._b.jpg", ".cache/c.jpg", "@eaDir/b.jpg/THUMB.jpg")
    found = find_pairs(tmp_path)
    assert found.pairs == [Pair("b", tmp_path / "b.jpg", None), Pair("day/a", tmp_path / "day/a.png", None)]
    assert found.unmatched == []


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ([], "holds no pictures"),
        (["raw/a.jpg", "reference/notes.txt"], "reference holds no pictures"),
        (["raw/a.jpg", "raw/a.png", "reference/a.png"], "differ only in suffix"),
        (["raw/a.jpg", "reference/b.jpg"], "no picture in"),
        (["input/a.jpg", "reference/a.jpg"], "no raw folder"),
        (["test/raw/a.jpg", "test/reference/a.jpg"], "give .*test instead"),
    ],
)
def test_a_folder_that_cannot_be_paired_names_the_cause(tmp_path, names, cause):
    touch(tmp_path, *names)
    with pytest.raises(UsageError, match=cause):
        find_pairs(tmp_path)


def test_a_missing_folder_is_a_wrong_call(tmp_path):
    with pytest.raises(UsageError, match="cannot read the folder"):
        find_pairs(tmp_path / "absent")
