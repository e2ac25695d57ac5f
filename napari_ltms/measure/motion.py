"""Tracks and curves, from the frames that were fitted at one moment."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from threading import Lock

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from napari_ltms.measure.frame_motion import CAMERA, Records, moment_matrices
from napari_ltms.measure.tracks import Outlines, Track, measure_track
from napari_ltms.motion.frame_fit import Doubles
from napari_ltms.motion.kinematics import Clock, Units, as_thetas, plain_terms, velocity_at
from napari_ltms.project.inputs import Inputs
from napari_ltms.settings import Model
lazy from napari_ltms.motion.curves import fit_spline, fit_translation
lazy from napari_ltms.motion.velocity import share_among_repeats

DEFAULT_SPACING = 3
CACHED_FRAMES = 400_000


@dataclass(frozen=True)
class Curve:
    """One label's motion from its first fitted frame to its last; NaN where it is absent."""

    frames: range
    parameters: Doubles
    """(N, 2, 6), in the video's pixels a usual frame interval."""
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


class ResultCache:
    """Tracks and curves, known by their content so that an edit refits only what it touched."""

    def __init__(self, length: int) -> None:
        self._lock = Lock()
        self._results: LRUCache[Hashable, Curve | Track] = LRUCache(
            CACHED_FRAMES + length, lambda result: len(result.frames) + 10
        )

    def get[T: (Curve, Track)](self, key: Hashable, make: Callable[[], T]) -> T:
        with self._lock:
            result = self._results.get(key)
        if result is None:
            result = make()
            with self._lock:
                self._results[key] = result
        return result  # type: ignore[return-value]


