"""Keeps the doubt scores and the fits up to date in the background, and suggests frames."""

import time
from functools import partial

import numpy as np
from qtpy.QtCore import QObject, Signal

from napari_ltms.gui.workspace import Workspace
from napari_ltms.measure.analysis import Analysis, analysis_of
from napari_ltms.measure.doubt import doubt_scores, model_fits, most_worth_fixing
from napari_ltms.motion.frame_fit import Doubles
from napari_ltms.progress import Job, Progress

_PARTIAL_SCORES_S = 1.0
"""How often the timeline is redrawn while a long video is being fitted."""


class Scores(QObject):
    scored = Signal(object, object)
    """The doubt of each frame, and the fit of each object."""
    progressed = Signal(str)
    """A line on how far the fitting is; empty when it is not running."""

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self._analysis: Analysis | None = None
        self._passed: list[int] = []
        self._scored_at = 0.0
        self._is_unfinished = False
        self._fitter, self._scorer, self._jumper = (workspace.new_runner() for _ in range(3))
        self._fitter.progressed.connect(self._show_partial)
        workspace.jobs.busy_changed.connect(self._suggest_afresh)
        self._fitter.busy_changed.connect(self._end_progress)

    def forget(self) -> None:
        """Drop all that was about other masks."""
        for runner in (self._fitter, self._scorer, self._jumper):
            runner.cancel()
        self._analysis, self._passed, self._is_unfinished = None, [], False
        self.scored.emit(np.zeros(0), {})

    def refresh(self) -> None:
        workspace = self._workspace
        if workspace.project is None:
            return
        self._analysis = self._analysis or analysis_of(workspace.project, workspace.clip)
        self._score()
        # A running job needs the cores, and is about to change the masks anyway.
        if workspace.jobs.busy:
            self._fitter.cancel()
        elif workspace.clip and workspace.project.objects:
            self._is_unfinished = True
            self._fitter.start(partial(_fit, self._analysis), self._finish)

    def pause(self) -> bool:
        """Stop fitting until the next refresh. Says whether any is left to do."""
        self._fitter.cancel()
        return self._is_unfinished

    def jump(self) -> None:
        """Go to the frame most worth fixing, among those not suggested since the last job."""
        self.refresh()
        if self._analysis:
            self._jumper.start(
                partial(most_worth_fixing, self._analysis, self._passed[:]), self._go
            )

    def _suggest_afresh(self) -> None:
        self._passed = []

    def _go(self, frame: int | None) -> None:
        if frame is None:
            self._suggest_afresh()
            self._workspace.say("Every frame is a keyframe, or has been suggested.")
        else:
            self._passed.append(frame)
            self._workspace.show_frame(frame)
            self._workspace.say(f"Frame {frame}: fix it, or confirm it if it is right.")

    def _finish(self, _: None) -> None:
        self._is_unfinished = False
        self._score()

    def _score(self) -> None:
        self._scored_at = time.monotonic()
        if self._analysis:
            self._scorer.follow(
                partial(_scores, self._analysis), lambda both: self.scored.emit(*both)
            )

    def _show_partial(self, progress: Progress) -> None:
        if time.monotonic() - self._scored_at > _PARTIAL_SCORES_S:
            self.progressed.emit(f"Checking frames: {progress.done:,} of {progress.total:,}")
            self._score()

    def _end_progress(self) -> None:
        self.progressed.emit("")


def _fit(analysis: Analysis) -> Job[None]:
    """From the first object on: the rest of a long video may not have been segmented."""
    project = analysis.project
    first = min((one.span.start for one in project.objects.values()), default=0)
    return analysis.update([*range(first, project.shape[0]), *range(first)])


def _scores(analysis: Analysis) -> tuple[Doubles, dict[int, float]]:
    return doubt_scores(analysis), model_fits(analysis)
