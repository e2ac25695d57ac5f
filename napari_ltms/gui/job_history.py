"""How the running job bears on the history of the masks that it was started on."""

from napari_ltms.errors import LtmsError
from napari_ltms.gui.document import Document


class JobHistory:
    def __init__(self, title: str, document: Document | None) -> None:
        self.title, self.document = title, document
        self._project = document.project if document else None
        self._steps_before = self._steps()

    def require_undoable(self) -> None:
        """The job's step would take the place of one that was undone from before it.

        A project sees to this itself once the job has begun its draft, which can take seconds.
        """
        is_starting = self._project and not self._project.open_draft
        if is_starting and 0 < len(self._steps()) <= len(self._steps_before):
            raise LtmsError(f"{self.title} is still running. Wait for it to finish, or cancel it.")

    @property
    def has_edited(self) -> bool:
        return self._steps() != self._steps_before

    @property
    def kept_work(self) -> bool:
        """Whether the job, which has stopped early, left a step in the history."""
        return self.has_edited and any(step.startswith(self.title) for step in self._steps()[-1:])

    def _steps(self) -> list[str]:
        return self._project.history if self._project else []
