"""The training loop that every model shares."""

import hashlib
import os
import sys
from collections import Counter
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import torch
from accelerate import Accelerator
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from torch import nn

from unmurk.card import Card
from unmurk.errors import UnmurkError, UsageError
from unmurk.media.pairs import Pair, find_pairs
from unmurk.methods.catalogue import RUN_MODEL, load
from unmurk.text import printable
from unmurk.training.checkpoint import Checkpoint
from unmurk.training.data import split
from unmurk.training.export import write_model
from unmurk.training.monitor import Monitor
from unmurk.training.recipe import Recipe, Stage
from unmurk.training.settings import Settings
from unmurk.training.steps import take_steps

CHECKPOINT = "checkpoint.pt"


def train(
    settings: Settings, data: str | os.PathLike[str], out: str | os.PathLike[str], *, resume: bool = False
) -> Path:
    """Train on the `raw/` and `reference/` folders in `data`, and return the model file written in `out`."""
    data, out = Path(data), Path(out)
    if settings.device == "cuda" and not torch.cuda.is_available():
        raise UsageError("device 'cuda' needs an NVIDIA GPU and a PyTorch build for it, and PyTorch finds none")
    if not resume and any((out / name).exists() for name in (CHECKPOINT, RUN_MODEL)):
        raise UsageError(f"{out} already holds a run: pass --resume to go on with it, or choose another --out")
    state = Checkpoint.load(out / CHECKPOINT) if resume and (out / CHECKPOINT).exists() else None
    start = _starting_card(settings.start_from) if settings.start_from else None
    if state:
        settings = settings.continuing(state.run).inheriting(state.run)
    else:
        settings = settings.inheriting(start.recipe if start else {})
    if settings.threads:
        torch.set_num_threads(settings.threads)
    on_cpu = settings.device == "cpu" or not torch.accelerator.is_available()
    accelerator = Accelerator(cpu=on_cpu, mixed_precision="bf16" if settings.precision == "bf16" else "no")
    pairs = _paired(data, report=accelerator.is_main_process)
    training, held_out = split(pairs, settings.validation, settings.seed, settings.fold)

    torch.manual_seed(settings.seed)
    recipe: Recipe[Any] = resolve_name(settings.recipe)(settings, training, accelerator)
    names = hashlib.sha256(repr([pair.name for pair in pairs]).encode()).hexdigest()[:12]
    run = {**settings.defining(), "the list of pairs": names, "the number of processes": accelerator.num_processes}
    if state:
        state.check_same(run, settings.retired)
        recipe.upgrade(state)
    else:
        state = Checkpoint(run)
        if settings.start_from:
            recipe.start_from(settings.start_from)
    accelerator.wait_for_everyone()
    reached = state.stage, state.step
    _Run(recipe, state, Monitor(recipe, held_out, out), out).finish()
    # The model of a run that had finished stays as it is, whichever release wrote it.
    if accelerator.is_main_process and not (reached == (state.stage, state.step) and (out / RUN_MODEL).exists()):
        _publish(recipe, state, start, data, len(held_out), out / RUN_MODEL)
    accelerator.end_training()
    return out / RUN_MODEL


def _paired(data: Path, report: bool) -> list[Pair]:
    found = find_pairs(data)
    if not found.paired:
        raise UsageError(f"{data} must hold a raw/ and a reference/ folder, with files that pair up by name")
    for path in found.unmatched if report else ():
        print(f"unmurk: left out {printable(path)}: it has no partner of the same name", file=sys.stderr)
    return found.pairs


def _starting_card(name_or_path: str) -> Card:
    try:
        return load(name_or_path).card
    except UnmurkError:  # A resumed run has the weights in its checkpoint, so their file may have gone.
        name = Path(name_or_path).name
        return Card(name, "", data="unknown", terms=f"Those on the card of {name}.")


