"""`unmurk enhance` and `unmurk fit`."""

import json
import os
import signal
import subprocess
import sys

import av
import numpy as np
import pytest

from unmurk import Correction
from unmurk.cli import main
from unmurk.media.photo import Photo, write_photo
from unmurk.pipeline.light import read_rgb8
from unmurk.pipeline.stills import frame_at


@pytest.fixture(autouse=True)
def card(tmp_path, monkeypatch, scene):
    monkeypatch.chdir(tmp_path)
    write_photo(Photo(scene()), tmp_path / "card/a.jpg")
    return tmp_path / "card"


@pytest.fixture
def clip(card, scene):
    with av.open(card / "b.mp4", "w") as container:
        stream = container.add_stream("libx264", 10, {"crf": "10"}, width=160, height=120)
        for frame in [*(av.VideoFrame.from_ndarray(scene(), "rgb24") for _ in range(5)), None]:
            container.mux(stream.encode(frame))
    return card / "b.mp4"


def test_one_jpeg_says_where_it_went_and_loads_nothing_that_it_does_not_need():
    heavy = {"cv2", "av", "PIL", "pillow_heif", "tifffile", "rich.progress", "unmurk.batch.workers", "torch"}
    script = (
        f"import sys; from unmurk.cli import main; main(['enhance', 'card/a.jpg']); print({heavy} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == (f"Wrote card{os.sep}a-unmurk.jpg\nset()\n", "")


@pytest.fixture
def slate(card):
    """A large, flat frame, which the default model leaves alone."""
    write_photo(Photo(np.full((600, 800, 3), 128, np.uint8)), card / "slate.png")


@pytest.mark.parametrize(("options", "told"), [("", True), ("--strength 0", False), ("--method none", False)])
def test_a_photo_that_the_model_leaves_alone_is_explained(slate, options, told, capsys):
    assert main(["enhance", "card/slate.png", *options.split()]) == 0
    printed = capsys.readouterr()
    assert printed.out == f"Wrote card{os.sep}slate-unmurk.png\n"
    assert (f"card{os.sep}slate.png: judged to need little" in printed.err) == told


def test_a_batch_names_and_records_the_photos_that_it_left_alone(slate, capsys, tmp_path):
    assert main(["enhance", "card", "-o", "out", "--threads", "1"]) == 0
    assert capsys.readouterr().err.startswith(f"unmurk: card{os.sep}slate.png: judged to need little")
    entries = map(json.loads, (tmp_path / "out/unmurk-record.jsonl").read_text().splitlines())
    assert [entry["result"] for entry in entries if entry.get("held_back")] == ["slate.png"]


def test_one_clip_says_how_many_frames_it_has(clip, capsys):
    assert main(["enhance", "card/b.mp4", "--quality", "60"]) == 0
    assert capsys.readouterr().out == f"Wrote card{os.sep}b-unmurk.mp4 (5 frames)\n"


def test_termination_leaves_no_partial_clip(clip, card, monkeypatch):
    def terminate(*_):
        assert callable(signal.getsignal(signal.SIGTERM))
        signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr("unmurk.pipeline.frames.FrameEnhancer.enhance_planes", terminate)
    with pytest.raises(SystemExit, match="143"):
        main(["enhance", str(clip)])
    assert sorted(path.name for path in card.iterdir()) == ["a.jpg", "b.mp4"]


def test_a_clip_with_unreadable_frames_is_written_and_counts_as_a_failure(clip, capsys, tmp_path):
    with av.open(clip) as container:
        last = [packet for packet in container.demux() if packet.size][-1]
    with clip.open("r+b") as file:
        file.seek(last.pos)
        file.write(b"\xff" * last.size)
    assert main(["enhance", "card/b.mp4", "-o", "b.mp4"]) == main(["enhance", "card", "--threads", "1"]) == 1
    assert "2 files enhanced, 1 of them with unreadable frames" in capsys.readouterr().out
    assert (tmp_path / "b.mp4").exists()
    assert (tmp_path / "card-unmurk/b.mp4").exists()


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("enhance", 2),
        ("enhance missing.jpg", 1),
        ("enhance card/a.jpg --strength 2", 2),
        ("enhance card --method magic", 2),
        ("enhance card -o out.jpg", 2),
        ("enhance card --format png --max-bytes 900", 2),
        ("enhance card --correction missing.json", 1),
        ("enhance card -o card/a.jpg/out", 1),
        ("enhance rtsp://diver:secret@127.0.0.1/main", 2),
        ("fit rtsp://diver:secret@127.0.0.1/main -o look.json", 2),
        ("fit card -o look.txt", 2),
        ("fit card -o look.cube --even-lighting", 2),
        ("fit missing -o look.json", 1),
    ],
)
def test_a_failure_is_one_line_and_leaves_nothing(arguments, status, capfd, tmp_path):
    assert main(arguments.split()) == status
    (line,) = capfd.readouterr().err.splitlines()
    assert "secret" not in line
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a.jpg", "card"]