class Motion:
    """It never changes, so its answers agree with each other while other threads fit and edit."""

    def __init__(
        self, records: Records, shape: tuple[int, int, int], inputs: Inputs, cache: ResultCache
    ) -> None:
        self.records, self.inputs = records, inputs
        """The `frame_motion.RECORD` of every label in every fitted frame, by frame."""
        self.length, self.size = shape[0], shape[1:]
        self.clock = Clock.of(inputs.times, self.length)
        self.units = Units.of(self.clock, inputs.pixel_size, inputs.unit)
        self._cache = cache
        self._digests: dict[int, int] = {}

    def track(self, label: int, relative: bool = False) -> Track:
        """The track of an object that is in a fitted frame; `relative` to the background."""

        def measure() -> Track:
            records = self._records_of(label)
            frames, centres = records["frame"], records["centre"]
            outlines = Outlines(frames, centres, records["box"], records["area"])
            own = velocity_at(records["parameters"], centres, self.size)
            camera = velocity_at(self._camera[frames], centres, self.size) if relative else None
            return measure_track(outlines, self.size, self.clock, own, camera)

        return self._cache.get((self._digest(label), relative and self._digest(CAMERA)), measure)

    def curve(self, label: int, model: Model = "spline", spacing: int = DEFAULT_SPACING) -> Curve:
        """The motion of an object, or of `CAMERA`. It has no frames if none of its is fitted."""
        key = (self._digest(label), model, spacing if model == "spline" else 0)
        return self._cache.get(key, lambda: self._fit_curve(label, model, spacing))

    def plain_terms(
        self,
        label: int,
        model: Model = "spline",
        spacing: int = DEFAULT_SPACING,
        relative: bool = False,
        units: Units | None = None,
    ) -> Doubles:
        """`kinematics.PLAIN_TERMS` (N, 6) over the frames of `curve`, by default in `self.units`.

        An object's velocity is its track's. `relative` takes away the camera's motion there.
        """
        curve = self.curve(label, model, spacing)
        parameters, relative = curve.parameters, relative and label != CAMERA
        if relative:
            camera = self.curve(CAMERA, model, spacing)
            rows = np.array(curve.frames, np.intp) - camera.frames.start
            shared = (rows >= 0) & (rows < len(camera.frames))
            parameters = np.full_like(parameters, np.nan)
            parameters[shared] = curve.parameters[shared] - camera.parameters[rows[shared]]
        terms = plain_terms(parameters, curve.centres, self.size)
        # Flow that the user brought is modelled as it is.
        if model != "linear" and curve.frames and label != CAMERA and self.inputs.flow is None:
            track = self.track(label, relative)
            velocity = track.velocity if model == "spline" else track.raw_velocity
            rows = track.frames - curve.frames.start
            terms[rows, :3] = np.column_stack([velocity, np.hypot(*velocity.T)])
        return (units or self.units).convert(terms)

    @cached_property
    def _by_id(self) -> tuple[NDArray[np.uint16], NDArray[np.intp]]:
        ids = self.records["id"].astype(np.uint16)
        order = np.argsort(ids, kind="stable")
        return ids[order], order

    def _records_of(self, label: int) -> Records:
        ids, rows = self._by_id
        first, stop = (ids.searchsorted(np.uint16(label), side) for side in ("left", "right"))
        return self.records.take(rows[first:stop])

    def _digest(self, label: int) -> int:
        if label not in self._digests:
            self._digests[label] = hash((self._records_of(label).tobytes(), self._timing))
        return self._digests[label]

    @cached_property
    def _timing(self) -> int:
        return hash(self.clock.intervals.tobytes())

    @cached_property
    def _camera(self) -> Doubles:
        """Each frame's own model (T, 2, 6), NaN where it has none."""
        records, parameters = self._records_of(CAMERA), np.full((self.length, 2, 6), np.nan)
        parameters[records["frame"]] = records["parameters"]
        return parameters

    def _fit_curve(self, label: int, model: Model, spacing: int) -> Curve:
        records = self._records_of(label)
        records = records[np.isfinite(records["residual"])]
        frames = range(records["frame"][0], records["frame"][-1] + 1) if len(records) else range(0)
        intervals = self.clock.intervals[records["frame"]]

        def spread(values: Doubles) -> Doubles:
            result = np.full((len(frames), *values.shape[1:]), np.nan)
            result[records["frame"] - frames.start] = values
            return result

        rates = records["parameters"] / intervals[:, None, None]
        if label == CAMERA:
            records["centre"] = (np.array(self.size[::-1]) - 1) / 2
        centres, residual = records["centre"], spread(records["residual"])
        moments = moment_matrices(records)
        sizes = np.sqrt(np.einsum("tci,tci->t", rates @ moments, rates).clip(0))
        # Where the flow mostly fails, the track gives the translation and the fits only the rest.
        is_adjacent = np.diff(records["frame"]) == 1
        track = self.track(label) if 2 * records["aligned"].sum() > is_adjacent.sum() else None
        moving = np.zeros((len(records), 2))
        if track:
            moving = velocity_at(rates, centres, self.size)
            rates[..., 0] -= moving
            # With no mask ahead there was nothing to align with, so the step before stands in.
            ends = np.flatnonzero(np.append(False, is_adjacent) & ~np.append(is_adjacent, False))
            rates[ends] = rates[ends - 1]
            rates[ends, :, 0] -= velocity_at(rates[ends], centres[ends], self.size)
            # Aligned fits have no quadratic terms, which a small object would leave wide open.
            moments[:, 3:, 3:] += np.eye(3)
            # Going behind something looks like shrinking.
            rates[track.hidden > 0] = 0
            velocity = track.raw_velocity if model == "frame" else track.velocity
            moving = np.where(np.isnan(velocity), moving, velocity)
        if model == "frame" or not frames:
            rates[..., 0] += moving
            none = np.zeros(0), np.zeros((0, 2, 6))
            return Curve(frames, spread(rates), spread(centres), residual, *none)

        spacing = spacing if model == "spline" else len(frames)
        # The flow's residual says nothing of a fit that was made to the images.
        noise, areas = residual * (track is None), spread(records["area"])
        rates = share_among_repeats(rates, sizes, intervals)
        control, values = fit_spline(spread(rates), spread(moments), noise, areas, spacing)
        if track:
            control[..., 3:] *= 0
            values[..., 3:] *= 0
            lacking = spread(moving) - velocity_at(values, spread(centres), self.size)
            added_control, added_values = fit_translation(lacking, spacing)
            control[..., 0] += added_control
            values[..., 0] += added_values
        times = np.linspace(0, len(frames) - 1, len(control))
        control[np.isnan(residual[np.rint(times).astype(np.intp)])] = np.nan
        return Curve(frames, values, spread(centres), residual, times + frames.start, control)
