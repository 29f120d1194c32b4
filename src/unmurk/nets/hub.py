"""ImageNet weights for the networks that losses and scores measure with."""

from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor

from unmurk.errors import UnmurkError


def fetch_weights(repository: str, purpose: str) -> dict[str, Tensor]:
    """From the Hugging Face Hub, whose client downloads them once."""
    try:
        return load_file(hf_hub_download(repository, "model.safetensors"))
    except Exception as error:  # The client raises its own errors, the system's and its HTTP library's.
        raise UnmurkError(f"cannot download {repository} for {purpose} ({type(error).__name__})") from error
