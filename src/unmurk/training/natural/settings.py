"""Settings of the fast models."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

from typing_extensions import Self

from unmurk.errors import UsageError
from unmurk.training.settings import Backbone, Settings, setting

Size = Literal["auto", "natural", "tiny"]

# For a model that will meet any water. UIEB's references change their look from pair to pair, and often keep a cast.
_UIEB = {
    "validation": 0.08,
    "check_every": 1000,
    "steps": 12000,
    "rate": 2e-3,
    "dropout": 0.15,
    "weight_decay": 0.1,
    "anchor": 0.75,
    "structure": 28.0,
    "lively": 5.0,
    "water": 0.7,
    "neutral": 3.0,
    "guard": 12.0,
    "jitter": 0.1,
    "simulated": 0.28,
    "unchanged": 0.03,
}
_UIEB_VIVID = _UIEB | {"backbone": "vgg16", "steps": 600, "rate": 1e-3, "anchor": 0.0, "saturation": 1.3}


@dataclass(frozen=True, kw_only=True)
class NaturalSettings(Settings):
    """The default model. From its bundled weights, it learns your look in minutes on a CPU."""

    recipe: ClassVar[str] = "unmurk.training.natural.recipe:NaturalRecipe"
    presets: ClassVar[dict[str, dict[str, Any]]] = {"uieb": _UIEB}
    added: ClassVar[dict[str, Any]] = {"size": "tiny", "water": 0.0, "neutral": 0.0, "lively": 0.0, "gate_steps": 0}
    retired: ClassVar[tuple[str, ...]] = ("lean", "teacher", "caution", "transplanted")

    size: Size = setting("auto", "Which network; auto takes that of --start-from, or else natural's.")
    backbone_from: Literal["natural", "hub"] = setting("natural", "A new network's backbone: bundled, or downloaded.")
    batch: int = setting(24, "Pictures in each step, for each process.", least=1)
    steps: int = setting(900, "Training steps.", least=1)
    gate_steps: int = setting(0, "Further steps on telling water from land alone; they need --clear.")
    rate: float = setting(1e-3, "The peak learning rate.")
    weight_decay: float = setting(0.05, "AdamW's weight decay.")
    dropout: float = setting(0.1, "Dropout in the global head.", most=0.9)
    width: int = setting(24, "Channels in the first layer; the rest scale with it.", least=1, most=256)
    structure: float = setting(10.0, "The weight of SSIM beside the logarithm of the squared error.")
    guard: float = setting(3.0, "The weight of the penalties on false colour, clipping and fog.")
    anchor: float = setting(0.0, "How far the levels stretch counts as a second reference.", most=1)
    water: float = setting(0.0, "How far open water is steered to clear blue or teal, whatever the references.", most=1)
    neutral: float = setting(0.0, "The weight of a penalty on a cast that is left on the subject.")
    lively: float = setting(0.0, "The weight of a penalty on results that are flat or dim.")
    jitter: float = setting(0.04, "How far raw pictures' exposure, colour and haze are varied.", most=1)
    simulated: float = setting(0.0, "The share of samples that are clear scenes put under simulated water.", most=1)
    lamp_lit: float = setting(0.28, "The share of those that a lamp lights; half of them are at night.", most=1)
    unpaired: float = setting(0.3, "The share of samples that are --murky pictures.", most=1)
    unchanged: float = setting(0.15, "The share of samples that are --clear pictures.", most=0.9)
    clear: str | None = setting(None, "A folder of land photos: what to leave alone, and scenes for simulated water.")
    murky: str | None = setting(None, "A folder of underwater pictures without references.")
    well_lit: str | None = setting(None, "A folder of underwater pictures whose colour is true already.")
    masks: str | None = setting(None, "A folder of masks, white on open water, named like the --murky pictures.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.gate_steps and not self.clear:
            raise UsageError("gate_steps needs clear, a folder of land photos")

    def inheriting(self, weights: dict[str, Any]) -> Self:
        """Version 1's weights name no size, and are `tiny`'s."""
        if self.size != "auto":
            return self
        return replace(self, size=weights.get("size", "tiny") if weights else "natural")


@dataclass(frozen=True, kw_only=True)
class TinySettings(NaturalSettings):
    """The same recipe for the small network, which suits vehicles and small boards."""

    size: Size = setting("tiny", "Which network.")


@dataclass(frozen=True, kw_only=True)
class VividSettings(NaturalSettings):
    """The default model, tuned further with CCL-Net's cascaded contrastive loss."""

    recipe: ClassVar[str] = "unmurk.training.natural.vivid:VividRecipe"
    presets: ClassVar[dict[str, dict[str, Any]]] = {"uieb": _UIEB_VIVID}

    start_from: str | None = setting(
        "natural", "The first stage: its weights are the start, its results the negatives."
    )
    steps: int = setting(300, "Training steps.", least=1)
    backbone: Backbone = setting("vgg19", "The network in which the contrastive loss measures distance.")
    contrast: float = setting(4.0, "The weight of the contrastive loss.")
    contrastive_batch: int = setting(3, "Measure that loss on this many pictures of a batch.", least=1)
    negative: float = setting(0.6, "The strength at which the first stage makes the negatives.", most=1)
    saturation: float = setting(1.0, "The colourfulness to aim at, as a multiple of the references'.", most=3)
