"""Keeping the camera's own packets, on one timeline however often it drops out."""

import time
from contextlib import suppress

import av
from av.bitstream import BitStreamFilterContext

from unmurk.live.chunks import CLOCK, Chunk, Track
from unmurk.live.outlet import Outlet
from unmurk.media.video.decoding import Packet, frame_rate

_HEADER_IN_STREAM = ("h264", "hevc", "av1", "mpeg4", "mpeg2video")
_FURTHEST_BACK, _FURTHEST_AHEAD = 0.5, 10.0  # Seconds. Past these, the sender's clock has restarted or jumped.


class Original:
    """Call `connect` for each connection, then `keep` for each packet once it has been decoded."""

    def __init__(self, outlet: Outlet) -> None:
        self._outlet = outlet
        self._track: Track | None = None
        self._form: tuple[str, int, int] | None = None
        self._header: bytes | None = None
        self._last_dts, self._latest_pts, self._last_arrival = -1, -1, 0.0

    def connect(self, video: av.VideoStream, timed: bool) -> None:
        self._video, self._timed, self._started = video, timed, False
        self._usual_duration = int(1 / frame_rate(video) / CLOCK)
        self._offset: int | None = None

    def keep(self, packet: Packet, arrived: float, gave_a_picture: bool) -> None:
        # What comes before the first key frame can never be shown.
        is_start = not self._started and (packet.is_keyframe or gave_a_picture) and self._video.codec_context.width > 0
        if not (self._started or is_start):
            return
        is_key = packet.is_keyframe or is_start
        if is_key:
            self._describe(packet)
        assert self._track is not None
        pts, dts = self._times(packet, arrived)
        duration = round((packet.duration or 0) * packet.time_base / CLOCK) or self._usual_duration
        moment = time.time() - (time.monotonic() - arrived)
        self._outlet.send(self._track, Chunk(bytes(packet), pts, dts, duration, is_key, moment))
        self._started = True

    def _describe(self, key: Packet) -> None:
        """Begin another track if the pictures no longer fit what the file's header says."""
        decoder = self._video.codec_context
        form = decoder.name, decoder.width, decoder.height
        if self._started and form == self._form:
            return
        own_header = self._header_in(key)  # A stream that was joined part-way has stated none.
        header = own_header or decoder.extradata
        if form != self._form or (header != self._header and not own_header):
            settings: dict[str, object] = {"width": decoder.width, "height": decoder.height, "extradata": header}
            if decoder.name == "rawvideo":
                settings["codec_tag"] = decoder.codec_tag
            self._track, self._form, self._header = Track.copied(self._video, **settings), form, header
            self._offset = None

    def _header_in(self, key: Packet) -> bytes | None:
        if self._video.codec_context.codec.canonical_name in _HEADER_IN_STREAM:
            with suppress(av.FFmpegError):
                for found in BitStreamFilterContext("extract_extradata", self._video).filter(av.Packet(bytes(key))):
                    if found.has_sidedata("new_extradata"):
                        return bytes(found.get_sidedata("new_extradata"))
        return None

    def _times(self, packet: Packet, arrived: float) -> tuple[int, int]:
        """The sender's own times, moved as a whole across each gap, so that frames keep their order and spacing."""
        waited = arrived - self._last_arrival if self._last_dts >= 0 else 0.0
        stamps = [stamp for stamp in (packet.pts, packet.dts) if stamp is not None and self._timed]
        if stamps:
            pts, dts = (round(stamp * packet.time_base / CLOCK) for stamp in (stamps[0], stamps[-1]))
            step = None if self._offset is None else (dts + self._offset - self._last_dts) * CLOCK
            if self._offset is None or step is None or not -_FURTHEST_BACK < step < waited + _FURTHEST_AHEAD:
                self._offset = (
                    max(self._last_dts + round(waited / CLOCK), self._latest_pts + self._usual_duration) - dts
                )
            pts, dts = pts + self._offset, dts + self._offset
        elif self._timed and self._started:
            pts = dts = self._last_dts + self._usual_duration
        else:
            pts = dts = self._last_dts + max(round(waited / CLOCK), round(0.001 / CLOCK))
        dts = max(dts, self._last_dts + 1)
        pts = max(pts, dts)
        self._last_dts, self._latest_pts, self._last_arrival = dts, max(self._latest_pts, pts), arrived
        return pts, dts
