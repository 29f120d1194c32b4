"""Setting up a video encoder so that its frames look, turn and play like the source's."""

import os
import struct
import sys
from fractions import Fraction

import av
from av.container import OutputContainer
from av.video.frame import PictureType

from unmurk.media.video.decoding import Packet
from unmurk.media.video.formats import CODECS, QUICKTIME, default_codec, fits_h264
from unmurk.media.video.frames import Layout, bits_of, chroma_of, chroma_siting, display_matrix, side_data

# Without cpu-independent, x264's look-ahead gives other bytes from run to run on a CPU with AVX-512.
_X264 = (
    "mbtree=1:rc-lookahead=10:b-adapt=0:bframes=2:b-pyramid=none:weightp=0:weightb=0:partitions=none:cpu-independent=1"
)
_JOINABLE = "repeat-headers=1:open-gop=0"  # A viewer can start at any key frame.
# x265 holds about 100 MB for each 4K frame in flight; its rows still run in parallel.
_LARGE, _X265_FEW_FRAMES = 4_200_000, ":frame-threads=1:bframes=1:rc-lookahead=2"
_SMALLEST_SIDE = {"hevc": 16, "av1": 16}
_PIXELS_IN_FLIGHT = 50_000_000  # Each encoder thread holds frames of its own, so large frames get fewer threads.
_UNKEPT = {"DOVI_METADATA": "Dolby Vision data", "DYNAMIC_HDR_PLUS": "HDR10+ data"}


