import os
import signal
import socket
import subprocess
import sys
from functools import partial

import httpx
import pytest

from unmurk.cli import main

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_it_opens_the_browser_and_tidies_up_after_itself_and_a_killed_server(tmp_path):
    (tmp_path / "unmurk-serve-killed").mkdir()
    (tmp_path / "unmurk-serve-killed" / "in-use").touch()
    environment = {**os.environ, "TMPDIR": str(tmp_path), "BROWSER": "echo opened %s"}
    command = [sys.executable, "-m", "unmurk", "serve", "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    hear_hangups = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)  # Under nohup the server would ignore them.
    with subprocess.Popen(command, env=environment, preexec_fn=hear_hangups, **pipes) as server:
        try:
            address = server.stdout.readline().split()[-1]
            assert address.startswith("http://127.0.0.1:")
            httpx.post(f"{address}api/files?name=a.mp4", content=b"private", trust_env=False, timeout=60)
            (folder,) = tmp_path.iterdir()
            assert [path.read_bytes() for path in folder.glob("*.mp4")] == [b"private"]
        finally:
            server.send_signal(signal.SIGHUP)
        assert f"opened {address}" in server.stdout.read()
        assert (server.wait(), server.stderr.read()) == (0, "")
    assert not list(tmp_path.iterdir())


def test_a_second_server_leaves_the_first_one_s_files(tmp_path, monkeypatch):
    from unmurk.web.workspace import open_workspace

    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", None)
    with open_workspace() as first, open_workspace() as second:
        assert set(tmp_path.iterdir()) == {first.folder, second.folder}


def test_a_port_that_cannot_be_had_gets_one_line(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert main(["serve", "--port", str(port)]) == 1
    assert capsys.readouterr().err == f"unmurk: cannot listen on port {port}: Address already in use\n"
    assert main(["serve", "--port", "70000"]) == 2
