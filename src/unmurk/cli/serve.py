"""`unmurk serve`."""

import threading
import webbrowser

from unmurk.errors import needs_extra


def serve(*, port: int | None = None, browser: bool = True) -> None:
    """Open a local page for looking, comparing and adjusting.

    Parameters
    ----------
    port
        Default: 8642, or a free one if that is taken.
    browser
        Open the page in your browser.
    """
    with needs_extra("web", "the page"):
        from unmurk.web.server import run

    def announce(address: str) -> None:
        print(f"unmurk is at {address}\nPress Ctrl+C to stop; download your results first.", flush=True)
        if browser:  # Some launchers return only when the browser closes.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    run(port, announce)
