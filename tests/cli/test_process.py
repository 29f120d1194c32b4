import subprocess
import sys

import pytest


def printed_within(command, script):
    """What `script` prints in a fresh process that is set up for `command`."""
    setup = f"from unmurk.cli.process import prepared\nwith prepared({command!r}):\n    exec({script!r})"
    return subprocess.check_output([sys.executable, "-c", setup], text=True)


@pytest.mark.parametrize(
    ("command", "seldom"), [("enhance", True), ("decode", True), ("live", False), ("serve", False)]
)
def test_only_brief_commands_put_off_collecting_garbage(command, seldom):
    assert (int(printed_within(command, "import gc; print(gc.get_threshold()[0])")) > 10_000) == seldom
