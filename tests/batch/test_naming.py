import os
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unmurk.batch.naming import default_folder, input_names, result_names
from unmurk.batch.record import RECORD_NAME
from unmurk.errors import UsageError
from unmurk.pipeline.output import Output


@given(st.sets(st.from_regex(r"[aA](\.orf|\.png|-2)?\.(jpg|JPG|orf|png|tiff|avi|mp4)", fullmatch=True)), st.booleans())
def test_no_two_results_share_a_name(names, to_jpeg):
    results = list(result_names(sorted(names), Output("jpg" if to_jpeg else None)))
    assert len({name.lower() for name in results}) == len(names)


def test_a_raw_and_its_jpeg_both_keep_their_name():
    assert list(result_names(["P1.JPG", "P1.ORF", "P2.ORF"], Output("jpeg"))) == ["P1.JPG", "P1.ORF.jpg", "P2.jpg"]


@pytest.mark.parametrize(
    ("kind", "paths", "names"),
    [
        (PureWindowsPath, ["D:/DCIM", "E:/DCIM"], ["D/DCIM", "E/DCIM"]),
        (PureWindowsPath, ["D:/", "E:/", "C:/dives"], ["D", "E", "dives"]),
        (PureWindowsPath, ["d:/Trip/a/raw", "D:/trip/b/RAW"], ["a/raw", "b/RAW"]),
        (PureWindowsPath, ["//nas/dives/raw", "D:/raw"], ["nas-dives/raw", "D/raw"]),
        (PurePosixPath, ["/a/raw", "/b/raw"], ["a/raw", "b/raw"]),
        (PurePosixPath, ["/t/raw", "/t/raw/link/raw"], ["raw", "raw/link/raw"]),
    ],
)
def test_inputs_on_any_drive_have_names_of_their_own(kind, paths, names):
    assert input_names(list(map(kind, paths))) == names


@pytest.fixture
def card(tmp_path, monkeypatch):
    card = tmp_path / "Volumes/CARD"
    (card / "DCIM/100").mkdir(parents=True)
    monkeypatch.setattr(os.path, "ismount", lambda path: path == card)
    monkeypatch.chdir(tmp_path)
    return card


@pytest.mark.parametrize(
    ("inside", "expected"),
    [
        ("", "CARD-unmurk"),
        ("DCIM", "CARD-DCIM-unmurk"),
        ("DCIM/100", "CARD-DCIM-100-unmurk"),
        ("dives", "Volumes/CARD/dives-unmurk"),
    ],
)
def test_a_cards_results_go_to_the_current_folder(card, tmp_path, inside, expected):
    assert default_folder(card / inside) == tmp_path / expected


def test_a_cards_results_are_not_put_on_it_unasked(card, monkeypatch):
    monkeypatch.chdir(card)
    with pytest.raises(UsageError, match="give -o"):
        default_folder(Path())


def test_a_batch_that_was_begun_beside_a_drive_goes_on_there(card):
    card.with_name("CARD-unmurk").mkdir()
    (card.with_name("CARD-unmurk") / RECORD_NAME).touch()
    assert default_folder(card) == card.with_name("CARD-unmurk")
