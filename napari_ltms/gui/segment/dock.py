"""The Segment dock: from a video to masks, and from masks to files."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from napari.viewer import Viewer
from qtpy.QtCore import QSize, Qt

from napari_ltms.errors import LtmsError
from napari_ltms.gui.dialogs import offer_paths
from napari_ltms.gui.document import Document
from napari_ltms.gui.layers.foreign import layer_frames
from napari_ltms.gui.layers.placement import frame_shape
from napari_ltms.gui.live import LiveDock
from napari_ltms.gui.projects import start_project, use_clip
from napari_ltms.gui.readers import open_path
from napari_ltms.gui.segment.adapt import AdaptPanel
from napari_ltms.gui.segment.files import FilesPanel
from napari_ltms.gui.segment.individuals import IndividualsForm
from napari_ltms.gui.segment.inputs import InputsPanel
from napari_ltms.gui.segment.options import Options
from napari_ltms.gui.segment.study import StudyPanel
from napari_ltms.gui.segment.views import ViewsPanel
from napari_ltms.gui.status import JobStatus
from napari_ltms.gui.widgets import (
    Button,
    MenuButton,
    Text,
    column,
    counted,
    folded,
    heading,
    lay_out,
    row,
    scrolled,
)
from napari_ltms.io.lazy import FrameArray
from napari_ltms.jobs.exchange.import_labels import import_labels
from napari_ltms.progress import Job
from napari_ltms.project.draft import unfinished
from napari_ltms.project.opening import clip_inputs
from napari_ltms.project.project import Project
from napari_ltms.project.study import Study
from napari_ltms.settings import LinkSettings, SegmentSettings
from napari_ltms.video.clip import Clip
lazy from napari_ltms.devices import available_devices
lazy from napari_ltms.jobs.link import link
lazy from napari_ltms.jobs.refine import refine
lazy from napari_ltms.jobs.segment import segment

_WIDTH = 300
_HINT_HEIGHT = 34
"""Two lines, so that the buttons under a shorter hint do not move."""
_NO_VIDEO = "Open a video first."
_NO_MASKS = "Press Segment first."
_NOTHING_TO_LINK = "Link needs masks. Press Segment, import some, or select a Labels layer."


class SegmentDock(LiveDock):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer, delay_ms=200, during_job_ms=200)
        workspace = self.workspace
        self.options = Options()
        self.hint = Text()
        self.hint.setMinimumHeight(_HINT_HEIGHT)
        self.hint.setAlignment(Qt.AlignmentFlag.AlignVCenter)
        tip = "Open a video, flow or project, or a folder of frames or flows."
        self.open_button = MenuButton("Open", tip)
        offer_paths(self.open_button, "Open", partial(open_path, workspace))
        self.inputs = InputsPanel(workspace, self.open_button, self.options.quality)
        self.segment_button = Button("Segment", "Find what moves, and mask it.", self.segment)
        self.link_button = Button(
            "Link",
            "Give each individual one id from first frame to last, in the selected masks, "
            "whatever made them. What you confirmed or decided stays.",
            self.link,
        )
        self.individuals = IndividualsForm()
        self.refine_button = Button(
            "Refine",
            "Improve the outlines with pretrained models, which are downloaded on first use. "
            "What you drew or confirmed stays.",
            self.refine,
        )
        self.status = JobStatus(workspace)
        self.views = ViewsPanel(workspace)
        self.files = FilesPanel(workspace, self.ensure_project)
        self.adapt = AdaptPanel(workspace, self._chosen)
        self.study = StudyPanel(workspace, self._study)
        tip = "Free the memory that holds frames and flow. They are computed again when needed."
        advanced = column(
            self.options.advanced_form(), Button("Clear cache", tip, self._clear_cache)
        )
        self.setMinimumWidth(_WIDTH)
        steps = scrolled(
            self.hint,
            self.inputs,
            folded(
                "What you know",
                "Optional: how many there are, how large.",
                self.individuals,
                self.individuals.count_filled,
            ),
            row(self.segment_button, self.link_button, self.refine_button),
            heading("Inspect"),
            self.views,
            heading("Keep"),
            self.files,
            folded("Many videos", "Do the same for a whole study.", self.study),
            folded("Advanced", "The defaults suit most videos.", advanced),
            folded("Adapt to this video", "Train on your footage, with no labels.", self.adapt),
        )
        lay_out(self, steps, self.status, margins=(6, 2, 6, 4))

        workspace.settings = self.options.segment_settings
        self.adapt.adapted.connect(self._use_weights)
        self.inputs.changed.connect(self.refresh)
        workspace.labels_changed.connect(self.postpone)
        workspace.jobs.busy_changed.connect(self.refresh)
        workspace.document_changed.connect(self._follow_document)
        self._follow_document()
        workspace.new_runner(reads_documents=False).start(_warm_up, self.options.list_devices)

    def sizeHint(self) -> QSize:
        return QSize(_WIDTH, 600)

    def segment(self) -> None:
        self._run("Segment", _segment)

    def refine(self) -> None:
        self._run("Refine", _refine)

    def link(self) -> None:
        """A Labels layer of the user's own is copied into the project, and is not changed."""
        workspace, source = self.workspace, self.workspace.document
        assert source
        with workspace.errors_shown():
            settings, labels = LinkSettings(**self._linking()), None
            if source.project is None:
                labels = layer_frames(source.layer, workspace.viewer.dims.point)
            document = self.ensure_project()
            project, clip = document.project, document.clip
            assert project
            assert clip
            source.layer.visible = source is document
            work = partial(_link, project, clip, settings, labels)
            workspace.run("Link", work, lambda _: self._report(project))

    def ensure_project(self) -> Document:
        """The project of the chosen layers, with the chosen flow. It is made if there is none."""
        clip = self._clip()
        document, source = self._own_document(), self.inputs.source
        assert source
        if document is None or frame_shape(document.layer) != clip.shape:
            document = start_project(self.workspace, clip, source.name, self.inputs.placement())
        else:
            use_clip(self.workspace, document, clip)
        document.video_layer, document.flow_layer = self.inputs.video.value, self.inputs.flow.value
        self.workspace.viewer.layers.selection.active = document.layer
        self.workspace.document_changed.emit()
        return document

    def _own_document(self) -> Document | None:
        source, workspace = self.inputs.source, self.workspace
        for document in (workspace.document, *reversed(workspace.documents)):
            if source and document and document.project and document.source_layer is source:
                return document
        return None

    def _clip(self) -> Clip:
        return self.inputs.clip(self.options.flow_settings(), self.options.device.value)

    def _linking(self) -> dict[str, Any]:
        where = {"frames": self.inputs.frames.value, "roi": self.inputs.roi()}
        known = self.individuals.stated()
        if "count_per_region" in known and not where["roi"]:
            raise LtmsError("For a count in each region, choose a Shapes layer under Region.")
        return where | known

    def _chosen(self) -> tuple[Clip, SegmentSettings]:
        return self._clip(), self.options.segment_settings()

    def _study(self) -> Study:
        clip, document = self._clip(), self._own_document() or self.workspace.document
        settings, inputs = self.options.segment_settings(**self._linking()), clip_inputs(clip)
        project = document.analysed if document and document.clip else None
        return Study.of(settings, clip.settings, inputs.channel, inputs.plane, clip.shape, project)

    def _run(self, title: str, job: Callable[[Project, Clip, SegmentSettings], Job[None]]) -> None:
        with self.workspace.errors_shown():
            settings = self.options.segment_settings(**self._linking())
            document = self.ensure_project()
            project, clip = document.project, document.clip
            assert project
            assert clip
            if not project.objects or self.workspace.frame not in range(*self.inputs.frames.value):
                self.workspace.show_frame(settings.frames[0])
            work = partial(job, project, clip, settings)
            self.workspace.run(title, work, lambda _: self._report(project))

    def _report(self, project: Project) -> None:
        count = len(project.objects)
        found = counted(count, "object") if count else "nothing moves by itself here"
        self.workspace.say(f"Done: {found}.")

    def _clear_cache(self) -> None:
        for document in self.workspace.documents:
            if document.clip:
                document.clip.clear_cache()

    def _use_weights(self, path: Path) -> None:
        self.options.weights.value = path

    def _follow_document(self) -> None:
        if self.workspace.project:
            self.options.show_flow_settings(self.workspace.project.inputs.flow_settings)
        self.refresh()

    def refresh(self) -> None:
        """Show the next step."""
        busy, document = self.workspace.busy_reason, self._own_document()
        no_video = None if self.inputs.source else _NO_VIDEO
        project = document.project if document else None
        no_masks = None if project and project.objects else _NO_MASKS
        no_images = (
            None if self.inputs.video.value else "Refine needs the video, not only its flow."
        )
        self.segment_button.set_missing(no_video or busy)
        in_hand = self.workspace.document
        unlinked = None if (in_hand and not in_hand.project) or not no_masks else _NOTHING_TO_LINK
        self.link_button.set_missing(no_video or busy or unlinked)
        self.refine_button.set_missing(no_video or busy or no_masks or no_images)
        self.adapt.button.set_missing(no_video or busy)
        self.study.save_button.set_missing(no_video)
        self.study.run_button.set_missing(busy)
        self.views.volume.set_missing(no_video)
        self.files.set_can_start(no_video)
        review, export = self.views.review, self.files.export_button
        step: Button | None
        if no_video:
            step, hint = (
                self.open_button,
                "Drop a video on the window, or use Open or File > Open Sample.",
            )
        elif busy:
            step, hint = None, "You can look through the frames while this runs."
        elif no_masks and not unlinked:
            step, hint = self.link_button, "Press Link to give these masks lasting ids."
        elif no_masks:
            step, hint = self.segment_button, "Press Segment to mask what moves."
        elif project and project.history[-1:] == [unfinished("Segment")]:
            step, hint = self.segment_button, "Segment stopped early. Press it again to go on."
        elif project and project.keyframes():
            step, hint = export, "Export the masks, or go on correcting them in Review."
        else:
            step, hint = (
                review,
                "Check the ids in Review, read the motion in Curves, or export.",
            )
        self.hint.setText(hint)
        for button in (self.open_button, self.segment_button, self.link_button, review, export):
            button.set_next(button is step)


def _warm_up() -> list[str]:
    """Do the slow imports while the user is still looking at the video, and list the devices."""
    for module in ("pandas", "skimage.color.colorconv"):  # for napari's first Labels layer
        import_module(module)
    import_module("napari_ltms.jobs.segment")
    return available_devices()


def _segment(project: Project, clip: Clip, settings: SegmentSettings) -> Job[None]:
    return segment(project, clip, settings)


def _link(
    project: Project, clip: Clip, settings: LinkSettings, labels: FrameArray | None
) -> Job[None]:
    if labels is not None:
        yield from import_labels(project, labels, range(len(labels)), role="guess")
    yield from link(project, clip, settings)


def _refine(project: Project, clip: Clip, settings: SegmentSettings) -> Job[None]:
    return refine(project, clip, settings)
