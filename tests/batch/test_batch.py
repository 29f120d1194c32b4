import _thread
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import filelock
import PIL.Image
import pytest

from unmurk import Correction, UnmurkError, enhance_many, load
from unmurk.batch import identity
from unmurk.batch.record import RECORD_NAME, Record
from unmurk.cli import main
from unmurk.errors import UsageError
from unmurk.media.photo import Photo, write_photo

# Ray reads these when it is first imported. The second keeps it to the loopback address on every system.
os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}

NAMES = ["DCIM/100/A.JPG", "DCIM/100/[b]récif μ.png", "DCIM/101/A.JPG", "top.tif"]


@pytest.fixture
def card(tmp_path, scene):
    for seed, name in enumerate(NAMES):
        write_photo(Photo(scene(24, 32, seed)), tmp_path / "card" / name)
    return tmp_path / "card"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def run(*arguments, **options):
    """With a loaded method the workers are threads, which start at once."""
    return enhance_many(*arguments, method=load(), **options)


def counts(report):
    return report.enhanced, report.already_done, len(report.failures)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != RECORD_NAME)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def record(folder):
    return [json.loads(line) for line in (folder / RECORD_NAME).read_bytes().splitlines()]


def test_a_card_is_mirrored_without_its_clutter_or_earlier_results(card):
    for name in ("DCIM/100/._A.JPG", "DCIM/100/A.THM", "DCIM/100/A.xmp", ".Trashes/x.jpg", "THMBNL/C0001T01.JPG"):
        (card / name).parent.mkdir(exist_ok=True)
        (card / name).write_bytes(b"clutter")
    report = run(card, card / "one")
    assert (counts(report), report.other_files) == ((4, 0, 0), 2)
    assert counts(run(card, card / "one")) == (0, 4, 0)
    run(card, card / "two")
    assert sorted(contents(card / "one")) == sorted(contents(card / "two")) == NAMES
    header, settings, *files = record(card / "one")
    assert header["version"] == 2
    assert (settings["weights_sha256"], settings["strength"]) == (load().card.weights_hash, 1)
    assert [(entry["result"], entry["outcome"]) for entry in files] == [(name, "done") for name in NAMES]


def test_several_inputs_are_kept_apart(card, out):
    assert counts(run([card / NAMES[0], card / NAMES[2], card / "missing.jpg"], out)) == (2, 0, 1)
    assert sorted(contents(out)) == ["DCIM/100/A.JPG", "DCIM/101/A.JPG"]
    assert counts(run([card, *card.rglob("*"), card / "DCIM/.."], out)) == (2, 2, 0)


def test_without_a_destination_results_lie_beside_the_inputs(card):
    assert run(card).folders == [card.with_name("card-unmurk")]
    for _ in range(2):
        assert counts(run((card / "DCIM/100").iterdir())) == (2, 0, 0)
    assert sorted(contents(card / "DCIM/100")) == ["A-unmurk.JPG", "A.JPG", "[b]récif μ-unmurk.png", "[b]récif μ.png"]


def test_results_beside_their_originals_are_not_enhanced_again(card, out):
    for name in ("top-unmurk.tif", "top-unmurk-2.jpg", "top.tif-unmurk.png", "alone-unmurk.tif", "DCIM/top-unmurk.tif"):
        shutil.copy(card / "top.tif", card / name)
    run(card, out)
    assert sorted(contents(out)) == sorted([*NAMES, "alone-unmurk.tif", "DCIM/top-unmurk.tif"])


def test_a_rerun_does_what_is_missing_changed_or_made_otherwise(card, out, scene):
    run(card, out)
    first = contents(out)
    (out / NAMES[0]).unlink()
    write_photo(Photo(scene(24, 32, 9)), card / NAMES[1])
    os.utime(card / NAMES[2], (1, 1))
    assert counts(run(card, out)) == (2, 2, 0)
    assert [name for name in NAMES if contents(out)[name] != first[name]] == [NAMES[1]]
    assert list(contents(out / ".unmurk-replaced").values()) == [first[NAMES[1]]]  # It may have been another card's.
    for other in (
        {"strength": 0.5},
        {"quality": 70},
        {"correction": Correction()},
        {"correction": Correction(bias=[0.1] * 3)},
    ):
        assert counts(run(card, out, **other)) == (4, 0, 0)
    assert len(record(out)) == 6
    moved = [shutil.copytree(path, f"{path}-copy", copy_function=shutil.copyfile) for path in (card, out)]
    assert counts(run(*moved, **other)) == (0, 4, 0)


