"""Ellipses that follow given paths, linked from their connected components."""

import cv2
import numpy as np

from benchmarks.gate.identity import idf1, match_masks
from napari_ltms.instances import Instances
from napari_ltms.link.footage import Footage
from napari_ltms.link.linker import Knowledge, Linker
from napari_ltms.link.tracklets import TrackletBuilder

SIZE = (80, 140)
AWAY = (-99, -99)


def draw(paths, greys=None, axes=(8, 4)):
    """Frames and true labels. A path holds an (x, y) for each frame."""
    video = np.full((len(paths[0]), *SIZE, 3), 190, np.uint8)
    truth = np.zeros(video.shape[:3], np.uint16)
    for index, path in enumerate(paths):
        grey = 50 if greys is None else greys[index]
        for frame, place in enumerate(np.rint(path).astype(int).tolist()):
            cv2.ellipse(video[frame], place, axes, 0, 0, 360, (grey,) * 3, -1)
            cv2.ellipse(truth[frame], place, axes, 0, 0, 360, index + 1, -1)
    return video, truth


def link(video, foreground, regions=None, seen_moving=True, **known):
    """The linker, and its labels."""
    builder = TrackletBuilder(np.ones(SIZE, np.uint8) if regions is None else regions)
    for frame, mask in enumerate(foreground):
        count, labels = cv2.connectedComponents((mask > 0).view(np.uint8))
        builder.add(Instances(frame, labels, np.ones(count - 1), seen_moving), video[frame])
    linker = Linker(builder.shot(), Footage(video.__getitem__, SIZE), Knowledge(**known))
    for _ in linker.link():
        pass
    return linker, np.stack([linker.labels(frame) for frame in range(len(video))])


def score(found, truth):
    return idf1(map(match_masks, found, truth, strict=True))
