"""Publishing to a server from a process of its own, where a server that hangs can stop nothing else."""

import io
import pickle
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import av

from unmurk.errors import UnmurkError
from unmurk.live.chunks import Chunk, Track
from unmurk.live.destinations import Destination
from unmurk.live.links import Link
from unmurk.live.source import REFUSALS, Refused


class Relay(Link):
    """The address goes through a pipe, so its password is in no process list."""

    def __init__(self, destination: Destination) -> None:
        super().__init__(destination)
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__],
            cwd=Path(__file__).parents[2],  # Modules are looked for here first.
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def write(self, track: Track, chunk: Chunk) -> None:
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump((self.destination, track.codec, chunk), self._process.stdin)
            self._process.stdin.flush()
            failure = pickle.load(self._process.stdout)
        except (OSError, EOFError, ValueError) as error:
            raise UnmurkError("the process that sends to it has ended") from error
        if failure:
            raise failure

    def release(self) -> None:
        assert self._process.stdin and self._process.stdout
        with suppress(OSError, subprocess.TimeoutExpired):
            self._process.stdin.raw.close()  # type: ignore[attr-defined]  # The buffer's lock may be held.
            self._process.wait(0.5)
        self._process.kill()
        self._process.wait()
        self._process.stdout.close()


def _publish() -> None:
    """Answer each chunk with None, or with why it was not sent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then closes the pipe.
    link, track = None, None
    with suppress(EOFError):
        while True:
            destination, codec, chunk = pickle.load(sys.stdin.buffer)
            link, failure = link or Link(destination), None
            if track is None:  # A key frame describes its stream.
                with av.open(io.BytesIO(chunk.data), format=codec) as picture:
                    track = Track.copied(picture.streams.video[0])
            try:
                link.write(track, chunk)
            except av.FFmpegError as error:
                failure = Refused(error.strerror) if isinstance(error, REFUSALS) else ConnectionError(0, error.strerror)
                with suppress(av.FFmpegError):
                    link.close()
            pickle.dump(failure, sys.stdout.buffer)
            sys.stdout.buffer.flush()
    if link:
        link.close()


if __name__ == "__main__":
    _publish()
