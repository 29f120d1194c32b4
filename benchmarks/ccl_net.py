"""CCL-Net against the same network in eager PyTorch, and the memory that a 24 MP photo takes."""

import tempfile
from pathlib import Path

import torch
from measuring import UNMURK, photo, report, run, seconds
from PIL import Image

import unmurk
from unmurk.methods.ccl_net import network_inputs
from unmurk.nets.ccl_net import CCLNet
from unmurk.training.export import load_weights

if __name__ == "__main__":
    picture, network = photo(620, 460), CCLNet().eval()
    load_weights(network, "ccl-net")
    with torch.inference_mode():
        eager = seconds(lambda: network(torch.tensor(network_inputs(picture, None)["lab"])), 1)
    report("Eager PyTorch, 620x460", f"{eager:.2f} s")
    for method, repeats, target in (("ccl-net", 1, "at least 1.7x"), ("ccl-net-fast", 5, "at least 15x")):
        ours = seconds(lambda: unmurk.enhance(picture, method), repeats)  # noqa: B023
        report(method, f"{eager / ours:.2f}x the speed ({ours:.2f} s)", target)
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch) / "photo.jpg"
        Image.fromarray(photo(6000, 4000)).save(source, quality=95)
        elapsed, peak = run(*UNMURK, "enhance", source, "--method", "ccl-net")
        report("ccl-net on a 24 MP JPEG, whole command", f"{peak:.0f} MB ({elapsed:.1f} s)", "under 2 GB")
