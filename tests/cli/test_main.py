import json

import pytest

from unmurk.cli import main
from unmurk.methods.catalogue import CATALOGUE


@pytest.mark.parametrize("words", [["polish"], ["live", "-", "-", "--seconds", "rtsp://me:secret@camera/main"]])
def test_a_wrong_call_gets_one_line_and_no_password(words, capsys):
    assert main(words) == 2
    message = capsys.readouterr().err
    assert message.count("\n") == 1
    assert "secret" not in message


def test_methods_lists_the_catalogue_and_shows_a_card(capsys):
    assert main(["methods"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == list(CATALOGUE)
    assert main(["methods", "natural"]) == 0
    assert json.loads(capsys.readouterr().out)["parameters"] > 0
