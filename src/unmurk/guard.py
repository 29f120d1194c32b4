"""Keeping other websites out of a local server, and keeping its page from loading anything from outside."""

import re
from collections.abc import Callable

# Any port, so that an SSH tunnel works. A website that points its own name at this machine still sends that name.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
_POLICY = "default-src 'self'; img-src 'self' blob:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
EMBEDDABLE_HEADERS = {
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",  # The browser's disk cache would keep pictures after the server has gone.
}
"""For a picture that another page may show, though not read."""
HEADERS = EMBEDDABLE_HEADERS | {
    "content-security-policy": _POLICY,
    "cross-origin-resource-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
}


def refusal(path: str, header: Callable[[str, str], str]) -> str | None:
    """Why a request must go unanswered, if it must. `header` takes a name and a default."""
    host = header("host", "")
    if not _OWN_HOST.fullmatch(host):
        return "this server answers only as 127.0.0.1 or localhost"
    # Images and links send no Origin. A link to the page itself is harmless.
    foreign = header("sec-fetch-site", "none") not in ("none", "same-origin") and path != "/"
    if foreign or header("origin", f"http://{host}") != f"http://{host}":
        return "other websites may not use this server"
    return None
