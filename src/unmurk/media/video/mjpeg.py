"""Showing a feed in a browser on this computer, as a stream of JPEG pictures."""

import socket
import struct
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from urllib.parse import urlsplit

import av
from av.video.reformatter import ColorRange

from unmurk.addresses import redacted
from unmurk.errors import UnmurkError, UsageError
from unmurk.media.video.feed import CLOCK, Arrival
from unmurk.media.video.frames import Layout, orientation_of
from unmurk.planes import Coding

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_BOUNDARY = b"--frame\r\n"


class MjpegServer(ThreadingTCPServer):
    """Each viewer gets the newest picture whenever it is ready for one, so a slow viewer delays nobody."""

    daemon_threads = allow_reuse_address = True
    coding: Coding | None = Coding(0.299, 0.114, full_range=True)  # Browsers assume it, whatever the video was.

    def __init__(self, address: str, quality: int) -> None:
        try:
            host, port = urlsplit(address).hostname, urlsplit(address).port
        except ValueError:
            host = port = None
        if host not in _LOOPBACK or not port:
            raise UsageError(f"cannot serve {redacted(address)}: give a loopback port, such as http://127.0.0.1:8080")
        self._quality = quality
        self.changed = threading.Condition()
        self.picture: bytes | None = b""
        """The newest JPEG: empty before the first, None after the last."""
        self.address_family = socket.AF_INET6 if host == "::1" else socket.AF_INET
        try:
            super().__init__((host.replace("localhost", "127.0.0.1"), port), _Viewer)
        except OSError as error:
            raise UnmurkError(f"cannot serve on port {port}: {error.strerror}") from error
        threading.Thread(target=self.serve_forever, args=(0.1,), name="unmurk-mjpeg", daemon=True).start()

    def start(self, first: Arrival) -> Layout:
        self._layout = Layout.of(first.frame, "420", 8)
        encoder = self._encoder = av.CodecContext.create("mjpeg", "w")
        encoder.width, encoder.height, encoder.pix_fmt = first.frame.width, first.frame.height, "yuv420p"
        encoder.color_range, encoder.time_base = ColorRange.JPEG, CLOCK
        encoder.qmin = encoder.qmax = 1 + (100 - self._quality) // 10
        encoder.thread_count, encoder.options = 1, {"huffman": "default"}
        # An EXIF segment whose only entry is the orientation.
        exif = b"Exif\0\0MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 0x112, 3, 1, orientation_of(first.frame), 0, 0)
        self._header = b"\xff\xd8\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif
        return self._layout

    def write(self, frame: av.VideoFrame) -> None:
        frame.color_range = ColorRange.JPEG
        for packet in self._encoder.encode(frame):
            self._show(self._header + bytes(packet)[2:])

    def _show(self, picture: bytes | None) -> None:
        with self.changed:
            self.picture = picture
            self.changed.notify_all()

    def server_close(self) -> None:
        self._show(None)
        super().server_close()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, *_: object) -> None:
        """A viewer that goes away is no fault."""


class _Viewer(BaseHTTPRequestHandler):
    server: MjpegServer
    timeout = 30
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        # A web page can point a name of its own at this address, and would then be allowed to read the feed.
        if urlsplit(f"//{self.headers.get('Host', 'localhost')}").hostname not in _LOOPBACK:
            return self.send_error(403)
        if self.path == "/favicon.ico":
            return self.send_error(404)
        # A large buffer would queue seconds of pictures for a slow viewer.
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2**17)
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(_BOUNDARY)
            picture: bytes | None = b""
            while picture := self._picture_after(picture):
                head = f"Content-Type: image/jpeg\r\nContent-Length: {len(picture)}\r\n\r\n".encode()
                self.wfile.write(head + picture + b"\r\n" + _BOUNDARY)

    def _picture_after(self, sent: bytes | None) -> bytes | None:
        with self.server.changed:
            self.server.changed.wait_for(lambda: self.server.picture is not sent)
            return self.server.picture

    def log_message(self, *_: object) -> None:
        """The terminal is for the feed's status."""
