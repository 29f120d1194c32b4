"""Cameras that speak TLS, with certificates from an authority that these tests make."""

import ssl
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from unmurk import UnmurkError
from unmurk.live.trust import checking
from unmurk.pipeline.live import enhance_live

from . import rig

pytestmark = [rig.needs("openssl"), rig.needs_linux, pytest.mark.parametrize("scheme", ["https", "rtsps"])]


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    signed = "-CA authority.pem -CAkey authority.key -addext basicConstraints=CA:FALSE"
    for name, more in {
        "authority": "-addext keyUsage=keyCertSign",
        "own": "-addext subjectAltName=DNS:localhost,IP:127.0.0.1",
        "valid": f"{signed} -addext subjectAltName=DNS:localhost,IP:127.0.0.1",
        "misnamed": f"{signed} -addext subjectAltName=DNS:camera.example",
    }.items():
        line = f"{request} -subj /CN={name} -keyout {name}.key -out {name}.pem {more}"
        subprocess.run(line.split(), cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture
def play(scheme, keys, clip):
    @contextmanager
    def camera(certificate):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(keys / f"{certificate}.pem", keys / f"{certificate}.key")

        def serve(stop):
            while not stop.is_set():
                with suppress(OSError), context.wrap_socket(listener.accept()[0], server_side=True) as link:
                    if scheme == "rtsps":
                        rig.serve_rtsp(SimpleNamespace(accept=lambda link=link: [link]), stop, login=None)
                    elif link.recv(4096):
                        link.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + clip.read_bytes())

        with rig.listening(scheme) as (listener, address), rig.running(serve):
            listener.settimeout(0.05)
            yield address

    def run(certificate, host="127.0.0.1", **options):
        with camera(certificate) as address:
            source = address.replace("127.0.0.1", host)
            return enhance_live(source, "a.mkv", rig.REDDER, seconds=0.01, give_up=10, source_options=options).frames

    return run


def test_a_self_signed_camera_fails_at_once_with_the_cause_and_the_cure(play):
    with pytest.raises(UnmurkError, match=r"not trusted \(self.signed certificate\).*ca_file=.*tls_verify=0"):
        play("own")


@pytest.mark.parametrize("cure", ["ca_file", "tls_verify"])
def test_each_cure_works(play, keys, cure):
    assert play("own", **{cure: str(keys / "own.pem") if cure == "ca_file" else "0"})


def test_a_certificate_from_one_of_the_systems_authorities_is_trusted(play, keys, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    Path("bundle.pem").write_bytes(Path(checking({})["ca_file"]).read_bytes() + (keys / "authority.pem").read_bytes())
    monkeypatch.setenv("SSL_CERT_FILE", "bundle.pem")
    assert play("valid")


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_certificate_for_another_name_is_not(play, keys, host):
    with pytest.raises(UnmurkError, match="mismatch"):
        play("misnamed", host, ca_file=str(keys / "authority.pem"))
