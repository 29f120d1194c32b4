import io
import json
import signal
from contextlib import redirect_stdout

import pytest

from unmurk.cli import main
from unmurk.media.photo import Photo, write_photo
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


@pytest.fixture
def folder(tmp_path, scene, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_photo(Photo(scene(24, 32)), tmp_path / "礁" / "a.png")
    return tmp_path


@pytest.mark.parametrize(
    "command", ["encode 礁/a.png -o 礁/a.uwc", "evaluate 礁 -m none", "enhance 礁/a.png --method none"]
)
def test_a_name_that_the_terminal_cannot_show_is_spelt_out(folder, command):
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True)) as terminal:
        assert main(command.split()) == 0
    assert rb"\u7901" in terminal.buffer.getvalue()


def test_termination_leaves_no_partial_file(folder, monkeypatch):
    def terminate(*_):
        assert callable(signal.getsignal(signal.SIGTERM))
        signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr("unmurk.metrics.uiqm", terminate)
    usual = signal.getsignal(signal.SIGTERM)
    with pytest.raises(SystemExit, match="143"):
        main(["evaluate", "礁", "-m", "none", "-o", "scores.csv"])
    assert [path.name for path in folder.iterdir()] == ["礁"]
    assert signal.getsignal(signal.SIGTERM) == usual


@pytest.mark.parametrize(
    "command", ["methods {}", "evaluate 礁 -m {}", "evaluate 礁 -o {}.csv", "live 礁/a.png {}.mp4"]
)
def test_a_path_that_the_system_refuses_gets_one_line(folder, command, capsys):
    assert main(command.format("a" * 300).split()) in (1, 2)
    assert len(capsys.readouterr().err.splitlines()) == 1
