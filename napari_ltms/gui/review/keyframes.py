"""Confirming frames, and propagating the keyframes through the video."""

from collections.abc import Collection
from functools import partial

from qtpy.QtWidgets import QWidget

from napari_ltms.gui.review.keys import with_key
from napari_ltms.gui.review.object_buttons import chosen_objects
from napari_ltms.gui.waiting import patiently
from napari_ltms.gui.widgets import (
    Button,
    Choice,
    FrameRange,
    column,
    folded,
    form,
    quality_choice,
    row,
)
from napari_ltms.gui.workspace import Workspace
from napari_ltms.progress import Job
from napari_ltms.project.project import Project
from napari_ltms.settings import PropagateSettings
from napari_ltms.video.clip import Clip
lazy from napari_ltms.jobs.propagate import propagate

_TIPS = frozendict(
    {
        "confirm": "Say that this whole frame is right. No automatic step will change it.",
        "confirm_objects": "Say that the chosen objects are right here, or rightly absent.",
        "release": "Let automatic steps change this frame again. Its masks stay as they are.",
        "propagate": "Carry what you drew and confirmed to the other frames, nearest first.",
    }
)


class KeyframePanel:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.is_propagated = False
        """Whether Propagate has run since the last edit."""
        self.buttons = {
            action: Button(text, with_key(_TIPS[action], action), on_click)
            for action, text, on_click in (
                ("confirm", "Confirm frame", lambda: self._confirm(None)),
                (
                    "confirm_objects",
                    "Confirm object",
                    lambda: self._confirm(chosen_objects(workspace)),
                ),
                ("release", "Release", self._release),
                ("propagate", "Propagate", self._propagate),
            )
        }
        self.quality = quality_choice()
        self.only_chosen = Choice(
            "Which objects to propagate.", {"All objects": False, "Chosen objects": True}
        )
        self.frames = FrameRange("that Propagate may change")
        *confirming, propagate = self.buttons.values()
        limits = form(("Objects", self.only_chosen), ("Frames", self.frames))
        self.widget: QWidget = column(
            row(*confirming),
            row(propagate, self.quality),
            folded("Limit Propagate", "To some objects, or to a range of frames.", limits),
        )

    def missing(self, keyframes: Collection[int]) -> dict[str, str | None]:
        """What each button lacks, given a project."""
        workspace = self._workspace
        no_clip = None if workspace.clip else "Find the video first, in the Segment dock."
        no_keyframe = None if keyframes else "Paint, click or confirm a frame first."
        return {
            "confirm": None,
            "confirm_objects": None if chosen_objects(workspace) else "Choose an object first.",
            "release": None if workspace.frame in keyframes else "This frame is not a keyframe.",
            "propagate": workspace.busy_reason or no_clip or no_keyframe,
        }

    def _confirm(self, objects: list[int] | None) -> None:
        workspace = self._workspace
        assert workspace.project
        with workspace.errors_shown():
            patiently(partial(workspace.project.confirm, workspace.frame, objects))
            what = "Frame" if objects is None else "The chosen objects in frame"
            workspace.say(f"{what} {workspace.frame}: confirmed.")

    def _release(self) -> None:
        workspace = self._workspace
        assert workspace.project
        with workspace.errors_shown():
            patiently(partial(workspace.project.release, workspace.frame))
            workspace.say(f"Frame {workspace.frame} is no longer a keyframe.")

    def _propagate(self) -> None:
        workspace = self._workspace
        project, clip = workspace.project, workspace.clip
        assert project
        assert clip
        objects = tuple(filter(None, workspace.chosen)) if self.only_chosen.value else None
        if objects == ():
            workspace.warn("Choose the objects to propagate, or take the limit off.")
            return
        with workspace.errors_shown():
            shared = workspace.settings()
            settings = PropagateSettings(
                quality=self.quality.value,
                objects=objects,
                frames=self.frames.value,
                device=shared.device,
                models=shared.models,
            )
            workspace.run("Propagate", partial(_propagate, project, clip, settings), self._finish)

    def _finish(self, _: None) -> None:
        self.is_propagated = True
        self._workspace.say("Propagated. Fix another frame, or export in the Segment tab.")


def _propagate(project: Project, clip: Clip, settings: PropagateSettings) -> Job[None]:
    return propagate(project, clip, settings)
