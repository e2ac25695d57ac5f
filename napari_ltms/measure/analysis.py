"""Motion derived from video, flow and labels: the fit that is kept for each frame."""

import json
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from threading import RLock
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from napari_ltms.arrays import Image
from napari_ltms.measure.frame_motion import CAMERA, RECORD, measure_frame
from napari_ltms.measure.motion import DEFAULT_SPACING, Motion, ResultCache
from napari_ltms.motion.frame_fit import Doubles, terms_at
from napari_ltms.progress import Job, Progress
from napari_ltms.project.calibration import Calibration, calibrated_inputs, stated_calibration
from napari_ltms.project.inputs import Inputs
from napari_ltms.project.opening import project_clip
from napari_ltms.project.project import Project
from napari_ltms.settings import Model
from napari_ltms.video.clip import Clip

__all__ = ["CAMERA", "DEFAULT_SPACING", "Analysis", "Model", "Reconstruction", "analysis_of"]

FLOW_BATCH = 4
"""Frames whose flow is asked for at once: enough to share among cores, few enough to cancel."""
_KIND = "motion 3"
"""The number rises whenever a record or its fit changes, so that older ones are never read."""


@dataclass(frozen=True)
class Reconstruction:
    """One frame on the working grid. Flows are (h, w, 2), in the video's pixels."""

    labels: NDArray[np.uint16]
    measured: NDArray[np.float32]
    composite: NDArray[np.float32]
    parameters: Mapping[int, Doubles]
    """The model (2, 6) of each label in the frame."""

    @property
    def residual(self) -> NDArray[np.float32]:
        return self.measured - self.composite

    def model(self, label: int) -> NDArray[np.float32]:
        """One label's model flow, over the whole frame."""
        return (_grid_terms(*self.labels.shape) @ self.parameters[label].T).astype(np.float32)