def test_one_look_for_a_card_of_photos_and_clips(card, clip, capfd, tmp_path):
    for _ in range(2):
        assert main(["fit", "card", "-o", "look.json", "--sample", "4"]) == 0
    (card / "[red]\x9b.png").write_bytes(b"")
    assert main(["enhance", "card", "-o", "out", "--correction", "look.json", "--threads", "1"]) == 1
    printed = capfd.readouterr()
    assert "2 files enhanced, 1 failed" in printed.out
    assert f"unmurk: cannot read card{os.sep}[red]\\x9b.png: it is empty\n" in printed.err
    expected = Correction.load("look.json").apply(read_rgb8(card / "a.jpg")).astype(int)
    for result in (read_rgb8(tmp_path / "out/a.jpg"), frame_at(tmp_path / "out/b.mp4", 0)):
        assert np.abs((result - expected).mean(axis=(0, 1))).max() < 5
    assert json.loads((tmp_path / "out/unmurk-record.jsonl").read_text().splitlines()[-1])["frames"] == 5


def test_fit_replaces_only_an_earlier_look(tmp_path):
    (tmp_path / "mine.json").write_text("{}")
    assert main(["fit", "card", "-o", "mine.json"]) == 1
    assert (tmp_path / "mine.json").read_text() == "{}"


def test_fit_names_an_unreadable_file_and_writes_the_look_without_it(card, capsys, tmp_path):
    (card / "100%s.png").write_bytes(b"")
    assert main(["fit", "card", "-o", "look.json"]) == 1
    assert capsys.readouterr().err == f"unmurk: cannot read card{os.sep}100%s.png: it is empty\n"
    assert (tmp_path / "look.json").exists()


def test_the_other_spellings_of_method_and_grey(tmp_path):
    for words in ("--method vivid --grey 40 120 140 -o one.png", "-m vivid --gray 40 120 140 -o two.png"):
        assert main(["enhance", "card/a.jpg", *words.split()]) == 0
    assert (tmp_path / "one.png").read_bytes() == (tmp_path / "two.png").read_bytes()


def test_a_second_name_that_does_not_exist_gets_a_hint(card, capsys):
    assert main(["enhance", "card/a.jpg", "out.jpg", "--threads", "1"]) == 1
    assert capsys.readouterr().err.endswith("if out.jpg was meant for the result, put -o before it\n")
    assert (card / "a-unmurk.jpg").exists()


def test_an_interrupted_batch_says_how_to_go_on(monkeypatch, capsys):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("unmurk.batch.run._Batch.run", interrupt)
    with pytest.raises(SystemExit, match="130"):
        main(["enhance", "card"])
    assert "the same command does the rest" in capsys.readouterr().err


@pytest.mark.parametrize("command", ["enhance card/a.jpg", "enhance card --threads 1", "fit card -o other.json"])
def test_a_method_beside_a_saved_look_is_said_to_go_unused(command, capsys):
    Correction().save("look.json")
    for method, lines in (([], 0), (["--method", "vivid"], 1)):
        assert main([*command.split(), "--correction", "look.json", *method]) == 0
        assert capsys.readouterr().err.count("--method is not used") == lines


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("enhance card --grey 70,190,140", "as in --grey 70 190 140"),
        ("enhance --gray 70,190,140 card/a.jpg card", "as in --grey 70 190 140"),
        ("fit card", "as in -o look.json"),
        ("fit card look.json", "as in -o look.json"),
        ("encode card/a.jpg", "give -o and then a name"),
        ("fit card -o look", "must end in .json or .cube"),
        ("fit card -o look.json --even-lighting", "even lighting needs at least 5 pictures"),
    ],
)
def test_a_common_slip_is_told_what_to_type(command, words, capsys):
    assert main(command.split())
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line
