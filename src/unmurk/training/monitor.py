"""What a run shows of itself: validation scores, sample pictures and a log."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from unmurk import metrics
from unmurk.evaluation.protocol import resized
from unmurk.image import Image
from unmurk.media.pairs import Pair
from unmurk.media.photo import Photo, write_photo
from unmurk.training.data import Pictures, reference_of
from unmurk.training.recipe import Recipe

_SHOWN = 6


class Monitor:
    def __init__(self, recipe: Recipe[Any], held_out: Sequence[Pair], out: Path) -> None:
        self._recipe, self._held_out, self._out = recipe, held_out, out
        width, height = recipe.scored_size
        self._pictures = Pictures(partial(resized, width=width, height=height))

    @torch.no_grad()
    def check(self, stage: str, step: int, losses: dict[str, float]) -> dict[str, float]:
        """Score the network on the held-out pairs, save rows of raw, result and reference, and log it all."""
        rows: list[Image] = []
        scored = []
        for pair in self._held_out or self._recipe.pairs[:_SHOWN]:
            raw, reference = self._pictures[pair.raw], self._pictures[reference_of(pair)]
            result = self._recipe.restore(raw)
            if len(rows) < _SHOWN:
                rows.append(np.hstack([raw, result, reference]))
            if self._held_out:
                no_reference = metrics.uiqm(result), metrics.uciqe(result, variant="hsv")
                scored.append((metrics.psnr(result, reference), metrics.ssim(result, reference), *no_reference))
        means = np.mean(scored, axis=0).round(4).tolist() if scored else []
        scores = dict(zip(("psnr", "ssim", "uiqm", "uciqe_hsv"), means, strict=False))
        write_photo(Photo(np.vstack(rows)), self._out / "samples" / f"{stage}-{step:06}.jpg")
        with (self._out / "log.jsonl").open("a", encoding="utf-8") as log:
            print(json.dumps({"stage": stage, "step": step, "losses": losses, "validation": scores}), file=log)
        return scores
