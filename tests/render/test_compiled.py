import os
import subprocess
import sys

import numpy as np
import pytest

from unmurk.render.compiled import compiled

CHECKSUM = """
import sys, zlib, numpy as np, unmurk
picture = np.random.default_rng(0).random((300, 400, 3), np.float32) * np.float32([0.1, 0.5, 0.6])
print(zlib.crc32(unmurk.enhance(picture)), "numba" in sys.modules)
"""
EVERY_LOOP = """
import sys, numpy as np
from unmurk import Correction
from unmurk.codec import entropy
from unmurk.planes import Coding, Planes
from unmurk.render import hdr_stills, yuv
planes = Planes(*np.full((3, 4, 4), 99, np.uint8), 4, 4, Coding())
yuv.correct(planes, Correction().program(yuv.shown(planes, 2, 2)))
hdr_stills.to_sdr(np.zeros((2, 2, 3), np.uint8), "pq", True)
entropy.compress(np.ones((1, 1, 2, 9, 9), np.int64))
print("numba" in sys.modules)
"""


def test_the_first_run_gives_the_same_bits_as_later_ones(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (subprocess.check_output([sys.executable, "-c", CHECKSUM], env=environment) for _ in range(2))
    assert first.split()[0] == second.split()[0]
    assert (first.split()[1], second.split()[1]) == (b"True", b"False"), "only the first run imports the compiler"

    damaged = min(tmp_path.iterdir(), key=lambda path: path.stat().st_size)
    damaged.write_bytes(damaged.read_bytes()[:-100])
    assert subprocess.check_output([sys.executable, "-c", CHECKSUM], env=environment) == first


def test_every_kind_of_work_starts_without_the_compiler():
    """A loop that allocates or raises still runs, but is compiled again by every process."""
    for _ in range(2):
        imported = subprocess.check_output([sys.executable, "-c", EVERY_LOOP])
    assert imported.strip() == b"False"


@compiled
def _total(values, scale, pair) -> int:
    return int(np.ones(len(values))[0] * values[0, 1] * scale + pair[0] + pair[1][0])


def test_a_loop_that_needs_numbas_run_time_still_runs():
    assert _total(np.full((2, 2), 3, np.uint16), np.float32(2), (True, (4.0, 5))) == 11
    with pytest.raises(ValueError, match="contiguous"):
        _total(np.ones((4, 4))[::2], 1.0, (1, (1,)))
