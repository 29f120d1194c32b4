"""The pilot's page, its controls and the MJPEG stream, on loopback. It needs only the standard library."""

import json
import os
import socket
import threading
import time
from collections.abc import Mapping
from dataclasses import asdict
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from unmurk.errors import UnmurkError, UsageError
from unmurk.guard import EMBEDDABLE_HEADERS, HEADERS, refusal
from unmurk.live.controls import Controls
from unmurk.live.destinations import Destination
from unmurk.live.pictures import Screen
from unmurk.live.status import LiveStatus

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_STATIC = Path(__file__).with_name("static")
_FILES = {"/": ("pilot.html", "text/html"), "/pilot.css": ("pilot.css", "text/css")}
_FILES["/pilot.js"] = "pilot.js", "text/javascript"
_BOUNDARY = b"--frame\r\n"
_PICTURE_SECONDS = 2.0
_MAX_BODY = 1 << 16


class Page(ThreadingTCPServer):
    """Use as a context manager."""

    daemon_threads = True
    allow_reuse_address = os.name != "nt"  # On Windows it would let two servers share a port.
    request_queue_size = 32

    def __init__(self, destination: Destination, controls: Controls, screen: Screen) -> None:
        try:
            host, port = urlsplit(destination.address).hostname, urlsplit(destination.address).port
        except ValueError:
            host = port = None
        if host not in _LOOPBACK or not port:
            raise UsageError(f"cannot serve {destination.name}: give a loopback port, such as http://127.0.0.1:8080")
        self.controls, self.screen, self.viewers = controls, screen, set[object]()
        self.status = LiveStatus(0, 0, 0, 0.0, 0.0, 0.0, "no picture yet")
        self.address_family = socket.AF_INET6 if host == "::1" else socket.AF_INET
        try:
            super().__init__((host.replace("localhost", "127.0.0.1"), port), _Request)
        except OSError as error:
            raise UnmurkError(f"cannot serve on port {port}: {error.strerror}") from error
        threading.Thread(target=self.serve_forever, args=(0.1,), name="unmurk-page", daemon=True).start()

    def __exit__(self, *_: object) -> None:
        if not self.screen.is_over:
            self.screen.show(b"", is_last=True)
        self.shutdown()
        deadline = time.monotonic() + 0.5
        while self.viewers and time.monotonic() < deadline:  # The last picture says that the video has ended.
            time.sleep(0.01)
        self.server_close()

    def handle_error(self, *_: object) -> None:
        """A viewer that goes away is no fault."""


class _Request(BaseHTTPRequestHandler):
    server: Page
    protocol_version, timeout = "HTTP/1.1", 30
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        if not self._is_allowed():
            return
        parts = urlsplit(self.path)
        # The bare address is the page in a browser's window, and the stream to an <img> tag, a frame or a player.
        is_window = "text/html" in self._header("accept") and self._header("sec-fetch-dest", "document") == "document"
        if parts.path == "/stream" or (parts.path == "/" and not is_window):
            self._stream(EMBEDDABLE_HEADERS if parts.path == "/" else HEADERS)
        elif parts.path in _FILES:
            name, kind = _FILES[parts.path]
            self._answer(200, f"{kind}; charset=utf-8", (_STATIC / name).read_bytes())
        elif parts.path == "/snapshot":
            self._snapshot(dict(parse_qsl(parts.query)).get("after", ""))
        elif parts.path == "/status":
            self._json(200, asdict(self.server.status) | {"controls": self.server.controls.values})
        elif parts.path == "/controls" and parts.query:
            self._json(405, {"error": "controls are changed with POST"})
        elif parts.path == "/controls":
            self._json(200, self.server.controls.described())
        else:
            self._json(404, {"error": "there is nothing here"})

    def do_POST(self) -> None:
        if not self._is_allowed():
            return
        parts = urlsplit(self.path)
        if parts.path != "/controls":
            return self._json(404, {"error": "only /controls takes POST"})
        try:
            self.server.controls.change(dict(parse_qsl(parts.query, keep_blank_values=True)) | self._body())
        except UsageError as error:
            return self._json(400, {"error": str(error)})
        self._json(200, self.server.controls.values)

    def _header(self, name: str, default: str = "") -> str:
        return self.headers.get(name, default)

    def _is_allowed(self) -> bool:
        if cause := refusal(urlsplit(self.path).path, self._header):
            self._json(403, {"error": cause})
        elif self.server.screen.is_over:  # A connection can outlive the run.
            self._json(503, {"error": (cause := "the run has ended")})
        return not cause

    def _body(self) -> dict[str, str]:
        length = self._header("content-length", "0")
        if not length.isdecimal() or len(length) > 9 or int(length) > _MAX_BODY or self._header("transfer-encoding"):
            raise UsageError(f"a body must state its length, of at most {_MAX_BODY} bytes")
        body = self.rfile.read(int(length))
        try:
            if body and "json" in self._header("content-type"):
                return {name: str(value) for name, value in json.loads(body).items()}
            return dict(parse_qsl(body.decode(), keep_blank_values=True))
        except (ValueError, AttributeError, RecursionError) as error:
            raise UsageError("the body must be a form or a JSON object") from error

    def _snapshot(self, after: str) -> None:
        found = self.server.screen.after(int(after[:18]) if after.isdecimal() else None, _PICTURE_SECONDS)
        if found is None:
            return self._json(503, {"error": "there is no picture"})
        self._answer(200, "image/jpeg", found[1], {"picture-number": str(found[0])})

    def _stream(self, headers: Mapping[str, str]) -> None:
        # A large buffer would queue seconds of pictures for a slow viewer.
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2**17)
        self._head(200, "multipart/x-mixed-replace; boundary=frame", {**headers, "Connection": "close"})
        self.wfile.write(_BOUNDARY)
        self.server.viewers.add(self)
        try:
            seen = None
            while (found := self.server.screen.after(seen, _PICTURE_SECONDS)) or not self.server.screen.is_over:
                if found:
                    seen, picture = found
                    head = f"Content-Type: image/jpeg\r\nContent-Length: {len(picture)}\r\n\r\n".encode()
                    self.wfile.write(head + picture + b"\r\n" + _BOUNDARY)
        finally:
            self.server.viewers.discard(self)

    def _json(self, status: int, value: Any) -> None:
        # A refused request's body is left unread, and must not be taken for the next request.
        self._answer(
            status, "application/json", json.dumps(value).encode(), {"Connection": "close"} if status > 200 else {}
        )

    def _answer(self, status: int, kind: str, body: bytes, more: Mapping[str, str] | None = None) -> None:
        self._head(status, kind, {**HEADERS, **(more or {}), "Content-Length": str(len(body))})
        self.wfile.write(body)

    def _head(self, status: int, kind: str, headers: Mapping[str, str]) -> None:
        self.send_response(status)
        for name, value in {"Content-Type": kind, **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        """The terminal is for the feed's status."""
