import pytest
from PIL import Image

from unmurk.nets.vgg import VggFeatures
from unmurk.training import loop
from unmurk.training.recipe import Recipe


@pytest.fixture
def pairs(tmp_path, scene):
    for index in range(5):
        raw = scene(48, 64, index)
        for folder, picture in (("raw", raw), ("reference", 255 - raw)):
            (tmp_path / "data" / folder).mkdir(parents=True, exist_ok=True)
            Image.fromarray(picture).save(tmp_path / "data" / folder / f"{index}.png")
    return tmp_path / "data"


@pytest.fixture
def quick(monkeypatch):
    """No download, no export and small validation pictures."""
    monkeypatch.setattr(VggFeatures, "pretrained", lambda self: self)
    monkeypatch.setattr(loop, "_publish", lambda *arguments: None)
    monkeypatch.setattr(Recipe, "scored_size", (32, 24))
