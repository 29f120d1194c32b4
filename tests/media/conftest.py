import json
import shutil
import subprocess

import pytest


@pytest.fixture(scope="session")
def tags():
    """Reads files with ExifTool."""
    if not shutil.which("exiftool"):
        pytest.skip("needs ExifTool")

    def read(*paths):
        command = ["exiftool", "-json", "-G0:1", "-a", "-n", *map(str, paths)]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)

    return read