class Encoder:
    """The video track of a result. `layout` is the form in which it wants frames; `notes` say what it cannot keep."""

    def __init__(
        self,
        container: OutputContainer,
        first: av.VideoFrame,
        *,
        codec: str | None,
        quality: int,
        rate: Fraction,
        time_base: Fraction,
        aspect: Fraction | None,
        threads: int,
        live: bool = False,
        camera_messages: bool = False,
    ) -> None:
        muxer = container.format.name
        # A feed stays H.264 at any size, as HEVC would not keep up with it.
        is_large = not live and not fits_h264(first.width, first.height, rate)
        name = codec or default_codec(muxer, needs_hevc=is_large or bits_of(first) > 8)
        self.layout = _layout(name, muxer, first)
        step = 2 if CODECS[name].even_sizes else 1
        width, height = (max(side + side % step, _SMALLEST_SIDE.get(name, 1)) for side in (first.width, first.height))
        threads = min(threads if threads == 1 or live else threads + 1, max(2, _PIXELS_IN_FLIGHT // (width * height)))
        options = _options(name, quality, threads, live, side_data(first))
        if siting := chroma_siting(first):
            options["chroma_sample_location"] = str(siting)
        if camera_messages and name in ("h264", "hevc"):
            options["udu_sei"] = "1"
        if name == "hevc" and width * height > _LARGE and not live:
            options["x265-params"] += _X265_FEW_FRAMES
        interlaced = first.interlaced_frame and name in ("h264", "prores", "ffv1") and height == first.height
        if interlaced:
            options["flags"] = "+ildct+ilme"
        stream = container.add_stream(CODECS[name].encoder, rate, options, time_base=time_base)
        assert isinstance(stream, av.VideoStream)
        self.stream, self._size, context = stream, (width, height), stream.codec_context
        context.width, context.height, context.pix_fmt = width, height, self.layout.pixel_format
        context.thread_count, context.thread_type = threads, "SLICE" if live else "AUTO"
        context.gop_size = max(1, round(rate * (1 if live else 4)))
        for tag, value in self.layout.tags.items():
            setattr(context, tag, value)
        if aspect:
            context.sample_aspect_ratio = aspect
        stream.set_display_matrix(display_matrix(first))
        if name == "hevc" and muxer in QUICKTIME:
            context.codec_tag = "hvc1"  # Apple's players refuse the default, hev1.
        self._time_base, self._last_pts, self._frames = time_base, -sys.maxsize, 0
        self._durations: dict[int | None, int] = {}

        self.notes = [f"not kept: {what}" for kind, what in _UNKEPT.items() if kind in side_data(first)]
        if (width, height) != (first.width, first.height):
            self.notes.append(
                f"{name} cannot hold {first.width} x {first.height}, so the edge is repeated to {width} x {height}"
            )
        if self.layout.coding.bits < bits_of(first):
            self.notes.append(f"{bits_of(first)} bits are reduced to {self.layout.coding.bits}; codec ffv1 keeps them")
        if self.layout.pixel_format[3:6] < chroma_of(first) and not first.format.name.startswith("gray"):
            self.notes.append(f"colour is subsampled to {':'.join(self.layout.pixel_format[3:6])}; codec ffv1 keeps it")
        if name == "ffv1" and self.layout.coding != Layout.of(first).coding:
            self.notes.append("avi cannot tag colours, so they are converted to what players assume; mkv keeps them")
        if first.interlaced_frame and not interlaced:
            self.notes.append(f"both fields are kept, but {name} does not mark them as interlaced")

    def encode(self, frame: av.VideoFrame | None, key: bool = False) -> list[Packet]:
        """The packets that are ready after a frame in `layout`, or after None, the end. `key` asks for a key frame."""
        if frame is not None:
            assert frame.pts is not None and frame.time_base is not None
            ticks = frame.time_base / self._time_base
            pts, duration = max(round(frame.pts * ticks), self._last_pts + 1), round(frame.duration * ticks)
            frame = self.layout.padded(frame, *self._size)
            frame.pts, frame.time_base, self._last_pts = pts, self._time_base, pts
            frame.pict_type = PictureType.I if key else PictureType.NONE  # The source's own would be obeyed.
            self._durations[pts] = duration
        packets = self.stream.encode(frame)
        self._frames += frame is not None
        for packet in packets:
            if self._frames <= 2:  # x265 leaves the decoding times of so short a clip uninitialised.
                packet.dts = packet.pts
            packet.duration = self._durations.pop(packet.pts, 0)
        return packets


def _layout(codec: str, muxer: str, frame: av.VideoFrame) -> Layout:
    if codec == "ffv1":  # Only the container can say what its numbers mean.
        own = Layout.of(frame)
        if muxer != "avi" or own.untagged().coding == own.coding:
            return own
        return Layout.of(frame, bits=max(10, own.coding.bits)).untagged()  # In 8 bits, levels would merge.
    if codec == "prores":  # It has no flag for the full range.
        return Layout.of(frame, "422", 10).limited()
    return Layout.of(frame, "420", 8 if bits_of(frame) == 8 else 10)  # What phones decode.


def _options(codec: str, quality: int, threads: int, live: bool, extras: dict[str, bytes]) -> dict[str, str]:
    crf = CODECS[codec].worst_crf * (100 - quality) / 100
    # At 0, x264 turns lossless, in a profile that phones do not play.
    rate = {"crf": f"{min(max(crf, 1), 51):g}"} if codec in ("h264", "hevc") else {"crf": f"{min(max(crf, 1), 63):.0f}"}
    prompt = {"preset": "ultrafast", "tune": "zerolatency", "forced-idr": "1"} if live else {}
    match codec:
        case "h264":
            # A quick search pays for the correction, and the look-ahead wins back most of what it costs in size.
            return rate | {"preset": "superfast", "x264-params": _JOINABLE if live else _X264} | prompt
        case "hevc":
            pools = ["pools=none", "frame-threads=1"] if threads == 1 else [f"pools={threads}"]
            parameters = ":".join(["log-level=none", *pools, *_hdr10(extras), *[_JOINABLE] * live])
            return rate | {"preset": "superfast", "x265-params": parameters} | prompt
        case "av1":
            os.environ.setdefault("SVT_LOG", "0")  # Its only switch for a banner on stderr.
            return rate | {"preset": "10", "svtav1-params": f"lp={min(threads, 6)}" + ":pred-struct=1" * live}
        case "vp9":
            return rate | {"deadline": "realtime", "cpu-used": "7", "row-mt": "1", "lag-in-frames": "0"}
        case "prores":
            return {"profile": str(min(3, quality // 23))}  # Proxy, LT, standard, HQ.
        case _:
            return {"level": "3"}


def _hdr10(extras: dict[str, bytes]) -> list[str]:
    """x265's parameters for the mastering display and light levels, which a television tone-maps by."""
    parameters = []
    if mastering := extras.get("MASTERING_DISPLAY_METADATA"):
        *numbers, has_primaries, has_luminance = struct.unpack_from("22i", mastering)
        if has_primaries and has_luminance:
            values = [top / (bottom or 1) for top, bottom in zip(numbers[::2], numbers[1::2], strict=True)]
            red, green, blue, white = (f"({values[i] * 50000:.0f},{values[i + 1] * 50000:.0f})" for i in (0, 2, 4, 6))
            luminance = f"({values[9] * 10000:.0f},{values[8] * 10000:.0f})"
            parameters.append(f"master-display=G{green}B{blue}R{red}WP{white}L{luminance}")
    if light := extras.get("CONTENT_LIGHT_LEVEL"):
        parameters.append("max-cll={},{}".format(*struct.unpack_from("2I", light)))
    return parameters
