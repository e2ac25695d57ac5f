"""Click to fix: points or a box give a SAM 2 mask on one frame."""

from collections.abc import Sequence
from threading import Lock

import torch
from cachetools import LRUCache

from napari_ltms.arrays import Mask
from napari_ltms.errors import LtmsError
from napari_ltms.models.crop import Crop, load_sam
from napari_ltms.models.sam import BOTTOM_RIGHT, TOP_LEFT, Sam
from napari_ltms.progress import Job, Progress, finish
from napari_ltms.settings import ModelSettings
from napari_ltms.video.boxes import whole
from napari_ltms.video.clip import Clip

INPUT_SIZE = 896
"""Near the size that SAM 2 was trained at, since any part of the frame may be clicked."""

ENCODED_FRAMES = 8


class Clicker:
    """Thread-safe. `prepare` does the slow part, so that `mask` answers at once."""

    def __init__(self, clip: Clip, models: ModelSettings, device: str = "auto") -> None:
        self._clip, self._models, self._device = clip, models, device
        self._sam: Sam | None = None
        self._encoded: LRUCache[int, Crop] = LRUCache(ENCODED_FRAMES)
        self._lock = Lock()

    def prepare(self, frame: int) -> Job[None]:
        if self._sam is None:
            self._sam = yield from load_sam(self._clip, self._models, self._device, INPUT_SIZE)
        yield Progress("Reading the frame", 0, 1)
        self._crop(frame)

    def mask(
        self,
        frame: int,
        points: Sequence[tuple[float, float, bool]] = (),
        box: tuple[float, float, float, float] | None = None,
    ) -> Mask:
        """The mask (H, W) for clicks (x, y, positive) and a box (x0, y0, x1, y1), in pixels."""
        prompts = [(x, y, int(positive)) for x, y, positive in points]
        if box is not None:
            (left, right), (top, bottom) = sorted(box[::2]), sorted(box[1::2])
            prompts = [(left, top, TOP_LEFT), (right, bottom, BOTTOM_RIGHT), *prompts]
        if not prompts:
            raise LtmsError("A mask needs a click or a box.")
        finish(self.prepare(frame))
        crop, (height, width) = self._crop(frame), self._clip.shape[1:]
        table = torch.tensor([prompts], dtype=torch.float32)
        where = (table[..., :2] + 0.5) * INPUT_SIZE / torch.tensor([width, height]) - 0.5
        answer = crop.sam.prompt(crop.encoding, where, table[..., 2].long(), len(prompts) > 1)
        return crop.enlarge(answer.best()[0]) > 0

    def _crop(self, frame: int) -> Crop:
        assert self._sam is not None
        with self._lock:
            found = self._encoded.get(frame)
        if found is None:
            found = Crop.of(self._sam, self._clip, frame, whole(self._clip.shape[1:]))
            with self._lock:
                self._encoded[frame] = found
        return found