def test_files_that_it_did_not_write_are_replaced_only_when_told(card, out):
    (out / "DCIM/100").mkdir(parents=True)
    (out / NAMES[0]).write_bytes(b"mine")
    assert "not written by unmurk" in run(card, out).failures[card / NAMES[0]]
    (out / NAMES[1]).write_bytes(b"retouched")
    assert counts(run(card, out, strength=0.5)) == (2, 0, 2)
    assert [contents(out)[name] for name in NAMES[:2]] == [b"mine", b"retouched"]
    assert counts(run(card, out, strength=0.5, overwrite=True)) == (2, 2, 0)


def test_the_next_cards_photo_does_not_replace_the_last_ones(card, out, scene):
    for day, expected in ((1, 0), (2, 1)):
        tags = PIL.Image.Exif()
        tags[0x8769] = {0x9003: f"2020:01:0{day} 10:00:00"}
        PIL.Image.fromarray(scene(24, 32, day)).save(card / NAMES[0], exif=tags)
        report = run(card, out)
        assert len(report.failures) == expected
    assert "another original" in report.failures[card / NAMES[0]]
    assert record(out)[2]["earlier"]["taken"] == "2020:01:01 10:00:00"
    assert counts(run(card, out, overwrite=True)) == (1, 3, 0)


@pytest.mark.parametrize("on_a_card", [False, True])
@pytest.mark.parametrize("row", [0, 100, 199])
def test_a_card_with_the_same_names_clock_sizes_and_times_costs_no_result(tmp_path, out, monkeypatch, on_a_card, row):
    if on_a_card:  # There the camera sets every time.
        stat = Path.stat
        times = lambda of: {"st_mtime_ns": of.st_mtime_ns, "st_ctime_ns": 0}  # noqa: E731
        monkeypatch.setattr(Path, "stat", lambda *a, **k: os.stat_result(real := stat(*a, **k), times(real)))
    tags, frame = PIL.Image.Exif(), PIL.Image.new("RGB", (200, 200), (20, 90, 120))
    tags[0x8769] = {0x9003: "2000:01:01 00:00:00"}
    for name in ("card", "next"):
        (tmp_path / name).mkdir()
        frame.save(tmp_path / name / "P1.png", exif=tags, compress_level=0)
        os.utime(tmp_path / name / "P1.png", (1e9, 1e9))
        frame.paste((200, 0, 0), (0, row, 200, row + 1))
    assert (tmp_path / "card/P1.png").stat().st_size == (tmp_path / "next/P1.png").stat().st_size
    run(tmp_path / "card", out)
    first = contents(out)["P1.png"]
    shutil.rmtree(tmp_path / "card")
    assert counts(run((tmp_path / "next").rename(tmp_path / "card"), out)) == (1, 0, 0)
    assert contents(out)["P1.png"] != first
    assert list(contents(out / ".unmurk-replaced").values()) == [first]


def test_a_version_1_record_is_kept_whole_and_its_sources_are_read_once(card, out, monkeypatch):
    run(card, out)
    _, *lines = expected = record(out)
    old = [{key: value for key, value in line.items() if key != "source_stamp"} for line in lines]
    (out / RECORD_NAME).write_text("\n".join(map(json.dumps, [{"kind": "unmurk record", "version": 1}, *old])))
    assert counts(run(card, out)) == (0, 4, 0)
    assert record(out) == expected
    monkeypatch.setattr(identity, "file_hash", None)
    assert counts(run(card, out)) == (0, 4, 0)


@pytest.mark.parametrize("source", ["DCIM/100", "DCIM/100/A.JPG"])
def test_only_recorded_results_are_passed_over(card, out, source):
    run(card / source, card / "DCIM")
    shutil.copy(card / "top.tif", card / "DCIM/added.tif")
    report = run(card, out)
    assert sorted(contents(out)) == sorted([*NAMES, "DCIM/added.tif"])
    assert (report.earlier_results, report.other_files) == (1 if "." in source else 2, 0)
    assert run(card / "DCIM", out / "again").enhanced == 4
    shutil.copy(card / NAMES[2], card / "DCIM/A.JPG")  # An original now, under a result's name.
    assert counts(run(card, out)) == (1, 5, 0)


def test_a_folder_of_results_can_be_the_input(card, out):
    run(card, out)
    assert counts(run(out, card / "again")) == (4, 0, 0)


