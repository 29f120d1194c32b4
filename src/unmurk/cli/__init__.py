"""The `unmurk` command. Each command's module imports what it needs only when it runs."""

import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError

from unmurk import __version__
from unmurk.addresses import without_passwords
from unmurk.cli.mistakes import explained
from unmurk.cli.patterns import expanded
from unmurk.cli.process import prepared
from unmurk.cli.reporting import complain
from unmurk.errors import UnmurkError, UsageError

_COMMANDS = {
    "enhance": "Restore photos, clips or whole folders.",
    "fit": "Fit one correction to a sample of pictures, for one look or a LUT.",
    "calibrate": "Fit a look to a colour chart or a grey card.",
    "live": "Restore a camera or a network stream as it arrives.",
    "serve": "Open a local page for looking, comparing and adjusting.",
    "methods": "List the methods, or show one's card.",
    "encode": "Enhance a photo into a packet of a few kilobytes.",
    "decode": "Turn a packet back into a photo.",
    "evaluate": "Score and compare methods on a folder of pictures.",
    "train": "Train or fine-tune a model.",
    "import-weights": "Turn CCL-Net's official checkpoints into a model file.",
}

app = App(
    name="unmurk",
    help="Restore colour and clarity to underwater photos and video.",
    version=__version__,
    result_action="return_value",
)
for _position, (_name, _summary) in enumerate(_COMMANDS.items()):
    _module = _name.replace("-", "_")
    app.command(f"unmurk.cli.{_module}:{_module}", name=_name, help=_summary, sort_key=_position)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0 when all went well, 1 when an input failed, 2 for a wrong call."""
    if arguments is None:
        arguments = list(expanded(sys.argv[1:])) if os.name == "nt" else sys.argv[1:]
    words = list(arguments)
    try:
        with prepared(words[0] if words else ""):
            return app(words, exit_on_error=False, print_error=False) or 0
    except (CycloptsError, UnmurkError) as error:
        cause = explained(error) if isinstance(error, CycloptsError) else str(error)
        # The parser quotes whatever it did not expect, which may be a camera's address with its password.
        complain(without_passwords(" ".join(cause.splitlines())))
        return 2 if isinstance(error, CycloptsError | UsageError) else 1
    except BrokenPipeError:  # The reader, such as head, has seen enough. Python would flush once more at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        complain(without_passwords(f"cannot use {error.filename}: {error.strerror}" if error.filename else str(error)))
        return 1
    except KeyboardInterrupt:
        return 130
