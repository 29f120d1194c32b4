import threading
from types import SimpleNamespace

import httpx
import pytest
from PIL import Image

from unmurk.cli import main
from unmurk.methods.fusion import Fusion
from unmurk.web.server import create_server, listen
from unmurk.web.workspace import open_workspace


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A real server on a free loopback port, in this process."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TMPDIR", str(tmp_path_factory.mktemp("server")))
        patch.setattr("tempfile.tempdir", None)
        with listen(0) as listener, open_workspace() as workspace:
            patch.undo()
            uvicorn = create_server(workspace)
            thread = threading.Thread(target=uvicorn.run, args=[[listener]])
            thread.start()
            yield SimpleNamespace(address=f"http://127.0.0.1:{listener.getsockname()[1]}", workspace=workspace)
            uvicorn.should_exit = True
            thread.join()


@pytest.fixture(scope="session")
def client(server):
    with httpx.Client(base_url=server.address, trust_env=False, timeout=120) as opened:
        yield opened


@pytest.fixture
def photo(scene, tmp_path):
    """Writes a murky photo with a camera's name in its EXIF."""

    def write(name="reef.jpg", height=240, width=320, seed=0, orientation=1, **options):
        tags = Image.Exif()
        tags.update({271: "Maker", 274: orientation})
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(scene(height, width, seed)).save(path, exif=tags, quality=95, **options)
        return path

    return write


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
