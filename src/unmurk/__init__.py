"""Restore colour and clarity to underwater photos and video."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from unmurk.errors import UnmurkError

if TYPE_CHECKING:
    from unmurk import codec, metrics
    from unmurk.adjustments import Adjustments
    from unmurk.batch.run import enhance_many
    from unmurk.correction import Correction
    from unmurk.evaluation import evaluate
    from unmurk.methods import Enhancer, load
    from unmurk.pipeline.array import enhance
    from unmurk.pipeline.file import enhance_file
    from unmurk.pipeline.frames import LiveEnhancer
    from unmurk.survey.calibrate import calibrate
    from unmurk.survey.fit import fit

__version__ = "0.1.0"
__all__ = [
    "Adjustments",
    "Correction",
    "Enhancer",
    "LiveEnhancer",
    "UnmurkError",
    "calibrate",
    "codec",
    "enhance",
    "enhance_file",
    "enhance_many",
    "evaluate",
    "fit",
    "load",
    "metrics",
]

# Names load on first use, so that `unmurk --help` imports no numerical library.
_HOMES = {
    "Adjustments": "adjustments",
    "Correction": "correction",
    "Enhancer": "methods",
    "LiveEnhancer": "pipeline.frames",
    "calibrate": "survey.calibrate",
    "enhance": "pipeline.array",
    "enhance_file": "pipeline.file",
    "enhance_many": "batch.run",
    "evaluate": "evaluation",
    "fit": "survey.fit",
    "load": "methods",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in ("codec", "metrics", "nets", "training"):
            return import_module(f"unmurk.{name}")
        if name in _HOMES:
            return getattr(import_module(f"unmurk.{_HOMES[name]}"), name)
        raise AttributeError(f"module 'unmurk' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
