"""The mean of the video's own values under each mask, in each channel."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from napari_ltms.io.video import Video
from napari_ltms.measure.per_frame import FrameRows
from napari_ltms.measure.quantities import Quantity
from napari_ltms.motion.frame_fit import Doubles
from napari_ltms.progress import Job
from napari_ltms.project.project import Project
from napari_ltms.project.runs import Indices, Runs, distinct_ids

FRAMES_PER_STEP = 4
COLOURS = ("red", "green", "blue")

_kept: WeakKeyDictionary[Video, FrameRows] = WeakKeyDictionary()


class Intensities:
    def __init__(self, names: Sequence[str], table: Doubles) -> None:
        """`table` has rows of frame, id and a mean for each name, by frame."""
        self._names = names
        self._table = table[np.argsort(table[:, 1], kind="stable")]
        self._ids = self._table[:, 1].copy()

    def of(self, label: int, frames: NDArray[np.integer]) -> list[Quantity]:
        """In these frames; NaN where it had no mask when it was measured."""
        own = self._table[slice(*self._ids.searchsorted([label, label + 1]))]
        means = np.full((len(frames), len(self._names)), np.nan)
        means[np.isin(frames, own[:, 0])] = own[np.isin(own[:, 0], frames), 2:]
        return list(map(Quantity, self._names, means.T, strict=True))


def measure_intensities(project: Project, video: Video) -> Job[Intensities]:
    """It decodes each frame that holds objects, and after an edit those that changed."""
    channels = [video.in_channel(channel) for channel in range(video.channels)]
    names = [
        "_".join(["mean_intensity", *[str(number)] * (len(channels) > 1), *colour])
        for number, channel in enumerate(channels)
        for colour in (zip(COLOURS, strict=True) if channel.ndim == 4 else [()])
    ]

    def measure(frames: Sequence[int], labels: Sequence[Runs]) -> list[bytes]:
        pairs = zip(frames, labels, strict=True)
        return [_means(frame, runs, channels).tobytes() for frame, runs in pairs]

    kept = _kept.setdefault(video, FrameRows())
    data = yield from kept.update(project, measure, "Measuring intensity", FRAMES_PER_STEP)
    return Intensities(names, np.frombuffer(data).reshape(-1, 2 + len(names)))


def _means(frame: int, labels: Runs, channels: Sequence[Video]) -> Doubles:
    ids, places = distinct_ids(labels.values)
    lengths: Indices = labels.lengths * (labels.values > 0)
    owners = np.repeat(places, lengths)
    before: Indices = lengths.cumsum() - lengths
    pixels = np.repeat(labels.starts - before, lengths)
    pixels += np.arange(len(pixels))
    columns = [np.full(len(ids), float(frame)), ids.astype(np.float64)]
    for channel in channels:
        image = channel.read_frame(frame)
        for values in image.reshape(image.shape[0] * image.shape[1], -1)[pixels].T:
            known = np.isfinite(values)
            total, count = (np.bincount(owners[known], w, len(ids)) for w in (values[known], None))
            columns.append(total / np.where(count, count, np.nan))
    return np.stack(columns, 1)[ids > 0]
