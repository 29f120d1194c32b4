"""Keeping the lenses of a 360-degree camera, or the eyes of a stereo one, in step."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Generic, TypeVar

Lens = TypeVar("Lens", bound=Hashable)
Thing = TypeVar("Thing")


class Abreast(Generic[Lens, Thing]):
    """Holds each lens's packets or frames until the others have theirs, but never more than `patience` of them."""

    def __init__(self, lenses: Iterable[Lens], time_of: Callable[[Thing], float], span: float, patience: int) -> None:
        self._waiting: dict[Lens, deque[Thing]] = {lens: deque() for lens in lenses}
        self._time_of, self._span, self._patience = time_of, span, patience

    def add(self, lens: Lens, thing: Thing) -> Iterator[dict[Lens, Thing]]:
        """The moments that are ready. A moment has what came within `span` of its earliest, which may not be all."""
        self._waiting[lens].append(thing)
        while all(self._waiting.values()) or len(self._waiting[lens]) > self._patience:
            yield self._next()

    def rest(self) -> Iterator[dict[Lens, Thing]]:
        while any(self._waiting.values()):
            yield self._next()

    def _next(self) -> dict[Lens, Thing]:
        times = {lens: self._time_of(queue[0]) for lens, queue in self._waiting.items() if queue}
        latest = min(times.values()) + self._span
        return {lens: self._waiting[lens].popleft() for lens, time in times.items() if time <= latest}
