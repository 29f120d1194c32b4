"""CCL-Net's settings. The defaults are the paper's."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from unmurk.training.settings import Backbone, Settings, setting

Ablation = Literal["none", "no-cc", "no-hr", "no-cl", "raw-negative"]

_SHORT = {"backbone": "vgg16", "colour_batch": 4, "contrastive_batch": 2, "check_every": 10_000}
_CPU = _SHORT | {
    "validation": 0.08,
    "colour_warm_up": 200,
    "colour_size": 48,
    "colour_steps": 60,
    "colour_rate": 1e-5,
    "cached_size": 112,
    "haze_size": 64,
    "haze_patches": 3,
    "warm_up": 8000,
    "haze_steps": 1200,
    "haze_rate": 2e-4,
    "haze_contrast": 0.25,
}
_ABLATION = _SHORT | {
    "validation": 0.0,
    "batch": 4,
    "haze_size": 48,
    "haze_patches": 3,
    "colour_size": 24,
    "colour_steps": 120,
    "cached_size": 32,
    "warm_up": 1000,
    "haze_steps": 250,
    "haze_rate": 5e-4,
    "fast": True,
}


@dataclass(frozen=True, kw_only=True)
class CclNetSettings(Settings):
    """CCL-Net, in two stages. The defaults are the paper's and want a GPU; see --preset."""

    recipe: ClassVar[str] = "unmurk.training.ccl_net.recipe:CclNetRecipe"
    presets: ClassVar[dict[str, dict[str, Any]]] = {"paper": {}, "cpu": _CPU, "ablation": _ABLATION}
    added: ClassVar[dict[str, Any]] = {"colour_warm_up": 0}

    colour_steps: int = setting(15_000, "Steps for CC-Net: the paper's 150 epochs of 800 pairs.")
    colour_batch: int | None = setting(None, "CC-Net's batch size. Default: --batch.", least=1)
    haze_steps: int = setting(15_000, "Steps for HR-Net.")
    colour_warm_up: int = setting(0, "Cheap steps for CC-Net on single pixels, first; not in the paper.")
    warm_up: int = setting(0, "Cheap steps for HR-Net on SSIM and squared error, first; not in the paper.")
    colour_rate: float = setting(5e-4, "CC-Net's learning rate.")
    haze_rate: float = setting(1e-3, "HR-Net's learning rate.")
    colour_size: int = setting(256, "The side of CC-Net's training pictures.", least=16)
    haze_size: int = setting(256, "The side of HR-Net's training pictures.", least=16)
    haze_patches: int = setting(1, "Make each of them a mosaic, this many patches a side; not in the paper.", least=1)
    cached_size: int | None = setting(None, "The side at which CC-Net prepares HR-Net's inputs. Default: theirs.")
    backbone: Backbone = setting("vgg19", "The network in which the contrastive loss measures distance.")
    colour_contrast: float = setting(0.005, "The weight of the contrastive loss for CC-Net.")
    haze_contrast: float = setting(0.5, "The weight of the contrastive loss for HR-Net.")
    contrastive_batch: int | None = setting(None, "Measure that loss on this many pictures of a batch.", least=1)
    positive: Literal["chroma", "reference"] = setting(
        "chroma", "CC-Net's positive: raw lightness with the reference's chroma (paper), or the reference (code)."
    )
    ablation: Ablation = setting("none", "A row of the paper's Table III.")
    fast: bool = setting(False, "Write a model that runs as ccl-net-fast does.")
