"""What a window is doing in the background, and its latest message."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakSet

from napari.viewer import Viewer
from qtpy.QtCore import QCoreApplication, QObject, Signal
from qtpy.QtWidgets import QWidget

from napari_ltms.errors import LtmsError, describe_error
from napari_ltms.gui.jobs import JobRunner
from napari_ltms.gui.napari_private import main_window

PLUGIN = "napari-ltms"


class Activity(QObject):
    """The half of a workspace that knows nothing of layers."""

    message_changed = Signal(str, bool)
    """A line for the user, and whether it tells of a problem."""

    def __init__(self, viewer: Viewer) -> None:
        self.window = main_window(viewer)
        super().__init__(self.window)
        self.viewer = viewer
        self.job_title = ""
        self.message = "", False
        self.message_views: WeakSet[QWidget] = WeakSet()
        self._readers: list[JobRunner] = []
        self._runners: list[JobRunner] = []
        self.jobs = self.new_runner(reads_documents=False)
        """For what the user waits on. Start such work with `run`."""
        self.jobs.delivers_late = True
        # By the time of `atexit`, Python refuses the thread pools that jobs use.
        QCoreApplication.instance().aboutToQuit.connect(self.stop_work)

    def new_runner(self, reads_documents: bool = True) -> JobRunner:
        """A runner for quiet background work. It reports errors, and stops with the window.

        If it `reads_documents`, its work is also cancelled when one is released.
        """
        runner = JobRunner(self)
        runner.raised.connect(self.show_error)
        self._runners.append(runner)
        if reads_documents:
            self._readers.append(runner)
        return runner

    def run(
        self, title: str, work: Callable[[], Any], on_result: Callable[[Any], object] | None = None
    ) -> None:
        """Do `work`, which may return a job, in the background with progress and Cancel."""
        if reason := self.busy_reason:
            self.warn(reason)
            return
        self.job_title = title
        self.say("")
        self.jobs.start(work, on_result)

    @property
    def busy_reason(self) -> str | None:
        return f"{self.job_title} is running. Wait, or cancel it." if self.jobs.busy else None

    def stop_reading(self, job_too: bool) -> None:
        """Cancel the work that reads documents, and wait until it has let go of them."""
        _stop(self._readers + [self.jobs] * job_too)

    def stop_work(self) -> None:
        _stop(self._runners)

    def close(self) -> None:
        self.stop_work()
        for runner in self._runners:
            runner.close()

    def say(self, message: str) -> None:
        self.message = message, False
        self.message_changed.emit(*self.message)

    def warn(self, message: str) -> None:
        self.message = message, True
        self.message_changed.emit(*self.message)
        if all(view.parentWidget().visibleRegion().isEmpty() for view in self.message_views):
            self.open_dock("Segment")

    def show_error(self, error: Exception) -> None:
        self.warn(describe_error(error))

    @contextmanager
    def errors_shown(self) -> Iterator[None]:
        """Turn what the user can put right into a message."""
        try:
            yield
        except (LtmsError, OSError) as error:
            self.show_error(error)

    def open_dock(self, name: str) -> Any:
        """Show one of the plugin's docks, and return its widget."""
        dock, widget = self.viewer.window.add_plugin_dock_widget(PLUGIN, name)
        dock.show()
        dock.raise_()
        return widget


def _stop(runners: list[JobRunner]) -> None:
    # One may be waiting for another, so all are told before any is waited for.
    for runner in runners:
        runner.cancel()
    for runner in runners:
        runner.stop()
