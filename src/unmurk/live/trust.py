"""Checking a camera's certificate, and saying what is wrong with it."""

import socket
import ssl
import sys
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from unmurk.errors import UnmurkError

SECURE_PORTS = {"https": 443, "rtsps": 322}
_BUNDLES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem")


def checking(asked: Mapping[str, str]) -> dict[str, str]:
    """FFmpeg's options for checking certificates. Before version 9 it checks none unless it is told to."""
    if "ca_file" in asked and not Path(asked["ca_file"]).is_file():
        raise UnmurkError(f"cannot read the certificate {asked['ca_file']}: there is no such file")
    options = {"tls_verify": "1"}
    if sys.platform == "linux":  # PyAV's wheels look for authorities only where Red Hat keeps them.
        places = ssl.get_default_verify_paths().cafile, *_BUNDLES
        if bundle := next((place for place in places if place and Path(place).is_file()), None):
            options["ca_file"] = bundle
    return options


def distrust(address: str, options: Mapping[str, str], timeout: float) -> str | None:
    """Why an address's certificate is not trusted, if that is so. FFmpeg says only "Input/output error"."""
    if options["tls_verify"] in ("0", "false"):
        return None
    try:
        context = ssl.create_default_context(cafile=options.get("ca_file"))
    except ssl.SSLError:
        return f"{options.get('ca_file')} is not a certificate in PEM form"
    try:
        parts = urlsplit(address)
        with socket.create_connection((parts.hostname, parts.port or SECURE_PORTS[parts.scheme]), timeout) as link:
            context.wrap_socket(link, server_hostname=options.get("verifyhost", parts.hostname)).close()
    except ssl.SSLCertVerificationError as error:
        return (
            f"its certificate is not trusted ({error.verify_message.rstrip('.')}); trust it with"
            " --source-option ca_file=CERTIFICATE.pem, or skip the check with --source-option tls_verify=0"
        )
    except (OSError, ValueError):
        pass
    return None
