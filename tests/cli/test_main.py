import json

import pytest

from unmurk.cli import main
from unmurk.methods.catalogue import CATALOGUE


def test_methods_lists_the_catalogue_and_shows_a_card(capsys):
    assert main(["methods"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == list(CATALOGUE)
    assert main(["methods", "natural"]) == 0
    assert json.loads(capsys.readouterr().out)["parameters"] > 0


@pytest.mark.parametrize(
    "command",
    ["{}", "live - - {}", "live - - --seconds {}", "live - --source={}", "enhance {}", "encode {} -o a", "methods {}"],
)
@pytest.mark.parametrize(
    "address",
    [
        "rtsp://me:secret secret@127.0.0.1/a",
        "http://127.0.0.1/a?key=secret",
        "rtsp://127.0.0.1/secret",
        "me:secret@cam",
    ],
)
def test_a_misplaced_address_gets_one_line_and_no_password(command, address, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main([word.format(address) for word in command.split()]) in (1, 2)
    (line,) = capsys.readouterr().err.splitlines()
    assert "secret" not in line