def _publish(recipe: Recipe[Any], state: Checkpoint, start: Card | None, data: Path, held_out: int, path: Path) -> None:
    settings = recipe.settings
    recipe.network.cpu()
    model, card = recipe.export()
    # A card is shared with the file, so it names folders but never where they were.
    described = {
        name: Path(value).name if isinstance(value, str) else value
        for name, value in settings.defining().items()
        if name not in ("credit", "terms")
    }
    width, height = recipe.scored_size
    scores = {"validation": {"pairs": held_out, "size": f"{width}x{height}", **state.scores}} if state.scores else {}
    source = f"{settings.credit or data.resolve().name}; {len(recipe.pairs)} training pairs"
    described["processes"] = recipe.accelerator.num_processes
    terms = settings.terms
    if start:  # What binds the starting weights binds these.
        source += f"; fine-tuned from {start.name}, whose data were: {start.data}"
        if start.terms not in terms:
            terms += f" The terms of its starting weights also apply: {start.terms}"
    if card.data not in source:
        source += f". {card.data}"
    write_model(model, replace(card, data=source, recipe=described, scores=scores, terms=terms), path)


class _Run:
    """Takes a recipe through its stages, from wherever the checkpoint stands."""

    def __init__(self, recipe: Recipe[Any], state: Checkpoint, monitor: Monitor, out: Path) -> None:
        self.recipe, self.state, self.monitor, self.out = recipe, state, monitor, out
        self.modules = nn.ModuleDict({"network": recipe.network, **recipe.companions}).to(recipe.accelerator.device)
        self.leads = recipe.accelerator.is_main_process

    def finish(self) -> None:
        stages = [stage for stage in self.recipe.stages() if stage.steps]
        names = [stage.name for stage in stages]
        for stage in stages[names.index(self.state.stage) if self.state.stage else 0 :]:
            if stage.name == self.state.stage:
                self.modules.load_state_dict(self.state.modules)
                for optimiser, saved in zip(stage.optimisers, self.state.optimisers, strict=True):
                    optimiser.load_state_dict(saved)
            else:
                self.state.stage, self.state.step, self.state.scores = stage.name, 0, {}
                self.state.average = deepcopy(self.recipe.network.state_dict()) if stage.averaging else {}
            if self.state.step < stage.steps:
                stage.prepare()
                self._train(stage)
            self.recipe.network.load_state_dict(self.state.kept)

    def _train(self, stage: Stage) -> None:
        state, weights = self.state, self.recipe.network.state_dict()
        state.average = {name: value.to(self.recipe.accelerator.device) for name, value in state.average.items()}
        totals: Counter[str] = Counter()
        since = state.step
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=Console(stderr=True), disable=not self.leads, refresh_per_second=2) as progress:
            bar = progress.add_task(stage.name, total=stage.steps, completed=state.step)
            self.modules.train()
            for losses in take_steps(self.recipe, stage, state.step):
                state.step += 1
                totals.update(losses)
                for name, average in state.average.items():
                    average.lerp_(weights[name], max(1 - stage.averaging, 1 / state.step**0.7))
                progress.advance(bar)
                if state.step % self.recipe.settings.check_every == 0 or state.step == stage.steps:
                    means = {name: round(total / (state.step - since), 5) for name, total in totals.items()}
                    figures = means | self._check(stage, means)
                    if self.leads:
                        shown = "  ".join(f"{name} {value:.4g}" for name, value in figures.items())
                        progress.console.print(f"{stage.name} {state.step}: {shown}", markup=False, soft_wrap=True)
                    totals, since = Counter(), state.step

    def _check(self, stage: Stage, losses: dict[str, float]) -> dict[str, float]:
        state, network, accelerator = self.state, self.recipe.network, self.recipe.accelerator
        state.modules = deepcopy(self.modules.state_dict())
        state.optimisers = [optimiser.state_dict() for optimiser in stage.optimisers]
        if state.average:
            network.load_state_dict(state.average)
        self.modules.eval()
        scores = self.monitor.check(stage.name, state.step, losses) if self.leads else {}
        better = not (stage.keep_best and state.scores and scores) or scores["psnr"] > state.scores["psnr"]
        # Only the first process scores, so its verdict is every process's.
        if accelerator.reduce(torch.tensor(float(better and self.leads), device=accelerator.device), "sum"):
            state.kept = deepcopy(network.state_dict())
            state.scores = scores
        if self.leads:
            state.save(self.out / CHECKPOINT)
        self.modules.load_state_dict(state.modules)
        self.modules.train()
        return scores
