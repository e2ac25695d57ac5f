"""A video and its flow on one working grid: what every automatic step reads."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from itertools import takewhile
from threading import Event, RLock
from typing import Any

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from napari_ltms.errors import FileError, LtmsError
from napari_ltms.settings import FlowSettings
from napari_ltms.video.dis import DisFlow
from napari_ltms.video.warp import fill_unknown, resize_flow
lazy from napari_ltms.devices import choose_device
lazy from napari_ltms.io.flow import FlowSource
lazy from napari_ltms.io.video import Video
lazy from napari_ltms.video.raft import RaftFlow

CACHE_BYTES = 320 * 2**20
"""Holds the images and the flow of about 250 frames on the default grid."""

FRAME_BYTES_A_PIXEL = 3 + 8

type Images = NDArray[np.uint8]
type Flows = NDArray[np.float32]


class Clip:
    """Frames and flow at the working resolution, computed on demand. Thread-safe.

    A video of T frames has T masks at its own size. N flows alone have N masks at theirs.
    """

    def __init__(
        self,
        video: Video | None,
        flow: FlowSource | None = None,
        settings: FlowSettings | None = None,
        device: str = "auto",
    ) -> None:
        source = flow if video is None else video
        if source is None:
            raise LtmsError("A video or its flow is needed.")
        self.video = video
        self.flow_source = flow
        self.settings = settings or FlowSettings()
        self.device = device
        length, height, width = source.shape[:3]
        self.shape: tuple[int, int, int] = (length, height, width)
        if video is not None and length < 2:
            raise FileError(video.path or "The video", "has one frame, and motion needs two")
        if flow is not None and len(flow) not in (length, length - 1):
            cause = f"holds {len(flow)} flow fields, but a video of {length} frames needs "
            raise FileError(flow.path or "The flow", f"{cause}{length - 1} or {length}")
        shrink = min(self.settings.resolution / max(height, width), 1.0)
        self.grid = (max(round(height * shrink), 1), max(round(width * shrink), 1))
        self.cached_frames = CACHE_BYTES // (FRAME_BYTES_A_PIXEL * self.grid[0] * self.grid[1])
        self._cache: LRUCache[tuple[str, int], NDArray[Any]] = LRUCache(
            CACHE_BYTES, getsizeof=lambda array: array.nbytes
        )
        self._lock = RLock()

    def at_resolution(self, resolution: int) -> Clip:
        """The same footage on a grid with another longer side."""
        settings = self.settings.model_copy(update={"resolution": resolution})
        return Clip(self.video, self.flow_source, settings, self.device)

    def images(self, start: int, stop: int) -> Images | None:
        """RGB frames (n, h, w, 3), or None when there is only flow."""
        return None if self.video is None else np.stack(self._images(start, stop))

    def sound_images(self, frames: Iterable[int]) -> Iterator[tuple[int, Images]]:
        """Each of these frames (h, w, 3) that is not damaged: for surveys, which can spare some."""
        for frame in frames:
            try:
                (image,) = self._images(frame, frame + 1)
            except FileError:
                continue
            yield frame, image

    def flow(self, start: int, stop: int) -> Flows:
        """Each frame's flow (n, h, w, 2). The last frame has its backward flow, negated."""
        with self._lock:
            fields = {frame: self._cache.get(("flow", frame)) for frame in range(start, stop)}
        missing = [frame for frame, field in fields.items() if field is None]
        if missing:
            for frame, field in zip(missing, self._compute(missing), strict=True):
                fields[frame] = self._keep("flow", frame, field)
        return np.stack([field for field in fields.values() if field is not None])

    def filled_flow(self, frame: int) -> Flows:
        """One frame's flow (h, w, 2), with no unknown pixels."""
        return fill_unknown(self.flow(frame, frame + 1)[0])

    @contextmanager
    def reading_ahead(self, frames: range, flow: bool = True) -> Iterator[None]:
        """Get these frames and their flow ready in another thread, for as long as the block runs.

        An error is dropped here, and raised when the frame's own turn comes.
        """
        finished = Event()
        fitting = frames[: self.cached_frames // 2]

        def read() -> None:
            for frame in takewhile(lambda _: not finished.is_set(), fitting):
                (self.flow if flow else self.images)(frame, frame + 1)

        with ThreadPoolExecutor(1) as pool:
            pool.submit(read)
            try:
                yield
            finally:
                finished.set()

    def require_unchanged(self, frame: int | None = None) -> None:
        for source in (self.video, self.flow_source):
            if source is not None:
                source.require_unchanged(frame)

    def clear_cache(self) -> None:
        with self._lock:
            self._cache.clear()

    def _images(self, start: int, stop: int) -> list[Images]:
        assert self.video is not None
        found = []
        for frame in range(start, stop):
            with self._lock:
                image = self._cache.get(("image", frame))
                if image is None:
                    (image,) = self.video.frames_8bit(frame, frame + 1, size=self.grid)
                    image = self._keep("image", frame, image)
            found.append(image)
        return found

    def _keep(self, kind: str, frame: int, array: NDArray[Any]) -> NDArray[Any]:
        self.require_unchanged(frame)
        # The aligned buffers of FFmpeg and OpenCV fragment the heap without end if they are kept.
        copy = array.copy()
        with self._lock:
            self._cache[kind, frame] = copy
        return copy

    def _compute(self, frames: list[int]) -> list[Flows]:
        if (source := self.flow_source) is not None:
            return [resize_flow(source[min(t, len(source) - 1)], self.grid) for t in frames]
        last = self.shape[0] - 1
        pairs = [
            self._images(t, t + 2) if t < last else self._images(t - 1, t + 1)[::-1] for t in frames
        ]
        fields = self._estimate(pairs)
        return [field if t < last else -field for t, field in zip(frames, fields, strict=True)]

    @cached_property
    def _estimate(self) -> Callable[[list[list[Images]]], list[Flows]]:
        if self.settings.method == "dis":
            dis = DisFlow()
            return lambda pairs: dis.pairs(*zip(*pairs, strict=True))
        raft = RaftFlow(self.settings.raft_weights, choose_device(self.device))
        return lambda pairs: list(raft.pairs(*np.stack(pairs, axis=1)))
