import os
import subprocess
import sys

CHECKSUM = """
import zlib, numpy as np, unmurk
picture = np.random.default_rng(0).random((300, 400, 3), np.float32) * np.float32([0.1, 0.5, 0.6])
print(zlib.crc32(unmurk.enhance(picture)))
"""


def test_the_first_run_gives_the_same_bits_as_later_ones(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (subprocess.check_output([sys.executable, "-c", CHECKSUM], env=environment) for _ in range(2))
    assert any(tmp_path.iterdir())
    assert first == second
    assert not any("correct_tile" in path.name for path in tmp_path.rglob("*")), "only whole loops need a cached copy"