class Analysis:
    """The motion of a project's labels. Thread-safe.

    `update` fits the frames whose labels changed; `motion` gives what is fitted so far.
    Without a clip, the project's own is opened only if a frame needs fitting.
    """

    def __init__(self, project: Project, clip: Clip | None = None) -> None:
        self.project, self._clip = project, clip
        inputs = project.inputs
        settings = clip.settings if clip else inputs.flow_settings
        sources = [source and source.fingerprint for source in (inputs.video, inputs.flow)]
        self._salt = zlib.crc32(json.dumps([settings.model_dump(), sources], default=str).encode())
        self._lock = RLock()
        self._data = [b""] * project.shape[0]
        self._stamps = np.zeros(project.shape[0], np.int64)
        for frame, (stamp, data) in project.derived(_KIND).items():
            if len(data) % RECORD.itemsize == 0:
                self._stamps[frame], self._data[frame] = stamp, data
        self._listed = np.zeros(0, np.int64)
        self._motion: Motion | None = None
        self._results = ResultCache(project.shape[0])
        self._inputs = inputs, Calibration(), inputs

    @property
    def clip(self) -> Clip:
        with self._lock:
            self._clip = self._clip or project_clip(self.project)
            return self._clip

    def stale_frames(self, frames: Iterable[int] | None = None) -> list[int]:
        stale = self._stamps != self._wanted_stamps()
        return np.flatnonzero(stale).tolist() if frames is None else [f for f in frames if stale[f]]

    def update(self, frames: Iterable[int] | None = None) -> Job[None]:
        """Fit those of the frames, by default all, that have no fit to their present labels."""
        stale = self.stale_frames(frames)
        images: dict[int, Image] = {}
        for first in range(0, len(stale), FLOW_BATCH):
            batch = stale[first : first + FLOW_BATCH]
            if batch[-1] - batch[0] == len(batch) - 1 and self.clip.flow_source is None:
                self.clip.flow(batch[0], batch[-1] + 1)
            for frame in batch:
                self._fit(frame, images)
            yield Progress("Fitting motion", first + len(batch), len(stale))

    def motion(self) -> Motion:
        """The frames that have a fit to their present labels. Ask once for answers that agree."""
        wanted, inputs = self._wanted_stamps(), self._calibrated()
        with self._lock:
            fresh, motion = np.where(self._stamps == wanted, wanted, 0), self._motion
            if motion is None or motion.inputs != inputs or not np.array_equal(fresh, self._listed):
                data = b"".join([self._data[frame] for frame in np.flatnonzero(fresh).tolist()])
                records = np.frombuffer(data, RECORD)
                motion = Motion(records, self.project.shape, inputs, self._results)
                self._motion, self._listed = motion, fresh
            return motion

    def reconstruct(
        self, frame: int, model: Model = "frame", spacing: int = DEFAULT_SPACING
    ) -> Reconstruction:
        """Fits the frame if need be. The spline and linear models want an `update` first."""
        clip = self.clip
        if self.stale_frames([frame]):
            self._fit(frame, {})
        records = np.frombuffer(self._data[frame], RECORD)
        parameters = dict(zip(records["id"].tolist(), records["parameters"], strict=True))
        if model != "frame":
            motion = self.motion()
            for label in parameters:
                curve = motion.curve(label, model, spacing)
                if frame in curve.frames:
                    rates = curve.parameters[frame - curve.frames.start]
                    parameters[label] = rates * motion.clock.intervals[frame]
        labels = self.project.labels.sample(frame, clip.grid)
        terms, models = _grid_terms(*clip.grid), np.array(list(parameters.values()))
        composite = terms @ models[0].T
        others = labels != records["id"][0]
        which = np.searchsorted(records["id"], labels[others]).clip(max=len(models) - 1)
        composite[others] = np.einsum("pci,pi->pc", models[which], terms[others])
        scale = np.divide(clip.shape[:0:-1], clip.grid[::-1], dtype=np.float32)
        measured = clip.flow(frame, frame + 1)[0] * scale
        return Reconstruction(labels, measured, composite.astype(np.float32), parameters)

    def _calibrated(self) -> Inputs:
        """Kept, since a long video's times are slow to make and this is asked for each frame."""
        inputs, stated, kept = self.project.inputs, stated_calibration(self.project), self._inputs
        if kept[0] is not inputs or kept[1] != stated:
            kept = self._inputs = inputs, stated, calibrated_inputs(self.project)
        return kept[2]

    def _wanted_stamps(self) -> NDArray[np.int64]:
        return self._stamps_of([summary.digest for summary in self.project.summaries])

    def _stamps_of(self, digests: list[int]) -> NDArray[np.int64]:
        """A frame's records depend on its labels, on the next frame's, and on the flow."""
        labels = np.array([*digests, 0], np.int64)
        return labels[:-1] ^ labels[1:] >> 1 ^ self._salt

    def _fit(self, frame: int, images: dict[int, Image]) -> None:
        """`images` holds full-size frames from one call to the next, so each is decoded once."""
        clip, both = self.clip, range(self.project.shape[0])[frame : frame + 2]
        pair = [self.project.labels.runs(index) for index in both]
        seen = None
        if (source := clip.flow_source) is not None:
            # At its own size, since the working grid would blend a small object's flow away.
            flow = source[min(frame, len(source) - 1)]
        else:
            flow = clip.flow(frame, frame + 1)[0]
            if clip.video and pair[1:] and all(labels.values.any() for labels in pair):
                first = images.get(frame)
                images.clear()
                decoded = list(clip.video.frames_8bit(frame + (first is not None), both.stop))
                seen = decoded[0] if first is None else first, decoded[-1]
                images[frame + 1] = decoded[-1]
        data = measure_frame(frame, pair[0], pair[1] if pair[1:] else None, flow, seen).tobytes()
        stamp = int(self._stamps_of([labels.digest() for labels in pair])[0])
        with self._lock:
            self._stamps[frame], self._data[frame] = stamp, data
        self.project.keep_derived(_KIND, frame, stamp, data)


_shared: WeakValueDictionary[tuple[Project, Clip | None], Analysis] = WeakValueDictionary()


def analysis_of(project: Project, clip: Clip | None = None) -> Analysis:
    """The one analysis that all who hold it share, so that no frame is fitted twice."""
    return _shared.get((project, clip)) or _shared.setdefault(
        (project, clip), Analysis(project, clip)
    )


def _grid_terms(height: int, width: int) -> Doubles:
    x, y = ((2 * np.arange(side) + 1) / side - 1 for side in (width, height))
    return terms_at(np.stack(np.meshgrid(x, y), -1))
