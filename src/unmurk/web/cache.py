"""Remembering costly values within a number of bytes."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import numpy as np

Value = TypeVar("Value")


def _weight(value: Any) -> int:
    """The bytes of an array, or of the arrays that a dataclass holds."""
    if isinstance(value, np.ndarray):
        return value.nbytes
    return sum(map(_weight, vars(value).values())) if hasattr(value, "__dict__") else 0


class Cache:
    """Drops the least recently used, but never the newest. Threads that want one key share one making of it."""

    def __init__(self, capacity: int) -> None:
        self._capacity, self._held = capacity, 0
        self._values: OrderedDict[Hashable, Any] = OrderedDict()
        self._makers: WeakValueDictionary[Hashable, threading.Lock] = WeakValueDictionary()
        self._lock = threading.Lock()

    def peek(self, key: Hashable) -> Any:
        """The value, or None."""
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
            return self._values.get(key)

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        with self._lock:
            maker = self._makers.setdefault(key, threading.Lock())
        with maker:
            if (value := self.peek(key)) is None:
                value = make()
                with self._lock:
                    self._values[key] = value
                    self._held += _weight(value)
                    while self._held > self._capacity and len(self._values) > 1:
                        self._held -= _weight(self._values.popitem(last=False)[1])
            return value
