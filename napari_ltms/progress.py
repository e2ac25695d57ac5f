"""Long calls are generators: they yield progress, and closing one cancels it."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    """How far a job has come."""

    stage: str
    """What it is doing, such as "Linking" or "Segmenting"."""
    done: int
    """How much of this stage is done, out of `total`."""
    total: int
    """The stage's length, usually in frames."""
    changed: range = range(0)
    """The frames whose masks have just become ready."""
    loss: float | None = None
    """The latest loss of a training job."""


type Job[Result] = Generator[Progress, None, Result]


def finish[Result](
    job: Job[Result], on_progress: Callable[[Progress], object] | None = None
) -> Result:
    """Run a job to its end and return its result."""
    with closing(job):
        while True:
            try:
                progress = next(job)
            except StopIteration as stop:
                result: Result = stop.value
                return result
            if on_progress is not None:
                on_progress(progress)
