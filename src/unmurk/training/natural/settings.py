"""Settings of the fast models."""

from dataclasses import dataclass
from typing import ClassVar

from unmurk.training.settings import Backbone, Settings, setting


@dataclass(frozen=True, kw_only=True)
class NaturalSettings(Settings):
    """The default model. It trains in minutes on a CPU."""

    recipe: ClassVar[str] = "unmurk.training.natural.recipe:NaturalRecipe"

    batch: int = setting(28, "Pictures in each step, for each process.", least=1)
    steps: int = setting(2200, "Training steps.", least=1)
    rate: float = setting(3e-3, "The peak learning rate.")
    weight_decay: float = setting(0.05, "AdamW's weight decay.")
    dropout: float = setting(0.1, "Dropout in the global head.", most=0.9)
    width: int = setting(24, "Channels in the first layer; the rest scale with it.", least=1, most=256)
    structure: float = setting(14.0, "The weight of SSIM beside the logarithm of the squared error.")
    guard: float = setting(10.0, "The weight of the penalties on purple water and on clipping.")
    jitter: float = setting(0.06, "How far each raw picture's exposure and colour are varied.", most=1)
    simulated: float = setting(0.1, "The share of samples that are references put under simulated water.", most=1)
    transplanted: float = setting(0.15, "The share that are references given another pair's degradation.", most=1)
    lamp_lit: float = setting(0.08, "The share whose raw picture is dimmed and lit by a simulated lamp.", most=1)
    unchanged: float = setting(0.25, "The share that are references or --clear pictures, to be left alone.", most=0.9)
    clear: str | None = setting(None, "A folder of pictures that need no correction, such as land photos.")
    murky: str | None = setting(None, "A folder of underwater pictures without references, to learn what needs work.")


@dataclass(frozen=True, kw_only=True)
class VividSettings(NaturalSettings):
    """The default model, tuned further with CCL-Net's cascaded contrastive loss."""

    recipe: ClassVar[str] = "unmurk.training.natural.vivid:VividRecipe"

    start_from: str | None = setting(
        "natural", "The first stage: its weights are the start, its results the negatives."
    )
    steps: int = setting(300, "Training steps.", least=1)
    rate: float = setting(1e-3, "The peak learning rate.")
    backbone: Backbone = setting("vgg19", "The network in which the contrastive loss measures distance.")
    contrast: float = setting(4.0, "The weight of the contrastive loss.")
    contrastive_batch: int = setting(3, "Measure that loss on this many pictures of a batch.", least=1)
    negative: float = setting(0.6, "The strength at which the first stage makes the negatives.", most=1)
