"""`unmurk train`: a subcommand for each recipe, with a flag for each of its settings."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

from unmurk.cli.reporting import say
from unmurk.errors import needs_extra
from unmurk.training.ccl_net.settings import CclNetSettings
from unmurk.training.natural.settings import NaturalSettings, TinySettings, VividSettings
from unmurk.training.settings import Settings
from unmurk.training.uw_cvgan.settings import UwCvganSettings

RECIPES: dict[str, type[Settings]] = {
    "natural": NaturalSettings,
    "tiny": TinySettings,
    "vivid": VividSettings,
    "ccl-net": CclNetSettings,
    "uw-cvgan": UwCvganSettings,
}


def _command(kind: type[Settings]) -> Callable[..., None]:
    def run(
        *,
        data: Annotated[Path, Parameter(help="A folder with raw/ and reference/, whose files pair up by name.")],
        out: Annotated[Path, Parameter(help="The folder for the model, checkpoint, log and sample pictures.")],
        resume: Annotated[bool, Parameter(help="Go on from the checkpoint in --out.", negative=())] = False,
        config: Annotated[Path | None, Parameter(help="A TOML file of settings; flags override it.")] = None,
        **flags: Any,
    ) -> None:
        settings = kind.gather(config=config, **{name: value for name, value in flags.items() if value is not None})
        with needs_extra("train", "training"):
            from unmurk.training.loop import train

        say(train(settings, data, out, resume=resume))

    declared: dict[str, tuple[Any, str]] = {}
    if kind.presets:
        declared["preset"] = (str, f"A named group of settings: {', '.join(kind.presets)}.")
    for each in fields(kind):
        default = "" if each.default is None else f" Default: {each.default}"
        declared[each.name] = (each.type, each.metadata["about"] + default)
    # Every flag defaults to None, so that only those given override a preset or a file.
    flags = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=_flag(*described))
        for name, described in declared.items()
    ]
    own = list(inspect.signature(run).parameters.values())[:-1]
    run.__signature__ = inspect.Signature([*own, *flags])  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *flags)}
    run.__doc__ = kind.__doc__
    return run


def _flag(value_type: Any, about: str) -> Any:
    return Annotated[value_type | None, Parameter(help=about)]


train = App(name="train", help="Train or fine-tune a model.")
for _name, _kind in RECIPES.items():
    train.command(_command(_kind), name=_name)