def test_originals_in_the_output_folder_are_named(card):
    for _ in range(2):
        assert list(run(card, card / "DCIM/101").notes.values()) == [[str(card / NAMES[2])]]


@pytest.mark.skipif(os.name == "nt", reason="needs links and named pipes")
def test_looping_links_and_pipes_cost_no_other_file(card, out):
    shutil.copy(card / "top.tif", card.parent)
    for name, target in {"self": "self", "self.jpg": "self.jpg", "DCIM/up": "..", "above": ".."}.items():
        (card / name).symlink_to(target)
    os.mkfifo(card / "pipe.jpg")
    os.mkfifo(card / "DCIM" / RECORD_NAME)
    (card / "pipe.mp4").symlink_to("pipe.jpg")
    report = run(card, out)
    assert sorted(contents(out)) == NAMES
    assert sorted(path.name for path in report.failures) == ["pipe.jpg", "pipe.mp4", "self.jpg"]
    for destination in (out, None):
        report = run([card / "pipe.jpg", card / "self.jpg", card / NAMES[0]], destination)
        assert counts(report) == (1, 0, 2)
        assert "it is a pipe" in report.failures[card / "pipe.jpg"]


def test_a_format_that_cannot_be_read_is_named(card, out):
    for name in ("GOPR0001.GPR", "A001.braw"):
        (card / name).write_bytes(bytes(100))
    report = run(card, out)
    assert (counts(report), report.other_files) == ((4, 0, 2), 0)
    assert "DNG" in report.failures[card / "GOPR0001.GPR"]


def test_stripping_locations_names_the_results_that_were_not_stripped(card, out):
    assert run(card, out).unstripped == []
    (card / NAMES[2]).unlink()
    (out / NAMES[3]).unlink()
    assert run(card, out, strip_location=True, format="png").unstripped == [out / NAMES[0], out / NAMES[2]]
    assert run(card, out, strip_location=True).unstripped == [out / NAMES[2]]


def test_stripping_locations_names_earlier_results_beside_the_originals(card):
    files = [card / NAMES[0], card / NAMES[3]]
    assert run(files, strip_location=True).unstripped == []
    report = run(files, strip_location=True, format="jpeg")
    assert report.unstripped == [card / "top-unmurk.tif"]


def test_originals_are_never_replaced(card, scene):
    write_photo(Photo(scene(8, 8)), card / "card" / "top.tif")
    before = contents(card)
    with pytest.raises(UsageError, match="folder of their own"):
        run(card, card, overwrite=True)
    assert "overwrite the original" in run(card, card.parent, overwrite=True).failures[card / "card/top.tif"]
    assert contents(card) == before


def test_a_wrong_thread_count_is_refused_before_a_folder_is_made(card, out):
    with pytest.raises(UsageError, match="threads"):
        enhance_many(card, out, correction=Correction(), threads=0)
    assert not out.exists()


def test_a_folder_takes_one_batch_at_a_time(card, out):
    with filelock.FileLock(out / ".unmurk-partial-batch/lock"), pytest.raises(UnmurkError, match="another unmurk"):
        run(card, out)


@pytest.mark.parametrize("after", [False, True])
def test_stopping_on_either_side_of_a_records_line_is_recovered(card, out, monkeypatch, after):
    run(card, out, strength=0.5)
    add = Record.add

    def stop(self, entry):
        if after:
            add(self, entry)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Record, "add", stop)
        run(card, out)
    with (out / RECORD_NAME).open("ab") as file:
        file.write(b'{"result": "to')
    assert counts(run(card, out)) == (4, 0, 0)
    assert len(record(out)) == 6


def test_a_bad_file_and_one_that_crashes_its_worker_stop_nothing(card, out, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys\n"
        "sys.addaudithook(lambda event, on: event == 'open' and 'poison' in str(on[0]) and os.kill(os.getpid(), 9))"
    )
    monkeypatch.syspath_prepend(tmp_path)
    shutil.copy(card / NAMES[0], card / "poison.jpg")
    (card / "cut.jpg").write_bytes((card / NAMES[0]).read_bytes()[:700])
    report = enhance_many(card, out, threads=1, method="none")
    assert sorted(contents(out)) == NAMES
    assert "cut short" in report.failures[card / "cut.jpg"]
    assert "poison.jpg: its worker crashed" in report.failures[card / "poison.jpg"]
    assert [entry["result"] for entry in record(out) if entry.get("outcome") == "failed"] == ["cut.jpg", "poison.jpg"]


