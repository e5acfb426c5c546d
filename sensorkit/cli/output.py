"""Results on stdout; progress, warnings and errors on stderr. Users' text is never markup."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from rich.console import Console

from sensorkit.progress import Progress, no_progress

T = TypeVar("T")


def _console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def say(text: str = "") -> None:
    """Print a line of the result, unwrapped so that paths can be copied."""
    _console().print(text, soft_wrap=True)


def complain(label: str, text: str, style: str) -> None:
    """Print a labelled message on stderr."""
    console = _console(stderr=True)
    console.print(f"{label}: ", style=style, end="")
    console.print(text, soft_wrap=True)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table whose first column is a name and whose others are figures."""
    from rich import box
    from rich.table import Table

    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, title in enumerate(header):
        drawn.add_column(title, justify="right" if index else "left", overflow="fold")
    for row in rows:
        drawn.add_row(*map(str, row))
    _console().print(drawn)


def print_json(value: Any) -> None:
    from sensorkit.files import encode_json

    sys.stdout.flush()
    sys.stdout.buffer.write(encode_json(value))
    sys.stdout.buffer.flush()


def emit(result: T, as_json: bool, describe: Callable[[T], None]) -> None:
    """Print an API result, a dataclass, as JSON or in words. Its `warnings` go to stderr."""
    if as_json:
        print_json(result)
    else:
        describe(result)
    for warning in getattr(result, "warnings", ()):
        complain("Warning", warning, "yellow")


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Yield a progress callback that draws one bar for each task, on a terminal only."""
    console = _console(stderr=True)
    if not console.is_terminal:
        yield no_progress
        return
    from rich import progress

    label = progress.TextColumn("{task.description}", markup=False)
    columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
    with progress.Progress(label, *columns, console=console, transient=True) as bars:
        tasks: dict[str, progress.TaskID] = {}

        def report(task: str, done: int, total: int) -> None:
            if task not in tasks:
                tasks[task] = bars.add_task(task)
            bars.update(tasks[task], completed=done, total=total)

        yield report
