import platform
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


FAULTS = """
import resource
for _ in range(3):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    arrays = [b"x" * (2 << 20) for _ in range(8)]
    del arrays
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")
def test_evaluate_reuses_the_memory_of_freed_arrays():
    assert int(printed_within("evaluate", FAULTS)) < 100
