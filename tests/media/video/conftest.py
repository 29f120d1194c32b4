from fractions import Fraction

import av
import numpy as np
import pytest

from unmurk import Correction
from unmurk.media.video.frames import EXACT
from unmurk.pipeline.output import Output
from unmurk.pipeline.treatment import Treatment
from unmurk.pipeline.video import enhance_video


@pytest.fixture
def make(tmp_path, scene):
    """Writes a slowly panning clip."""

    def make(name="clip.mp4", codec="libx264", pixels="yuv420p", size=(64, 96), frames=12, **more):
        stamps = more.get("stamps", range(0, 40 * frames, 40))
        with av.open(tmp_path / name, "w", more.get("format"), container_options=more.get("muxer", {})) as out:
            out.metadata.update(more.get("tags", {}))
            time_base = Fraction(1, 25 if name.endswith(".avi") or codec == "mpeg2video" else 1000)
            video = out.add_stream(codec, 25, more.get("options", {}), time_base=time_base)
            basics = {"height": size[0], "width": size[1], "pix_fmt": pixels, "thread_count": 1}
            for attribute, value in (basics | more.get("context", {})).items():
                setattr(video.codec_context, attribute, value)
            more.get("prepare", lambda *_: None)(out, video)
            if "sound" in more:
                sound = out.add_stream(more["sound"], more.get("sound_rate", 48000), {"strict": "-2"})
                sound.id, sound_from = more.get("sound_id", 0), more.get("sound_from", 0)
                tone = np.sin(np.arange(48 * (stamps[-1] + 40 - sound_from), dtype=np.float32) / 20)
                samples = av.AudioFrame.from_ndarray(np.stack([tone, tone]) / 2, "fltp", "stereo")
                samples.sample_rate, samples.pts = 48000, 48 * sound_from
                out.mux(sound.encode(samples) + sound.encode())
            picture = more["picture"] if "picture" in more else scene(*size)
            for index, stamp in enumerate(stamps):
                frame = av.VideoFrame.from_ndarray(np.roll(picture, index, axis=1))
                frame.pts, frame.time_base = stamp, Fraction(1, 1000)
                out.mux(video.encode(frame))
            out.mux(video.encode())
        return tmp_path / name

    return make


@pytest.fixture
def out(tmp_path):
    return tmp_path / "results" / "résultat: 1%d.mp4"


@pytest.fixture
def combine(tmp_path):
    """Writes the first track of each of several clips into one file. `data` adds a track of that codec."""

    def combine(name, *clips, data=None):
        with av.open(tmp_path / name, "w") as out:
            packets, sources = [], [av.open(clip) for clip in clips]
            for source in sources:
                track = out.add_stream_from_template(source.streams[0])
                packets += [(packet, track) for packet in source.demux(0) if packet.size]
            if data:
                track = out.add_data_stream(data)
                track.time_base = Fraction(1, 1000)
                for index in range(4):
                    packet = av.Packet(b"\x06\x0e\x2b\x34 12.3456 north, sample %d" % index)
                    packet.pts, packet.dts, packet.duration = 100 * index, 100 * index, 100
                    packet.time_base = Fraction(1, 1000)
                    packets.append((packet, track))
            for packet, track in sorted(packets, key=lambda pair: (pair[0].dts or 0) * float(pair[0].time_base)):
                packet.stream = track
                out.mux(packet)
        for source in sources:
            source.close()
        return tmp_path / name

    return combine


@pytest.fixture(scope="session")
def enhance():
    """Enhances a clip with a method, or by making it `red` times as red. Returns the report."""

    def enhance(source, destination, method=None, *, red=1.8, strength=1, mask=None, progress=None, **options):
        treatment = Treatment.of(method or Correction(np.diag([red, 1, 1])), strength=strength, mask=mask)
        return enhance_video(source, destination, treatment, Output(**options), progress)

    return enhance


class Played:
    """A clip, as a player reads it."""

    def __init__(self, path):
        self._address = f"file:{path}"

    def frames(self, track=0):
        with av.open(self._address) as container:
            return list(container.decode(video=track))

    def rgb(self, track=0):
        pictures = [
            frame.to_ndarray(format="rgb24", interpolation=EXACT, src_color_range=frame.color_range)
            for frame in self.frames(track)
        ]
        return np.array(pictures, np.float32)

    def times(self):
        return np.array([frame.time for frame in self.frames()])

    def exact_times(self):
        return [frame.pts * frame.time_base for frame in self.frames()]

    def packets(self, kind, track=0):
        with av.open(self._address) as container:
            return [bytes(packet) for packet in container.demux(**{kind: track}) if packet.size]

    def packet_times(self, kind, track=0):
        with av.open(self._address) as container:
            packets = container.demux(**{kind: track})
            return np.array([packet.pts * float(packet.time_base) for packet in packets if packet.size])

    def sound_seconds(self):
        with av.open(self._address) as container:
            return sum(frame.samples / frame.rate for frame in container.decode(audio=0))

    def psnr(self, wanted, track=0):
        return _psnr(self.rgb(track), wanted)


def _psnr(first, second):
    return 10 * np.log10(255**2 / max(np.mean(np.square(first - second)), 1e-9))


@pytest.fixture(scope="session")
def psnr():
    return _psnr


@pytest.fixture(scope="session")
def played():
    return Played
