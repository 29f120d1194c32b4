"""Scoring and comparing methods on a folder of pictures."""

from unmurk.evaluation.results import Evaluation
from unmurk.evaluation.run import evaluate

__all__ = ["Evaluation", "evaluate"]
