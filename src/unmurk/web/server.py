"""Running the application on loopback until the user stops it."""

import errno
import os
import signal
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import uvicorn

from unmurk.errors import UnmurkError, UsageError
from unmurk.media.photo import Photo, write_photo
from unmurk.pipeline.treatment import Treatment
from unmurk.web.app import create_app
from unmurk.web.pictures import Picture
from unmurk.web.uploads import Upload
from unmurk.web.workspace import Workspace, open_workspace

USUAL_PORT = 8642
_STOPS = ("SIGINT", "SIGTERM", "SIGHUP")  # The last is how closing the terminal arrives.


def listen(port: int | None) -> socket.socket:
    """Without a port: the usual one, or a free one if that is taken."""
    if port is not None and not 0 <= port <= 65535:
        raise UsageError(f"the port must be between 0 and 65535, got {port}")
    try:
        listener = socket.create_server(("127.0.0.1", USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return listen(0)
        raise UnmurkError(f"cannot listen on port {port or USUAL_PORT}: {os.strerror(error.errno or 0)}") from error
    # asyncio sets this only on sockets that it made. Without it, a small reply waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def create_server(workspace: Workspace) -> uvicorn.Server:
    app = create_app(workspace)
    return uvicorn.Server(
        uvicorn.Config(app, log_level="critical", lifespan="off", ws="none", timeout_graceful_shutdown=1)
    )


def run(port: int | None, on_start: Callable[[str], None]) -> None:
    """Serve until a signal comes. `on_start` is told the address."""
    with listen(port) as listener, open_workspace() as workspace, ThreadPoolExecutor(1) as background:
        server = create_server(workspace)
        for stop in signal.Signals:
            if stop.name in _STOPS and signal.getsignal(stop) != signal.SIG_IGN:
                signal.signal(stop, server.handle_exit)
        background.submit(_warm_up, workspace)
        on_start(f"http://127.0.0.1:{listener.getsockname()[1]}/")
        server.run([listener])


def _warm_up(workspace: Workspace) -> None:
    """Load the model, the codec and the kernels while the user is still choosing photos."""
    path = workspace.folder / "warm-up.jpg"
    write_photo(Photo(np.full((64, 64, 3), (20, 110, 130), np.uint8)), path)
    workspace.previews.render(Picture(Upload(path, path.name)), Treatment(), 32)
    path.unlink()
