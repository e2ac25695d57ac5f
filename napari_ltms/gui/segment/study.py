"""Saving the window's choices as a study, and running a study on many videos."""

from collections.abc import Callable

from napari.utils.history import get_open_history
from qtpy.QtWidgets import QFileDialog, QWidget

from napari_ltms.gui.dialogs import ask_save_path, suggested_path
from napari_ltms.gui.widgets import Button, counted, lay_out, row
from napari_ltms.gui.workspace import Workspace
from napari_ltms.jobs.batch import StudyResult, run_tasks, study_tasks, summarise_study
from napari_ltms.progress import Job
from napari_ltms.project.study import Study

_MOST_CAUSES = 3


class StudyPanel(QWidget):
    def __init__(self, workspace: Workspace, chosen: Callable[[], Study]) -> None:
        super().__init__()
        self._workspace, self._chosen = workspace, chosen
        tip = "Save these settings, the region, the zones and the calibration in one file."
        self.save_button = Button("Save study…", tip, self._ask_save)
        tip = "Choose a saved study, videos and a folder. You get a project each and one summary."
        self.run_button = Button("Run study…", tip, self._ask_run)
        lay_out(self, row(self.save_button, self.run_button))

    def _ask_save(self) -> None:
        with self._workspace.errors_shown():
            study, suggestion = self._chosen(), suggested_path(self._workspace.clip, "-study.json")
            if path := ask_save_path(self, "Save the study", suggestion):
                self._workspace.say(f"Saved {study.save(path, overwrite=True)}")

    def _ask_run(self) -> None:
        start = get_open_history()[0]
        name, _ = QFileDialog.getOpenFileName(self, "Choose a study", start, "Studies (*.json)")
        if not name:
            return
        with self._workspace.errors_shown():
            study, device = Study.load(name), self._workspace.settings().device
            videos, _ = QFileDialog.getOpenFileNames(self, "Choose the videos", start)
            title = "Choose a folder for the projects"
            if videos and (folder := QFileDialog.getExistingDirectory(self, title, start)):
                tasks = study_tasks(study, videos, folder, device, overwrite=False)

                def work() -> Job[StudyResult]:
                    return (yield from summarise_study((yield from run_tasks(tasks))))

                self._workspace.run("Study", work, self._report)

    def _report(self, result: StudyResult) -> None:
        causes = [one.cause for one in result.outcomes if one.status == "failed"]
        done = counted(len(result.outcomes) - len(causes), "video")
        message = f"The summary of {done} is {result.summary}." if result.summary else ""
        if causes:
            failed = f"{len(causes)} failed: {' '.join(causes[:_MOST_CAUSES])}"
            self._workspace.warn(f"{message} {failed}".strip())
        else:
            self._workspace.say(message)
