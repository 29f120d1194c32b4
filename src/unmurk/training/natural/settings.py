"""Settings of the fast models."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

from typing_extensions import Self

from unmurk.training.settings import Backbone, Settings, setting

# For UIEB's references, whose look changes from pair to pair. Simulated water cost more there than it taught.
_UIEB = {
    "validation": 0.08,
    "check_every": 1500,
    "steps": 1500,
    "weight_decay": 0.15,
    "dropout": 0.2,
    "lean": 0.8,
    "anchor": 0.4,
    "teacher": 0.25,
    "caution": 1.5,
    "structure": 60.0,
    "guard": 12.0,
    "jitter": 0.02,
    "simulated": 0.0,
    "transplanted": 0.0,
    "lamp_lit": 0.03,
    "unchanged": 0.32,
}
_UIEB_VIVID = _UIEB | {
    "backbone": "vgg16",
    "steps": 600,
    "rate": 2e-3,
    "lean": 0.4,
    "anchor": 0.0,
    "teacher": 0.0,
    "caution": 0.0,
    "structure": 14.0,
    "saturation": 1.3,
}


@dataclass(frozen=True, kw_only=True)
class NaturalSettings(Settings):
    """The default model. It trains in minutes on a CPU."""

    recipe: ClassVar[str] = "unmurk.training.natural.recipe:NaturalRecipe"
    presets: ClassVar[dict[str, dict[str, Any]]] = {"uieb": _UIEB}

    batch: int = setting(28, "Pictures in each step, for each process.", least=1)
    steps: int = setting(2200, "Training steps.", least=1)
    rate: float = setting(3e-3, "The peak learning rate.")
    weight_decay: float = setting(0.05, "AdamW's weight decay.")
    dropout: float = setting(0.1, "Dropout in the global head.", most=0.9)
    width: int = setting(24, "Channels in the first layer; the rest scale with it.", least=1, most=256)
    lean: float | None = setting(None, "The levels stretch's largest share. Default: --start-from's, or 0.", most=0.95)
    anchor: float = setting(0.0, "How far the levels stretch counts as a second reference.", most=1)
    teacher: float = setting(0.0, "How far a classical dehazing counts as one, for pictures that levels leave flat.")
    caution: float = setting(0.0, "The weight of a penalty on ending further from the reference than the raw picture.")
    structure: float = setting(14.0, "The weight of SSIM beside the logarithm of the squared error.")
    guard: float = setting(10.0, "The weight of the penalties on purple water and on clipping.")
    jitter: float = setting(0.06, "How far each raw picture's exposure and colour are varied.", most=1)
    simulated: float = setting(0.1, "The share of samples that are references put under simulated water.", most=1)
    transplanted: float = setting(0.15, "The share that are references given another pair's degradation.", most=1)
    lamp_lit: float = setting(0.08, "The share whose raw picture is dimmed and lit by a simulated lamp.", most=1)
    unchanged: float = setting(0.25, "The share that are references or --clear pictures, to be left alone.", most=0.9)
    clear: str | None = setting(None, "A folder of pictures that need no correction, such as land photos.")
    murky: str | None = setting(None, "A folder of underwater pictures without references, to learn what needs work.")

    def inheriting(self, weights: dict[str, Any]) -> Self:
        return replace(self, lean=weights.get("lean", 0.0)) if self.lean is None else self


@dataclass(frozen=True, kw_only=True)
class VividSettings(NaturalSettings):
    """The default model, tuned further with CCL-Net's cascaded contrastive loss."""

    recipe: ClassVar[str] = "unmurk.training.natural.vivid:VividRecipe"
    presets: ClassVar[dict[str, dict[str, Any]]] = {"uieb": _UIEB_VIVID}

    start_from: str | None = setting(
        "natural", "The first stage: its weights are the start, its results the negatives."
    )
    steps: int = setting(300, "Training steps.", least=1)
    rate: float = setting(1e-3, "The peak learning rate.")
    backbone: Backbone = setting("vgg19", "The network in which the contrastive loss measures distance.")
    contrast: float = setting(4.0, "The weight of the contrastive loss.")
    contrastive_batch: int = setting(3, "Measure that loss on this many pictures of a batch.", least=1)
    negative: float = setting(0.6, "The strength at which the first stage makes the negatives.", most=1)
    saturation: float = setting(1.0, "The colourfulness to aim at, as a multiple of the references'.", most=3)
