"""Model files: one ONNX graph that carries its card."""

import hashlib
import os
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from unmurk.card import METADATA_KEY, Card
from unmurk.errors import UnmurkError, UsageError
from unmurk.methods.enhancer import PROVIDERS, Runtime
from unmurk.threads import thread_count

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read once, when the library loads.

import onnxruntime

onnxruntime.disable_telemetry_events()

MAX_BYTES = 2**31  # Protocol Buffers' own limit.


@dataclass(frozen=True)
class ModelFile:
    card: Card
    content: bytes


@lru_cache(maxsize=1)  # A fast model runs in the very session that its card was read from.
def open_session(graph: bytes, runtime: Runtime) -> onnxruntime.InferenceSession:
    """An inference session on the runtime's device, whose idle threads sleep."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count(runtime.threads)
    options.log_severity_level = 4
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    providers = [_provider(runtime.device)]
    try:
        return onnxruntime.InferenceSession(graph, options, providers=providers, enable_fallback=False)
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise UnmurkError(f"ONNX Runtime cannot load it ({str(error).splitlines()[0].split(' : ')[-1]})") from error


def _provider(device: str) -> tuple[str, dict[str, Any]]:
    kind, _, index = device.partition(":")
    if PROVIDERS[kind] not in onnxruntime.get_available_providers():
        raise UsageError(f"device {device!r} needs an ONNX Runtime build with {PROVIDERS[kind]}; this one lacks it")
    return PROVIDERS[kind], {"device_id": int(index)} if index else {}


def check_inputs(session: onnxruntime.InferenceSession, *offered: str) -> list[str]:
    """The names of a graph's inputs, which must be among those that its runner offers."""
    names = [wanted.name for wanted in session.get_inputs()]
    if not set(names) <= set(offered):
        raise UnmurkError(f"its graph's inputs ({', '.join(names)}) are not those of its kind")
    return names


def read_model(path: Path) -> ModelFile:
    """Read a model file and its card. A graph is data: no code in the file runs."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UnmurkError("it is larger than 2 GiB")
        content = path.read_bytes()
    except OSError as error:
        raise UnmurkError(error.strerror) from error
    metadata = open_session(content, Runtime(threads=1)).get_modelmeta().custom_metadata_map
    if METADATA_KEY not in metadata:
        raise UnmurkError("it has no unmurk card; make model files with unmurk train or unmurk import-weights")
    card = Card.from_json(metadata[METADATA_KEY])
    return ModelFile(replace(card, weights_hash=hashlib.sha256(content).hexdigest()), content)
