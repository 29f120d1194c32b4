import numpy as np
import pytest

from unmurk.media.video.stills import clip_seconds
from unmurk.pipeline.stills import frame_at, sample_frames


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.mts", "a.avi", "a.h264"])
def test_single_frames(make, name, played, psnr):
    source = make(name, frames=100, options={"g": "30", "crf": "5"})
    frames = played(source).rgb()

    def index_of(picture):
        return int(np.abs(frames[:96] - picture).mean(axis=(1, 2, 3)).argmin())

    assert clip_seconds(source) == pytest.approx(4, abs=0.1)
    slack = 3 * (name == "a.avi")  # AVI has no display times, so reordered frames come late.
    assert [index_of(frame_at(source, t)) for t in (-1, 0, 0.05, 1.19, 2.5)] == pytest.approx(
        [0, 0, 1, 29, 62], abs=slack
    )
    assert psnr(frame_at(source, 99), frames[-1]) > 38
    assert [index_of(frame) for frame, _ in sample_frames(source, 4)] == pytest.approx([12, 37, 62, 87], abs=slack)


def test_a_recording_whose_clock_starts_late_is_sampled_throughout(make):
    source = make("late.mkv", stamps=range(100_000, 100_480, 40))
    assert clip_seconds(source) == pytest.approx(0.48, abs=0.05)
    assert len({frame.tobytes() for frame, _ in sample_frames(source, 4)}) == 4


def test_a_short_clip_gives_each_frame_once(make):
    assert len(list(sample_frames(make(frames=2), 30))) == 2
