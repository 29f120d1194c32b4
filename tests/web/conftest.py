import threading
from contextlib import contextmanager
from types import SimpleNamespace

import httpx
import numpy as np
import pytest
from PIL import Image

from unmurk.cli import main
from unmurk.image import from_float
from unmurk.methods.fusion import Fusion
from unmurk.survey.charts.value import COLORCHECKER
from unmurk.water import Water
from unmurk.web.server import create_server, listen
from unmurk.web.workspace import open_workspace


@pytest.fixture(scope="session")
def serving(tmp_path_factory):
    """Runs a real server on a loopback port, in this process."""

    @contextmanager
    def serve(port=0):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TMPDIR", str(tmp_path_factory.mktemp("server")))
            patch.setattr("tempfile.tempdir", None)
            with listen(port) as listener, open_workspace() as workspace:
                patch.undo()
                uvicorn, port = create_server(workspace), listener.getsockname()[1]
                thread = threading.Thread(target=uvicorn.run, args=[[listener]])
                thread.start()
                try:
                    yield SimpleNamespace(address=f"http://127.0.0.1:{port}", port=port, workspace=workspace)
                finally:
                    uvicorn.should_exit = True
                    thread.join()

    return serve


@pytest.fixture(scope="session")
def server(serving):
    with serving() as running:
        yield running


@pytest.fixture(scope="session")
def client(server):
    with httpx.Client(base_url=server.address, trust_env=False, timeout=120) as opened:
        yield opened


@pytest.fixture
def photo(scene, tmp_path):
    """Writes a murky photo with a camera's name in its EXIF."""

    def write(name="reef.jpg", height=240, width=320, seed=0, orientation=1, more_tags=None, **options):
        tags = Image.Exif()
        tags.update({271: "Maker", 274: orientation, **(more_tags or {})})
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(scene(height, width, seed)).save(path, exif=tags, quality=95, **options)
        return path

    return write


@pytest.fixture
def chart(tmp_path):
    """A ColorChecker under water. Its corner patches lie 75 pixels across and 45 up or down from the middle."""
    clear = np.full((240, 320, 3), 0.1)
    for (column, row), colour in zip(COLORCHECKER.places, COLORCHECKER.colours, strict=True):
        clear[63 + 30 * row : 87 + 30 * row, 73 + 30 * column : 97 + 30 * column] = colour
    Image.fromarray(from_float(Water().submerge(clear, 2), np.uint8)).save(tmp_path / "chart.png")
    return tmp_path / "chart.png"


@pytest.fixture
def clip(scene, tmp_path):
    """Twenty frames, at ten a second, that grow redder."""
    import av

    with av.open(tmp_path / "dive.mp4", "w") as container:
        stream = container.add_stream("libx264", 10, width=160, height=120)
        for index in range(20):
            pixels = scene()
            pixels[..., 0] = 8 * index
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels)))
        container.mux(stream.encode())
    return tmp_path / "dive.mp4"


@pytest.fixture
def command(tmp_path_factory):
    """The bytes that `unmurk enhance` writes."""

    def enhance(source, *options):
        folder = tmp_path_factory.mktemp("command")
        assert main(["enhance", str(source), "-o", str(folder), *map(str, options)]) == 0
        (result,) = folder.glob(f"*{source.stem}*")
        return result.read_bytes()

    return enhance


@pytest.fixture
def stalled(monkeypatch):
    """Makes `fusion` a slow method that ends when told to, and counts its runs."""
    stall, restore = SimpleNamespace(release=threading.Event(), runs=0), Fusion.restore

    def slowly(self, picture):
        stall.runs += 1
        assert stall.release.wait(60)
        return restore(self, picture)

    monkeypatch.setattr(Fusion, "restore", slowly)
    yield stall
    stall.release.set()
