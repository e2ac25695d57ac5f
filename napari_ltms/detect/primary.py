"""GO-VOS as a detector: it finds the one thing that stands out most."""

import torch

from napari_ltms.detect.contract import Search
from napari_ltms.detect.flow_window import FlowWindow
from napari_ltms.detect.govos import primary_object
from napari_ltms.errors import LtmsError
from napari_ltms.instances import Instances
from napari_ltms.progress import Job, Progress
from napari_ltms.video.resampling import resize
from napari_ltms.video.windows import Window


class GovosDetector:
    """Takes the search's masks as features, if it has any."""

    def __init__(self, search: Search) -> None:
        if search.settings.raw:
            raise LtmsError("GO-VOS has no raw segments; they come from 'ltms' or 'direct'.")
        self._search = search

    def detect(self, window: Window, progress: Progress) -> Job[list[Instances]]:
        search, features = self._search, None
        with FlowWindow.reading_ahead(search, window):
            seen = yield from FlowWindow.load(search, window, progress)
            if search.masks is not None:
                masks = (torch.from_numpy(search.masks(frame) > 0) for frame in seen.moments)
                small = [resize(mask[None, None].float(), seen.volume.size) for mask in masks]
                features = torch.cat(small).to(search.device)
            belief = primary_object(seen.volume, features)
            yield progress
            return seen.instances(belief)