def test_ctrl_c_stops_a_batch_whose_worker_is_busy(card, out, tmp_path, monkeypatch):
    busy = tmp_path / "busy"
    (tmp_path / "sitecustomize.py").write_text(
        f"import pathlib, time\npathlib.Path({str(busy)!r}).touch()\ntime.sleep(600)", encoding="utf-8"
    )
    monkeypatch.syspath_prepend(tmp_path)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.

    def press():
        while not busy.exists():
            time.sleep(0.01)
        _thread.interrupt_main()  # As on Windows, this ends no wait.

    threading.Thread(target=press, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        enhance_many(card, out, threads=1, method="none")
    assert [path.name for path in out.iterdir()] == [RECORD_NAME]


@pytest.fixture
def survey(tmp_path, scene):
    for seed in range(60):
        write_photo(Photo(scene(240, 320, seed)), tmp_path / "survey" / f"{seed:02}.jpg")
    run(tmp_path / "survey", tmp_path / "expected")
    return tmp_path / "survey"


def test_a_rerun_after_kill_9_gives_the_same_files(survey, out):
    with subprocess.Popen([sys.executable, "-m", "unmurk", "enhance", survey, "-o", out, "--threads", "1"]) as process:
        while not (out / "05.jpg").exists() and process.poll() is None:
            time.sleep(0.002)
        process.kill()
    report = run(survey, out)
    assert report.already_done >= 5
    assert not report.failures
    assert contents(out) == contents(out.with_name("expected"))


def test_a_cluster_that_loses_a_worker_gives_the_same_files(survey, out, tmp_path, monkeypatch):
    # Even with statistics off, Ray asks cloud metadata addresses unless this file exists.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("max_workers: 0")
    monkeypatch.setenv("HOME", str(tmp_path))
    cluster_utils, psutil = pytest.importorskip("ray.cluster_utils"), pytest.importorskip("psutil")
    from unmurk.batch.cluster import _machine_sizes, connected

    head = {"num_cpus": 1, "include_dashboard": False, "node_ip_address": "127.0.0.1", "object_store_memory": 80 << 20}
    cluster, killed = cluster_utils.Cluster(initialize_head=True, head_node_args=head), []

    def kill_half_way(done, total):
        if done == total // 2:
            ours = psutil.Process().children(recursive=True)
            killed.extend(child for child in ours if child.name().startswith(("ray::_run", "ray::IDLE")))
            for worker in killed:
                worker.kill()

    try:
        monkeypatch.chdir(tmp_path)
        with connected(cluster.address), pytest.raises(UnmurkError, match="has a GPU"):
            _machine_sizes(gpus=0.25)
        report = enhance_many(Path("survey"), Path("out"), ray=cluster.address, progress=kill_half_way)
    finally:
        cluster.shutdown()
    assert killed
    assert counts(report) == (60, 0, 0)
    assert contents(out) == contents(out.with_name("expected"))


def test_a_cluster_that_is_not_there_is_named_at_once(card, out):
    pytest.importorskip("ray")
    with socket.socket() as closed, pytest.raises(UnmurkError, match="cannot join the Ray cluster"):
        closed.bind(("127.0.0.1", 0))
        enhance_many(card, out, ray=f"127.0.0.1:{closed.getsockname()[1]}")
    with pytest.raises(UsageError, match="HOST:PORT"):
        enhance_many(card, out, ray="local")
    assert not out.exists()


@pytest.mark.parametrize("names", [["12.30.05.jpg", "12.31.jpg"], ["a.jpg", "a.png"], ["a.jpg", "a.b-unmurk.jpg"]])
def test_a_pattern_that_matches_earlier_results_enhances_only_the_originals(tmp_path, scene, names):
    for seed, name in enumerate(names):
        write_photo(Photo(scene(24, 32, seed)), tmp_path / name)
    for strength in (1, 0.5, 0.2):
        assert counts(run(tmp_path.iterdir(), format="jpeg", strength=strength)) == (2, 0, 0)


def test_the_command_names_earlier_results_that_may_hold_a_position(card, out, capsys):
    for words in ([card / NAMES[3]], [card, "-o", out]):
        assert main(["enhance", *map(str, words)]) == 0
        assert main(["enhance", *map(str, words), "--strip-location", "--format", "jpg"]) == 0
    said = capsys.readouterr()
    for path in (card / "top-unmurk.tif", out / NAMES[3]):
        assert f"{path} is from an earlier run" in said.err
    assert "2 skipped as earlier results" in said.out
