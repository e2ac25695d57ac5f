"""Motion derived from flow and labels: fits kept for each frame, curves, reconstruction."""

import json
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from threading import RLock
from typing import Literal
from weakref import WeakValueDictionary

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from napari_ltms.measure.frame_motion import RECORD, Records, measure_frame, moment_matrices
from napari_ltms.motion.frame_fit import Doubles, terms_at
from napari_ltms.motion.kinematics import Units, as_thetas, plain_terms
from napari_ltms.progress import Job, Progress
from napari_ltms.project.opening import project_clip
from napari_ltms.project.project import Project
from napari_ltms.video.clip import Clip
lazy from napari_ltms.motion.curves import fit_spline

type Model = Literal["frame", "spline", "linear"]
"""Each frame's own fit, the spline through them, or the model that is linear in time."""

CAMERA = 0
DEFAULT_SPACING = 3
FLOW_BATCH = 4
"""Frames whose flow is asked for at once: enough to share among cores, few enough to cancel."""
CACHED_CURVE_FRAMES = 200_000
_KIND = "motion 1"


@dataclass(frozen=True)
class Curve:
    """One label's motion from its first fitted frame to its last; NaN where it is absent."""

    frames: range
    parameters: Doubles
    """(N, 2, 6), in the video's pixels a frame."""
    centres: Doubles
    """(N, 2): its centroid's x and y; for the camera, the middle of the image."""
    residual: Doubles
    """(N,): the mean L1 error of each frame's own fit, in pixels."""
    control_frames: Doubles
    control: Doubles
    """(L, 2, 6); none for the per-frame model."""

    @property
    def thetas(self) -> Doubles:
        """(N, 12), in the paper's order."""
        return as_thetas(self.parameters)

    @property
    def control_thetas(self) -> Doubles:
        return as_thetas(self.control)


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

    `update` fits the frames whose labels changed; the rest uses the frames that are fitted.
    Without a clip, the project's own is opened only if a frame needs fitting.
    """

    def __init__(self, project: Project, clip: Clip | None = None) -> None:
        self.project, self._clip = project, clip
        inputs = project.inputs
        self.units = Units.of(inputs.times, inputs.pixel_size, inputs.unit)
        settings = clip.settings if clip else inputs.flow_settings
        sources = [source and source.fingerprint for source in (inputs.video, inputs.flow)]
        self._salt = zlib.crc32(json.dumps([settings.model_dump(), sources], default=str).encode())
        self._lock = RLock()
        self._data = [b""] * project.shape[0]
        self._stamps = np.zeros(project.shape[0], np.int64)
        for frame, (stamp, data) in project.derived(_KIND).items():
            if len(data) % RECORD.itemsize == 0:
                self._stamps[frame], self._data[frame] = stamp, data
        self._listed: NDArray[np.int64] | None = None
        self._records: Records = np.zeros(0, RECORD)
        self._by_id = np.zeros(0, np.uint16), np.zeros(0, np.intp)
        self._digests: dict[int, int] = {}
        self._curves: LRUCache[tuple[int, Model, int], Curve] = LRUCache(
            CACHED_CURVE_FRAMES + project.shape[0], lambda curve: len(curve.frames) + 10
        )

    @property
    def clip(self) -> Clip:
        self._clip = self._clip or project_clip(self.project)
        return self._clip

    def stale_frames(self, frames: Iterable[int] | None = None) -> list[int]:
        stale = self._stamps != self._wanted_stamps()
        return np.flatnonzero(stale).tolist() if frames is None else [f for f in frames if stale[f]]

    def update(self, frames: Iterable[int] | None = None) -> Job[None]:
        """Fit those of the frames, by default all, that have no fit to their present labels."""
        stale = self.stale_frames(frames)
        for first in range(0, len(stale), FLOW_BATCH):
            batch = stale[first : first + FLOW_BATCH]
            if batch[-1] - batch[0] == len(batch) - 1:
                self.clip.flow(batch[0], batch[-1] + 1)
            for frame in batch:
                self._fit(frame)
            yield Progress("Fitting motion", first + len(batch), len(stale))

    def records(self) -> Records:
        """The `frame_motion.RECORD` of every label in every fitted frame, by frame."""
        with self._lock:
            fresh = np.where(self._stamps == self._wanted_stamps(), self._stamps, 0)
            if self._listed is None or not np.array_equal(fresh, self._listed):
                data = b"".join([self._data[frame] for frame in np.flatnonzero(fresh).tolist()])
                self._records, self._listed = np.frombuffer(data, RECORD), fresh
                known = np.flatnonzero(np.isfinite(self._records["residual"]))
                ids = self._records["id"][known].astype(np.uint16)
                order = np.argsort(ids, kind="stable")
                self._by_id, self._digests = (ids[order], known[order]), {}
            return self._records

    def curve(self, label: int, model: Model = "spline", spacing: int = DEFAULT_SPACING) -> Curve:
        """The motion of an object, or of `CAMERA`. It has no frames if none of its is fitted."""
        with self._lock:
            records = self.records()
            ids, rows = self._by_id
            rows = rows[
                ids.searchsorted(np.uint16(label)) : ids.searchsorted(np.uint16(label), "right")
            ]
            # Curves are known by their content, so an edit refits only the objects it touched.
            if label not in self._digests:
                self._digests[label] = hash(records.take(rows).tobytes())
            key = (self._digests[label], model, spacing if model == "spline" else 0)
            if key not in self._curves:
                self._curves[key] = self._fit_curve(records.take(rows), model, spacing)
            return self._curves[key]

    def plain_terms(
        self,
        label: int,
        model: Model = "spline",
        spacing: int = DEFAULT_SPACING,
        relative: bool = False,
        units: Units | None = None,
    ) -> Doubles:
        """`kinematics.PLAIN_TERMS` (N, 6) over the frames of `curve`, in `self.units`.

        `relative` takes away the camera's motion at the same place.
        """
        with self._lock:
            curve = self.curve(label, model, spacing)
            parameters = curve.parameters
            if relative and label != CAMERA:
                camera = self.curve(CAMERA, model, spacing)
                whole = np.full((self.project.shape[0], 2, 6), np.nan)
                whole[camera.frames.start : camera.frames.stop] = camera.parameters
                parameters = parameters - whole[curve.frames.start : curve.frames.stop]
        size = self.project.shape[1:]
        return plain_terms(parameters, curve.centres, curve.frames, size, units or self.units)

    def reconstruct(
        self, frame: int, model: Model = "frame", spacing: int = DEFAULT_SPACING
    ) -> Reconstruction:
        """Fits the frame if need be. The spline and linear models want an `update` first."""
        clip = self.clip
        if self.stale_frames([frame]):
            self._fit(frame)
        records = np.frombuffer(self._data[frame], RECORD)
        parameters = dict(zip(records["id"].tolist(), records["parameters"], strict=True))
        for label in parameters if model != "frame" else ():
            curve = self.curve(label, model, spacing)
            if frame in curve.frames:
                parameters[label] = curve.parameters[frame - curve.frames.start]
        labels = self.project.labels.sample(frame, clip.grid)
        terms, models = _grid_terms(*clip.grid), np.array(list(parameters.values()))
        composite = terms @ models[0].T
        others = labels != records["id"][0]
        which = np.searchsorted(records["id"], labels[others]).clip(max=len(models) - 1)
        composite[others] = np.einsum("pci,pi->pc", models[which], terms[others])
        scale = np.divide(clip.shape[:0:-1], clip.grid[::-1], dtype=np.float32)
        measured = clip.flow(frame, frame + 1)[0] * scale
        return Reconstruction(labels, measured, composite.astype(np.float32), parameters)

    def _wanted_stamps(self) -> NDArray[np.int64]:
        return self._stamps_of([summary.digest for summary in self.project.summaries])

    def _stamps_of(self, digests: list[int]) -> NDArray[np.int64]:
        """A frame's records depend on its labels, on the next frame's, and on the flow."""
        labels = np.array([*digests, 0], np.int64)
        return labels[:-1] ^ labels[1:] >> 1 ^ self._salt

    def _fit(self, frame: int) -> None:
        flow = self.clip.flow(frame, frame + 1)[0]
        pair = [
            self.project.labels.runs(f) for f in range(self.project.shape[0])[frame : frame + 2]
        ]
        data = measure_frame(frame, pair[0], pair[1] if pair[1:] else None, flow).tobytes()
        stamp = int(self._stamps_of([labels.digest() for labels in pair])[0])
        with self._lock:
            self._stamps[frame], self._data[frame] = stamp, data
        self.project.keep_derived(_KIND, frame, stamp, data)

    def _fit_curve(self, records: Records, model: Model, spacing: int) -> Curve:
        frames = range(records["frame"][0], records["frame"][-1] + 1) if len(records) else range(0)
        rows = records["frame"] - frames.start

        def spread(values: NDArray[np.floating]) -> Doubles:
            result = np.full((len(frames), *values.shape[1:]), np.nan)
            result[rows] = values
            return result

        parameters, centres, residual = (
            spread(records[name]) for name in ("parameters", "centre", "residual")
        )
        if frames and records["id"][0] == CAMERA:
            centres[rows] = (np.array(self.project.shape[:0:-1]) - 1) / 2
        if model == "frame" or not frames:
            return Curve(frames, parameters, centres, residual, np.zeros(0), np.zeros((0, 2, 6)))
        moments, areas = spread(moment_matrices(records)), spread(records["area"])
        spacing = spacing if model == "spline" else len(frames)
        control, values = fit_spline(parameters, moments, residual, areas, spacing)
        times = np.linspace(0, len(frames) - 1, len(control))
        control[np.isnan(residual[np.rint(times).astype(np.intp)])] = np.nan
        return Curve(frames, values, centres, residual, times + frames.start, control)


_shared: WeakValueDictionary[tuple[Project, Clip | None], Analysis] = WeakValueDictionary()


def analysis_of(project: Project, clip: Clip | None = None) -> Analysis:
    """The one analysis that all who hold it share, so that no frame is fitted twice."""
    return _shared.get((project, clip)) or _shared.setdefault(
        (project, clip), Analysis(project, clip)
    )


def _grid_terms(height: int, width: int) -> Doubles:
    x, y = ((2 * np.arange(side) + 1) / side - 1 for side in (width, height))
    return terms_at(np.stack(np.meshgrid(x, y), -1))
