"""Running the library's jobs beside the window.

napari's workers swallow RuntimeErrors, which torch raises for most things, and do not close a
cancelled generator. So this uses a plain thread.
"""

import logging
import threading
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Any

from qtpy.QtCore import QObject, Qt, Signal

from napari_ltms.errors import LtmsError, describe_error
from napari_ltms.gui.mesa import load_triton_apart_from_mesa
from napari_ltms.progress import Progress, finish

_PROGRESS_INTERVAL = 0.8
"""Seconds between reports within a stage. Each one repaints the window, canvas included."""


class _CancelledError(Exception):
    pass


@dataclass
class _Run:
    work: Callable[[], Any]
    on_result: Callable[[Any], object] | None
    cancelled: threading.Event = field(default_factory=threading.Event)
    reported: Progress | None = None
    reported_at: float = 0.0
    is_complete: bool = False
    result: Any = None
    error: Exception | None = None


def describe_progress(progress: Progress) -> str:
    if progress.total <= 1:
        return f"{progress.stage}…"
    return f"{progress.stage}: {progress.done:,} of {progress.total:,}"


def per_mille(progress: Progress) -> int:
    """For a progress bar. Totals can be bytes of a download, which overflow its integers."""
    return 1000 * progress.done // max(progress.total, 1)


class JobRunner(QObject):
    """Does one piece of work at a time in the background. Signals arrive in the window's thread.

    Work is a callable. If it returns a job, that is run to its end. Only the latest request waits.
    """

    busy_changed = Signal(bool)
    progressed = Signal(object)
    failed = Signal(str)
    raised = Signal(object)
    """The error itself, just before `failed` describes it."""
    cancelled = Signal()
    _ended = Signal()

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._running: tuple[_Run, threading.Thread] | None = None
        self._waiting: _Run | None = None
        self._closed = False
        self.delivers_late = False
        """Whether work that ended before it could be cancelled counts as done. Set this if it
        changes things; otherwise its result is dropped as out of date."""
        self._ended.connect(self._collect, Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        return self._running is not None

    def start(
        self, work: Callable[[], Any], on_result: Callable[[Any], object] | None = None
    ) -> None:
        """Cancel the work under way, dropping its result, and do this instead."""
        self.cancel()
        self.follow(work, on_result)

    def follow(
        self, work: Callable[[], Any], on_result: Callable[[Any], object] | None = None
    ) -> None:
        """Let the work under way deliver, then do this: results flow while requests keep coming."""
        if self._closed:
            return
        self._waiting = _Run(work, on_result)
        if not self.busy:
            self._start_waiting()
            self.busy_changed.emit(True)

    def cancel(self) -> None:
        self._waiting = None
        if self._running:
            self._running[0].cancelled.set()

    def stop(self) -> None:
        """Cancel, and wait until the work has let go of what it uses."""
        self.cancel()
        if self._running:
            self._running[1].join()

    def close(self) -> None:
        self._closed = True
        self.stop()

    def _start_waiting(self) -> None:
        assert self._waiting
        load_triton_apart_from_mesa()
        run, self._waiting = self._waiting, None
        thread = threading.Thread(target=self._work, args=(run,), name="ltms-job", daemon=True)
        self._running = run, thread
        thread.start()

    def _work(self, run: _Run) -> None:
        try:
            result = run.work()
            if isinstance(result, Generator):
                result = finish(result, lambda progress: self._report(run, progress))
            run.result, run.is_complete = result, True
        except _CancelledError:
            pass
        except Exception as error:
            if not isinstance(error, LtmsError):
                logging.getLogger(__name__).exception("A background job failed")
            run.error = error.with_traceback(None)  # which would hold the job's memory
        self._ended.emit()

    def _report(self, run: _Run, progress: Progress) -> None:
        if run.cancelled.is_set():
            raise _CancelledError
        now, last = time.monotonic(), run.reported
        is_urgent = last is None or progress.stage != last.stage or progress.loss is not None
        is_due = now - run.reported_at > _PROGRESS_INTERVAL
        if is_urgent or (is_due and last and progress.done != last.done):
            run.reported, run.reported_at = progress, now
            self.progressed.emit(progress)

    def _collect(self) -> None:
        assert self._running
        (run, thread), self._running = self._running, None
        thread.join()
        if self._closed:
            return
        if self._waiting:
            self._start_waiting()
        else:
            self.busy_changed.emit(False)
        if run.error:
            self.raised.emit(run.error)
            self.failed.emit(describe_error(run.error))
        elif run.cancelled.is_set() and not (run.is_complete and self.delivers_late):
            self.cancelled.emit()
        elif run.on_result:
            run.on_result(run.result)
