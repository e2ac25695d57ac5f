"""Merge, split, swap, classify, delete and set a mother, for the objects chosen in the table."""

from collections.abc import Callable
from functools import partial
from typing import Any

from qtpy.QtWidgets import QInputDialog, QWidget

from napari_ltms.gui.widgets import Button, MenuButton, counted, row
from napari_ltms.gui.workspace import Workspace
from napari_ltms.io.limits import MAX_ID
from napari_ltms.jobs import decisions
from napari_ltms.progress import Job
from napari_ltms.project import object_edits
from napari_ltms.project.project import Project
from napari_ltms.video.clip import Clip
lazy from napari_ltms.jobs.split import split_by_motion


def chosen_objects(workspace: Workspace) -> list[int]:
    objects = workspace.project.objects if workspace.project else {}
    return [label for label in workspace.chosen if label in objects]


class ObjectButtons:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.merge = Button("Merge", "Join the chosen objects into the first chosen.", self._merge)
        self.split = MenuButton("Split", "Divide the chosen object in two.")
        self.split.add("By motion", self._split_by_motion)
        self.split.add("From this frame on", self._split_from_here)
        self.swap = Button("Swap", "Exchange two objects' ids from this frame on.", self._swap)
        self.classify = Button("Class", "Give the chosen objects one class.", self._classify)
        self.delete = MenuButton("Delete", "Make the chosen objects background.")
        self.delete.add("In all frames", lambda: self._delete(0))
        self.delete.add("From this frame on", lambda: self._delete(workspace.frame))
        self.mother = Button(
            "Mother", "See or say whom the chosen object was born of.", self._ask_mother
        )
        self.widget: QWidget = row(self.merge, self.split, self.swap, self.classify, self.delete)

    def enable(self, missing: str | None) -> None:
        count = len(chosen_objects(self._workspace))
        missing = missing or self._workspace.busy_reason
        for button, is_ready, what in (
            (self.merge, count >= 2, "two or more objects in the table, with Ctrl+click"),
            (self.split, count == 1, "one object in the table"),
            (self.mother, count == 1, "one object in the table"),
            (self.swap, count == 2, "two objects in the table, with Ctrl+click"),
            (self.classify, count >= 1, "an object in the table"),
            (self.delete, count >= 1, "an object in the table"),
        ):
            button.set_missing(missing or (None if is_ready else f"Choose {what}."))

    def _merge(self) -> None:
        chosen = chosen_objects(self._workspace)
        self._run("Merge", object_edits.merge, chosen, chosen[0])

    def _split_by_motion(self) -> None:
        workspace = self._workspace
        if workspace.clip is None:
            workspace.warn("Splitting by motion needs the video. Find it in the Segment dock.")
            return
        with workspace.errors_shown():
            label, device = chosen_objects(workspace)[0], workspace.settings().device
            self._run("Split by motion", _split_by_motion, workspace.clip, label, device)

    def _split_from_here(self) -> None:
        label = chosen_objects(self._workspace)[0]
        self._run("Split", decisions.split_from, label, self._workspace.frame)

    def _swap(self) -> None:
        self._run("Swap", decisions.swap, *chosen_objects(self._workspace), self._workspace.frame)

    def _classify(self) -> None:
        chosen = chosen_objects(self._workspace)
        question = f"The class of {counted(len(chosen), 'object')}:"
        category, agreed = QInputDialog.getText(self.widget, "Class", question)
        if agreed:
            self._run("Set class", object_edits.classify, chosen, category.strip())

    def _ask_mother(self) -> None:
        assert self._workspace.project
        found = self._workspace.project.objects[chosen_objects(self._workspace)[0]]
        question = f"The id of the mother of {found.id}, or 0 for none:"
        mother, agreed = QInputDialog.getInt(
            self.widget, "Mother", question, found.parent, 0, MAX_ID
        )
        if agreed and mother != found.parent:
            self._run("Set mother", decisions.set_mother, found.id, mother)

    def _delete(self, start: int) -> None:
        self._run("Delete", object_edits.delete, chosen_objects(self._workspace), start)

    def _run(self, title: str, edit: Callable[..., Any], *arguments: object) -> None:
        workspace = self._workspace
        document = workspace.document

        def report(new_id: int | None) -> None:
            if workspace.document is document:
                workspace.choose([*chosen_objects(workspace), *([new_id] if new_id else [])])
            workspace.say(f"{title}: done. Ctrl+Z undoes it.")

        workspace.run(title, partial(edit, workspace.project, *arguments), report)


def _split_by_motion(project: Project, clip: Clip, label: int, device: str) -> Job[int]:
    return split_by_motion(project, clip, label, device)
