"""What a source's name means, and opening it."""

import errno
import sys
import warnings
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import av
from av.container import InputContainer

from unmurk.addresses import check_port, redacted
from unmurk.errors import UnmurkError, UsageError
from unmurk.live.trust import SECURE_PORTS, checking, distrust
from unmurk.media.video.opening import ANY_TAGS, LOCAL_ONLY

SILENCE_SECONDS = 2.0
REFUSALS = (av.HTTPUnauthorizedError, av.HTTPForbiddenError, av.HTTPNotFoundError, av.ProtocolNotFoundError)
_SCHEMES = {
    "rtsp": {"rtsp_flags": "prefer_tcp"},
    "rtsps": {},
    "udp": {"overrun_nonfatal": "1", "buffer_size": str(2**22)},
    "rtp": {},
    "tcp": {},
    "http": {},
    "https": {},
}
_CAMERAS = {"darwin": ("avfoundation", "{}:none"), "win32": ("dshow", "video={}")}
# AVFoundation takes only a rate that the camera lists, and few list FFmpeg's default of 29.97.
_MAC_RATES = ("30", "30000/1001", "25", "60", "60000/1001", "50", "24", "24000/1001", "20", "15", "10", "7.5", "5")
_OPEN_SECONDS = 5.0
_DESCRIPTION_BYTES = 1 << 16

# From PyAV 19. It would quote a source option's value, which may be a password.
warnings.filterwarnings("ignore", "The demuxer did not use", module=__name__)


class Refused(UnmurkError):
    """A failure that trying again will not cure."""


class Source:
    def __init__(self, given: str, options: Mapping[str, str]) -> None:
        self.name = "standard input" if given == "-" else redacted(given)
        self.reconnects = True
        self.is_clip = False
        """Whether it is a file, to be played at its own pace."""
        self._demuxer: str | None = None
        # By default FFmpeg holds back seconds of a stream to study it.
        self._options = {"analyzeduration": "1", "fpsprobesize": "0", **options}
        scheme, is_url, rest = given.partition("://")
        self._is_secure = bool(is_url) and scheme.lower() in SECURE_PORTS
        if is_url:
            if scheme.lower() not in _SCHEMES:
                raise UsageError(f"cannot read {self.name}: an address must start with {', '.join(_SCHEMES)}")
            check_port(given)
            self._address = f"{scheme.lower()}://{rest}"
            may_use_tls = self._is_secure or scheme.lower() == "http"  # It may redirect.
            self._options = _SCHEMES[scheme.lower()] | (checking(options) if may_use_tls else {}) | self._options
        elif given.isdecimal() or given.startswith(("camera:", "/dev/video", "/dev/v4l/")):
            name = given.removeprefix("camera:")
            self._demuxer, form = _CAMERAS.get(sys.platform, ("v4l2", "/dev/video{}" if name.isdecimal() else "{}"))
            self.name, self._address = f"camera {name}", form.format(name)
        elif given.lower().endswith(".sdp"):  # Bare RTP does not say what it carries; this file does.
            self._check_description(Path(given))
            self._address = f"file:{given}"
            self._options |= {"protocol_whitelist": "file,udp,rtp", "format_whitelist": "sdp"}
        elif given == "-":
            self.reconnects, self._address = False, "pipe:0"
            self._options["protocol_whitelist"] = "pipe"
        else:
            self.reconnects, self._address = False, f"file:{given}"
            with suppress(OSError):
                self.is_clip = Path(given).is_file()
            self._options = LOCAL_ONLY if self.is_clip else self._options | {"protocol_whitelist": "file"}

    def open(self) -> InputContainer:
        """Raises `Refused`, or one of FFmpeg's errors."""
        try:
            if self._demuxer == "avfoundation" and "framerate" not in self._options:
                return self._open_at_an_offered_rate()
            return self._open()
        except av.FFmpegError as error:
            if isinstance(error, REFUSALS) or self._demuxer:
                raise Refused(error.strerror) from error
            may_be_distrusted = self._is_secure and not isinstance(error, av.ExitError | ConnectionRefusedError)
            if may_be_distrusted and (cause := distrust(self._address, self._options, SILENCE_SECONDS)):
                raise Refused(cause) from error
            raise

    def _open(self, **more: str) -> InputContainer:
        timeout = (_OPEN_SECONDS, SILENCE_SECONDS) if self.reconnects else None
        options = self._options | more
        return av.open(self._address, "r", self._demuxer, container_options=options, timeout=timeout, **ANY_TAGS)

    def _open_at_an_offered_rate(self) -> InputContainer:
        for rate in _MAC_RATES:
            try:
                return self._open(framerate=rate)
            except av.FFmpegError as error:
                if error.errno != errno.EIO:
                    raise
        raise Refused("it is missing, barred in Privacy settings, or needs --source-option framerate=RATE")

    def _check_description(self, path: Path) -> None:
        """To FFmpeg's reader a wrong file looks like a silent sender, which would be awaited for ever."""
        try:
            with path.open("rb") as file:
                text = b"\n" + file.read(_DESCRIPTION_BYTES)
        except OSError as error:
            raise UnmurkError(f"cannot read {self.name}: {error.strerror}") from error
        if not (b"\nc=IN IP" in text and b"\nm=video " in text):
            raise UnmurkError(f"cannot read {self.name}: an SDP file needs a c=IN IP4 line and an m=video line")
