"""Worker processes on this machine. Each has one job at a time, so a crash names its file and costs no other.

`multiprocessing` would run the caller's script again in each worker, and its pools fail every job when one crashes.
"""

import errno
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import IO, Any, NamedTuple

from unmurk.batch.job import Job, Outcome, Task, crashed
from unmurk.methods import Enhancer
from unmurk.pipeline.arguments import Progress

# Each worker is one core's work already.
_ENVIRONMENT = {f"{library}_NUM_THREADS": "1" for library in ("OPENBLAS", "OMP", "TIFFFILE")}
# The empty entry is the current folder, whose files must not be taken for modules.
_START = "import sys; sys.path[:] = filter(None, sys.path); from unmurk.batch.workers import serve; serve()"
_ATTEMPTS = 2


class Pool(NamedTuple):
    submit: Callable[[Job], Future[Outcome]]
    width: int
    check: Callable[[], None] = lambda: None
    """Raises if the jobs that wait can never run."""


@contextmanager
def local_pool(task: Task, width: int, progress: Progress | None) -> Iterator[Pool]:
    """Up to `width` workers, each started when it is first needed."""
    workers = [_Worker(task) for _ in range(width)]
    idle: queue.LifoQueue[_Worker] = queue.LifoQueue()
    for worker in workers:
        idle.put(worker)

    stopping = threading.Event()

    def tell(done: float, total: float) -> None:
        if stopping.is_set():  # A thread cannot be killed, so a clip stops at its next frame.
            raise CancelledError
        if progress:
            progress(done, total)

    def run(job: Job) -> Outcome:
        if isinstance(task.treatment.method, Enhancer):  # A loaded enhancer cannot leave its process.
            return task(job, tell)
        worker = idle.get()
        try:
            return worker.run(job, progress)
        finally:
            idle.put(worker)

    threads = ThreadPoolExecutor(width, "unmurk-batch")
    try:
        yield Pool(lambda job: threads.submit(run, job), width)
    finally:
        stopping.set()
        threads.shutdown(wait=False, cancel_futures=True)
        for worker in workers:
            worker.dismiss()
        threads.shutdown()
        for worker in workers:
            worker.reap()


class _Worker:
    def __init__(self, task: Task) -> None:
        self._task, self._lock, self._dismissed = task, threading.Lock(), False
        self._process: Any = None

    def run(self, job: Job, progress: Progress | None) -> Outcome:
        status = 0
        for _ in range(_ATTEMPTS):  # The first crash may be no fault of the file's.
            with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
                self._start()
                _send(self._process.stdin, job)
                while not isinstance(answer := pickle.load(self._process.stdout), Outcome):
                    if progress:
                        progress(*answer)
                return answer
            status = self.reap()
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return crashed(job, f"its worker crashed ({cause}{', perhaps for lack of memory' if status == -9 else ''})")

    def _start(self) -> None:
        with self._lock:
            if self._dismissed:
                raise EOFError
            if self._process is not None:
                return
            environment = _ENVIRONMENT | dict(os.environ) | {"PYTHONPATH": os.pathsep.join(sys.path)}
            pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            self._process = subprocess.Popen([sys.executable, "-c", _START], env=environment, **pipes)
        _send(self._process.stdin, self._task)

    def dismiss(self) -> None:
        with self._lock:
            self._dismissed = True
            if self._process is not None:
                self._process.kill()

    def reap(self) -> int:
        with self._lock:
            process, self._process = self._process, None
        if process is None:
            return 0
        process.communicate()
        return process.returncode


def _send(pipe: IO[bytes], message: object) -> None:
    try:
        pickle.dump(message, pipe)
        pipe.flush()
    except OSError as error:
        if error.errno == errno.EINVAL:  # Windows' word for a pipe whose reader is gone.
            raise BrokenPipeError from error
        raise


def serve() -> None:
    """A worker's life: read a task and then jobs from standard input, and answer on standard output."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    orders, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(
        os.open(os.devnull, os.O_RDONLY), 0
    )  # On Windows, a library cannot load while standard input is being read.
    os.dup2(2, 1)  # What a library prints must not reach the answers.
    task = pickle.load(orders)
    jobs: queue.SimpleQueue[Job] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                jobs.put(pickle.load(orders))
        finally:
            os._exit(0)  # The batch is gone, perhaps killed; stop even in the middle of a clip.

    threading.Thread(target=listen, daemon=True).start()
    while True:
        _send(answers, task(jobs.get(), lambda done, total: _send(answers, (done, total))))
