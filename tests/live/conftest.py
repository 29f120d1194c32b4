import pytest

from unmurk.pipeline.live import enhance_live
from unmurk.pipeline.treatment import Treatment

from .rig import film


@pytest.fixture(scope="session", autouse=True)
def clip(tmp_path_factory):
    """Half a second of video; playing it once also compiles the loops before any test waits on them."""
    path = film(tmp_path_factory.mktemp("live") / "clip.ts", 12)
    enhance_live(str(path), str(path.with_suffix(".mkv")), Treatment.of())
    return path


@pytest.fixture(autouse=True)
def _prompt_and_elsewhere(monkeypatch, tmp_path_factory):
    monkeypatch.setattr("unmurk.pipeline.live._REPORT_SECONDS", 0.05)
    monkeypatch.chdir(tmp_path_factory.mktemp("current"))
