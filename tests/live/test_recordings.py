"""Recordings: of the camera's own packets, and of the corrected picture."""

import os
import signal
import subprocess
import time
from datetime import datetime

import av
import numpy as np
import pytest

from unmurk import UnmurkError
from unmurk.media.video.frames import orientation_of
from unmurk.pipeline.live import enhance_live

from . import rig
from .rig import RATE, REDDER, decoded, filming, listening, live, needs, needs_linux, until

REORDERED = {"bf": "2", "g": "5", "x264-params": "b-adapt=0:rc-lookahead=0:scenecut=0"}


def ramp(index):
    return 20 + 6 * index


def packets(path):
    with av.open(path) as container:
        return [bytes(packet) for packet in container.demux(video=0) if packet.size]


def began(path):
    with av.open(path) as container:
        return datetime.fromisoformat(container.metadata["creation_time"].replace("Z", "+00:00")).timestamp()


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_the_original_is_the_cameras_own_packets_and_both_know_when_they_began(tmp_path, suffix):
    source = rig.film(tmp_path / "camera.mp4", 10, muxer="mp4", coding=REORDERED, colour=ramp)
    raw, corrected, before = tmp_path / f"raw{suffix}", tmp_path / f"corrected{suffix}", time.time()
    enhance_live(str(source), str(corrected), REDDER, record_original=raw)
    assert packets(raw) == packets(source)
    times = decoded(raw)[1]
    assert times - times[0] == pytest.approx(np.arange(10) / RATE, abs=0.001)
    assert all(before - 1 <= began(path) <= time.time() for path in (raw, corrected))


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
def test_the_original_runs_on_across_a_reconnection_and_a_new_size_gets_a_new_file(tmp_path, suffix):
    raw = tmp_path / f"raw{suffix}"
    with listening("tcp") as (listener, address), live(address, tmp_path / "out.mkv", record_original=raw) as run:
        for size in ((48, 64), (48, 64), (96, 128)):
            with filming(listener, size=size, coding=REORDERED, colour=ramp, frames=10, paced=False) as sender:
                sender.result()
        run.until(lambda status: status.frames + status.dropped >= 30)
    sent = decoded(rig.film(tmp_path / "sent.ts", 10, coding=REORDERED, colour=ramp))[0]
    found, times = decoded(raw)
    assert np.array_equal(found, [*sent, *sent])
    assert np.delete(np.diff(times), 9) == pytest.approx(1 / RATE, abs=0.001)
    assert times[10] - times[9] > 1 / RATE
    assert decoded(raw.with_stem("raw-2"))[0].shape == (10, 96, 128, 3)


def test_a_stream_that_is_joined_part_way_is_kept_from_its_next_key_frame(tmp_path):
    whole = rig.film(tmp_path / "whole.h264", 15, muxer="h264", colour=ramp)
    with listening("tcp") as (listener, address), live(address, "out.mkv", record_original="raw.mp4") as run:
        with listener.accept()[0] as link:
            link.sendall(b"".join(packets(whole)[2:]))
        run.until(lambda status: status.frames + status.dropped >= 10)
    assert np.array_equal(decoded("raw.mp4")[0], decoded(whole)[0][5:])


@needs("ffmpeg")
@pytest.mark.parametrize("coding", ["rawvideo -pix_fmt yuyv422", "mjpeg -pix_fmt yuvj422p"])
def test_what_usb_cameras_send_is_kept_in_matroska_and_refused_by_name_elsewhere(clip, coding):
    subprocess.run(["ffmpeg", "-v", "error", "-i", clip, "-frames", "3", "-c", *coding.split(), "usb.avi"], check=True)
    enhance_live("usb.avi", "out.mkv", REDDER, record_original="raw.mkv")
    assert np.array_equal(decoded("raw.mkv")[0], decoded("usb.avi")[0])
    with pytest.raises(UnmurkError, match=r"raw\.ts: this container cannot hold"):
        enhance_live("usb.avi", "all the same.mkv", REDDER, record_original="raw.ts")
    assert decoded("all the same.mkv")[0][..., 0].min() > 100


def test_recordings_keep_the_way_up(tmp_path):
    with av.open(tmp_path / "turned.mp4", "w") as out:
        video = out.add_stream("libx264", RATE, width=64, height=48)
        video.set_display_matrix([0, 65536, 0, -65536, 0, 0, 0, 0, 1 << 30])
        out.mux([*video.encode(av.VideoFrame(64, 48)), *video.encode()])
    enhance_live(str(tmp_path / "turned.mp4"), "out.mp4", REDDER, record_original="raw.mp4")
    for path in ("out.mp4", "raw.mp4"):
        with av.open(path) as container:
            assert orientation_of(next(container.decode(video=0))) == 6


def test_recordings_reach_the_disk_while_they_grow(tmp_path, monkeypatch):
    synced, really_sync = set(), os.fsync
    monkeypatch.setattr("os.fsync", lambda file: synced.add(os.fstat(file).st_size) or really_sync(file))
    with rig.watching(tmp_path / "out.ts"):
        until(lambda: len(synced) > 2)


@needs_linux
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 0), ("SIGKILL", -9)])
def test_recordings_play_however_the_run_ends(tmp_path, name, status):
    mp4, mkv, raw = (tmp_path / each for each in ("dive.mp4", "dive.mkv", "raw.mp4"))
    with (
        listening("tcp") as (listener, address),
        rig.command(address, mp4, mkv, "--record-original", raw, "--method", "none") as process,
        filming(listener, coding=rig.PROMPT | {"g": "1000"}),
    ):
        until(lambda: raw.exists() and min(path.read_bytes().count(b"moof") for path in (mp4, raw)) > 1)
        process.send_signal(getattr(signal, name))
        assert process.wait(60) == status
    assert all(len(decoded(path)[0]) >= 5 for path in (mp4, mkv, raw))
