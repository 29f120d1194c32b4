import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from unmurk.web.cache import Cache


@given(st.lists(st.integers(1, 150), min_size=1))
def test_it_holds_the_newest_and_otherwise_no_more_than_its_capacity(sizes):
    cache = Cache(100)
    for size in sizes:
        assert len(cache.get(size, lambda size=size: np.zeros(size, np.uint8))) == size
    held = {size for size in sizes if cache.peek(size) is not None}
    assert sizes[-1] in held
    assert sum(held) <= 100 or len(held) == 1


def test_threads_share_one_making():
    def make():
        time.sleep(0.05)
        return np.zeros(1)

    cache = Cache(100)
    with ThreadPoolExecutor(4) as pool:
        values = list(pool.map(lambda _: cache.get("key", make), range(4)))
    assert len(set(map(id, values))) == 1
