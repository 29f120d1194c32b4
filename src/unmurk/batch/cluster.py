"""Workers on a Ray cluster whose machines see the same files under the same paths."""

import logging
import os
import socket
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from unmurk.batch.job import Job, Outcome, Task
from unmurk.batch.workers import Pool
from unmurk.errors import UnmurkError, UsageError, needs_extra

os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")

with needs_extra("cluster", "--ray"):
    import ray

_RETRIES = 3
_CONNECT_SECONDS = 10
_GPU_SHARE = 0.25
_CHECK_SECONDS = 30


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Join a running cluster, unless the caller has. None is ever started."""
    if ray.is_initialized():
        yield
        return
    try:
        if address != "auto":
            _check_listening(address)
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or str(error).splitlines()[0]
        raise UnmurkError(f"cannot join the Ray cluster at {address}: {cause}") from error
    try:
        yield
    finally:
        ray.shutdown()


def _check_listening(address: str) -> None:
    """Ray itself would keep trying a wrong address for minutes."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not (host and port):
        raise UsageError(f"a Ray address is HOST:PORT or auto, got {address!r}")
    socket.create_connection((host, port), _CONNECT_SECONDS).close()


@contextmanager
def cluster_pool(task: Task, cores: int | None) -> Iterator[Pool]:
    """Jobs that take `cores` each, or for None a whole machine. Ray runs those of a lost worker again."""
    gpus = _GPU_SHARE if task.treatment.runtime.device.startswith("cuda") else 0
    sizes, checked = _machine_sizes(gpus), time.monotonic()
    cores = min(cores or min(sizes), max(sizes))
    remote: Any = ray.remote(num_cpus=cores, num_gpus=gpus, max_retries=_RETRIES, max_calls=0)(_run)
    shared = ray.put(task)

    def submit(job: Job) -> Future[Outcome]:
        return remote.remote(shared, Job(*(path.absolute() for path in job))).future()

    def check() -> None:
        nonlocal checked
        if time.monotonic() > checked + _CHECK_SECONDS:  # The last machine with a GPU may have left.
            _machine_sizes(gpus)
            checked = time.monotonic()

    yield Pool(submit, max(1, sum(sizes) // cores), check)


def _machine_sizes(gpus: float) -> list[int]:
    """The cores of each machine that can take a job. Ray would wait for ever for a GPU that none has."""
    machines = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    sizes = [int(each["CPU"]) for each in machines if each.get("CPU", 0) >= 1 and each.get("GPU", 0) >= gpus]
    if gpus and not sizes:
        raise UnmurkError("no machine in the Ray cluster has a GPU: add one, or use --device cpu")
    return sizes or [1]


def _run(task: Task, job: Job) -> Outcome:
    return task(job)
