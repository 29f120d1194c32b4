"""UW-CVGAN's settings. The defaults are the paper's."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from unmurk.training.settings import Settings, setting

_SMALL = {
    "network": "small",
    "optimiser": "muon",
    "batch": 4,
    "rate": 4e-3,
    "reconstruction_steps": 3500,
    "enhancement_steps": 3500,
    "adversarial_start": 6300,
    "adversarial_weight": 0.1,
    "discriminator_width": 16,
    "perceptual_weight": 0.05,
    "perceptual_layers": 2,
    "judged_side": 48,
    "judged_batch": 1,
    "ssim_weight": 3.0,
    "quantised": 0.5,
    "zoom": 2.5,
    "validation": 0.08,
    "check_every": 700,
}


@dataclass(frozen=True, kw_only=True)
class UwCvganSettings(Settings):
    """UW-CVGAN: reconstruction, then enhancement. The defaults are the paper's and want GPUs; see --preset."""

    recipe: ClassVar[str] = "unmurk.training.uw_cvgan.recipe:UwCvganRecipe"
    presets: ClassVar[dict[str, dict[str, Any]]] = {"paper": {}, "small": _SMALL}

    batch: int = setting(6, "Pictures in each step, for each process.", least=1)
    network: Literal["paper", "small"] = setting("paper", "The generator's size.")
    ablation: Literal["none", "no-gdl", "codebook"] = setting("none", "A row of the paper's Table 1.")
    pictures: str | None = setting(None, "A folder of any pictures to reconstruct, beside the pairs' references.")
    reconstruction_steps: int = setting(5_400_000, "Steps of the first phase: the paper's 25 epochs of ImageNet.")
    enhancement_steps: int = setting(125_000, "Steps of the second phase: the paper's 500 epochs of 1,500 pairs.")
    optimiser: Literal["adam", "muon"] = setting(
        "adam", "adam has a constant rate; muon has a falling rate and averaged weights, for short runs."
    )
    rate: float = setting(2.7e-5, "The learning rate. The authors use 4.5e-6 for each picture in a step.")
    adversarial_start: int = setting(250_000, "The step, counted over both phases, at which the discriminator joins.")
    adversarial_weight: float = setting(0.8, "Multiplies the adaptive weight.")
    discriminator_width: int = setting(64, "The channels of the discriminator's first layer.", least=1)
    perceptual_weight: float = setting(1.0, "The weight of the VGG-16 term; 0 needs no download.")
    perceptual_layers: int = setting(5, "How many of VGG-16's blocks that term uses.", least=1, most=5)
    judged_side: int = setting(256, "The side of the crop that VGG-16 and the discriminator see.", least=32, most=256)
    judged_batch: int | None = setting(None, "They see this many pictures of a batch. Default: all.", least=1)
    ssim_weight: float = setting(0.0, "The weight of an SSIM term, which the paper lacks.")
    quantised: float = setting(0.0, "The share of pictures whose lengths are rounded as in a small packet.", most=1)
    zoom: float = setting(1.0, "Above 1, train on flipped crops magnified up to this much, as tiles are.", least=1)
