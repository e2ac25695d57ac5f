"""All that was detected in one shot: the instances, their tracklets, and how those may connect."""

from compression import zstd
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_ltms.arrays import Floats, Labels
from napari_ltms.link.detections import Indices, Table

EDGE = np.dtype([("source", np.int32), ("target", np.int32), ("cost", np.float32)])
"""From the end of one tracklet to the start of another. It costs under 1 where they overlap."""


def pack(labels: Labels) -> bytes:
    return zstd.compress(np.ascontiguousarray(labels, np.uint16), 1)


@dataclass(frozen=True)
class Shot:
    frames: range
    grid: tuple[int, int]
    packed: list[bytes]
    """Each frame's instance labels."""
    drift: Floats
    """(frames, 2): how far the scenery has moved across the view since the first frame."""
    detections: Table
    edges: Table

    def labels(self, frame: int) -> Labels:
        data = zstd.decompress(self.packed[frame - self.frames.start])
        return np.frombuffer(data, np.uint16).reshape(self.grid)

    def rows_in(self, frame: int) -> range:
        """The detections of a frame, in the order of their labels."""
        index = frame - self.frames.start
        return range(self._frame_starts[index], self._frame_starts[index + 1])

    def rows_of(self, tracklet: int) -> Indices:
        start = self._tracklet_starts[tracklet]
        return self._by_tracklet[start : start + self.durations[tracklet]]

    def drift_at(self, frames: Indices | int) -> Floats:
        return self.drift[frames - self.frames.start]

    @cached_property
    def places(self) -> Floats:
        """Each detection's centre against the scenery."""
        return self.detections["centre"] - self.drift_at(self.detections["frame"])

    @cached_property
    def durations(self) -> Indices:
        return np.bincount(self.detections["tracklet"])

    @cached_property
    def first_rows(self) -> Indices:
        return self._by_tracklet[self._tracklet_starts]

    @cached_property
    def last_rows(self) -> Indices:
        return self._by_tracklet[self._tracklet_starts + self.durations - 1]

    @cached_property
    def forks(self) -> Table:
        """The edges along which a tracklet may have divided. At the rim, things come in instead."""
        entering = self.first_rows[self.edges["target"]]
        inner = self.edges[~self.detections["at_rim"][entering]]
        return inner[
            np.bincount(inner["source"], minlength=len(self.durations))[inner["source"]] > 1
        ]

    def totals(self, values: Floats) -> Floats:
        """A value of each detection, summed over each tracklet."""
        return np.bincount(self.detections["tracklet"], values)

    @cached_property
    def _frame_starts(self) -> list[int]:
        frames = np.arange(self.frames.start, self.frames.stop + 1)
        return np.searchsorted(self.detections["frame"], frames).tolist()

    @cached_property
    def _by_tracklet(self) -> Indices:
        return np.argsort(self.detections["tracklet"], kind="stable")

    @cached_property
    def _tracklet_starts(self) -> Indices:
        return np.cumsum(self.durations) - self.durations
