import pytest
from PIL import Image

from unmurk.cli import main


@pytest.fixture
def folder(tmp_path, scene, monkeypatch):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(scene(60, 90)).save(tmp_path / "Récif.JPG", exif=exif)
    monkeypatch.chdir(tmp_path)
    assert main(["encode", "Récif.JPG", "-o", "dive.uwc", "--max-bytes", "300"]) == 0
    return tmp_path


def test_a_photo_comes_back_upright_at_its_size(folder):
    assert (folder / "dive.uwc").stat().st_size <= 300
    assert main(["decode", "dive.uwc", "-o", "seen.png"]) == 0
    assert Image.open(folder / "seen.png").size == (60, 90)
    assert main(["decode", "dive.uwc", "-o", "seen.png", "--overwrite"]) == 0


@pytest.mark.parametrize(
    ("command", "status", "cause"),
    [
        ("decode dive.uwc -o Récif.JPG", 1, "already exists"),
        ("encode Récif.JPG -o dive.uwc", 1, "already exists"),
        ("encode Récif.JPG -o ./Récif.JPG --overwrite", 2, "overwrite the original"),
        ("encode Récif.JPG -o . --overwrite", 1, "cannot write ."),
        ("encode Récif.JPG -o new.uwc --max-bytes 10", 2, "at least 64"),
        ("encode Récif.JPG -o new.uwc --method none", 2, "UW-CVGAN model"),
        ("encode dive.uwc -o new.uwc", 1, "cannot read dive.uwc"),
        ("decode Récif.JPG -o new.png", 1, "Récif.JPG: it is not an unmurk packet"),
        ("decode absent.uwc -o new.png", 1, "absent.uwc: No such file"),
        ("decode . -o new.png", 1, "cannot decode"),
        ("decode dive.uwc -o new.txt", 2, ".png"),
    ],
)
def test_a_failure_is_one_line_and_changes_no_file(folder, capfd, command, status, cause):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert main(command.split()) == status
    (line,) = capfd.readouterr().err.splitlines()
    assert cause in line
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize("command", ["encode Récif.JPG -o new.uwc", "decode dive.uwc -o new.png"])
def test_the_result_is_named_as_by_other_commands(folder, command, capsys):
    capsys.readouterr()
    assert main(command.split()) == 0
    assert capsys.readouterr().out == f"Wrote {command.split()[-1]}\n"
