"""Progress bars, on standard error and only when it is a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

lazy from rich import progress as rich
lazy from rich.console import Console

from napari_ltms.progress import Progress


@contextmanager
def progress_bar() -> Iterator[Callable[[Progress], None]]:
    console = Console(stderr=True)
    bar = rich.Progress(
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(),
        rich.MofNCompleteColumn(),
        rich.TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
        # Rich would otherwise send results that are piped elsewhere to the terminal.
        redirect_stdout=sys.stdout.isatty(),
    )
    task = bar.add_task("Starting", total=None)

    def show(progress: Progress) -> None:
        loss = "" if progress.loss is None else f" (loss {progress.loss:.4f})"
        description = progress.stage + loss
        if progress.done < bar.tasks[0].completed:
            bar.reset(task)
        bar.update(task, description=description, completed=progress.done, total=progress.total)

    with bar:
        yield show


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
