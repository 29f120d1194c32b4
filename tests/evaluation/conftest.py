import pytest
from PIL import Image


@pytest.fixture
def pairs(tmp_path, scene):
    """Four pairs, whose references are brighter by 11, 14, 12 and 13 levels."""
    for seed, (name, lift) in enumerate({"a": 11, "b": 14, "c": 12, "dive/d": 13}.items()):
        raw = scene(48, 64, seed).clip(0, 230)
        for side, picture in {"raw": raw, "reference": raw + lift}.items():
            path = tmp_path / "set" / side / f"{name}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(picture).save(path)
    return tmp_path / "set"
