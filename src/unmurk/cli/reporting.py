"""What commands that work through files say while they do."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from unmurk.text import printable

Item = TypeVar("Item")


def say(text: object) -> None:
    """Print one line that any terminal shows as it is, whatever a file's name holds."""
    print(printable(text))


def complain(text: object) -> None:
    print("unmurk:", printable(text), file=sys.stderr)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@contextmanager
def progress_bar(unit: str) -> Iterator[Callable[[float, float], None]]:
    """A callback that shows progress and time left on standard error: a bar, or in a log a line at each tenth."""
    with ExitStack() as stack:
        bar: Any = None
        logged = 0

        def show(done: float, total: float) -> None:
            nonlocal bar, logged
            if bar is None:
                bar = stack.enter_context(_new_bar(unit))
            bar.update(bar.task_ids[0], completed=done, total=total)
            task = bar.tasks[0]
            if (
                bar.disable
                and total >= 1
                and task.percentage // 10 > logged
                and task.elapsed > 5
                and task.time_remaining
            ):
                logged = task.percentage // 10
                print(f"{done:,.0f} of {total:,.0f} {unit}, about {task.time_remaining:,.0f} s left", file=sys.stderr)

        yield show


def tracked(items: Sequence[Item], unit: str) -> Iterator[Item]:
    """The items, with progress shown as they are used."""
    with progress_bar(unit) as show:
        for done, item in enumerate(items):
            show(done, len(items))
            yield item


def _new_bar(unit: str) -> Any:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    console = Console(stderr=True)
    columns = (BarColumn(), MofNCompleteColumn(), unit, TimeRemainingColumn(), "left")
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal, refresh_per_second=4)
    bar.add_task(unit)
    return bar
