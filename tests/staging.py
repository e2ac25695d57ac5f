"""Small staged videos whose true masks are known: discs that follow given paths."""

import cv2
import numpy as np

from napari_ltms.io.video import as_video
from napari_ltms.jobs.segment import segment
from napari_ltms.progress import finish
from napari_ltms.project.project import Project
from napari_ltms.settings import SegmentSettings
from napari_ltms.video.clip import Clip

SIZE = (96, 160)
TINTS = [(230, 60, 50), (50, 90, 235), (235, 215, 60), (200, 70, 210)]


def texture(size, seed, tint, contrast=45):
    random = np.random.default_rng(seed)
    layers = [
        cv2.resize(random.normal(size=(size[0] // n + 2, size[1] // n + 2)), size[::-1])
        for n in (3, 9)
    ]
    return (np.add(tint, contrast * sum(layers)[..., None] / 2)).clip(0, 255).astype(np.float32)


def line(start, stop, frames):
    return np.linspace(start, stop, frames)


def stage(paths, frames=None, pan=0.0, radius=13, seed=0, ground=(80, 125, 85), contrast=45):
    """Frames and labels. A path holds a disc's (x, y) in each frame, in the scene's coordinates."""
    frames = frames or len(paths[0])
    height, width = SIZE
    scene = texture((height, width + int(pan * frames) + 2), seed, ground, contrast)
    skins = [texture((64, 64), seed + 1 + i, TINTS[i % 4], 35) for i in range(len(paths))]
    y, x = np.mgrid[:height, :width].astype(np.float32)
    video = np.empty((frames, height, width, 3), np.uint8)
    labels = np.zeros((frames, height, width), np.uint16)
    for t in range(frames):
        image = cv2.remap(scene, x + np.float32(pan * t), y, cv2.INTER_LINEAR)
        for index, (path, skin) in enumerate(zip(paths, skins, strict=True)):
            dx, dy = x + np.float32(pan * t - path[t][0]), y - np.float32(path[t][1])
            inside = np.hypot(dx, dy) < radius
            image[inside] = cv2.remap(skin, dx + 32, dy + 32, cv2.INTER_LINEAR)[inside]
            labels[t][inside] = index + 1
        video[t] = image
    return video, labels


def degraded(video, seed=0):
    """With sensor noise, an exposure that jumps and drifts, and JPEG compression."""
    random = np.random.default_rng(seed)
    time = np.arange(len(video))
    gains = np.where(time < len(video) // 2, 1.0, 0.7) + 0.1 * np.sin(time / 5)
    noisy = video * gains[:, None, None, None] + random.normal(0, 3, video.shape)
    quality = [cv2.IMWRITE_JPEG_QUALITY, 70]
    frames = noisy.clip(0, 255).astype(np.uint8)
    return np.stack([cv2.imdecode(cv2.imencode(".jpg", f, quality)[1], 1) for f in frames])


def clip_of(video):
    return Clip(as_video(video))


def project_of(folder, clip, labels=None):
    """A project that holds `labels` as an automatic result."""
    project = Project.create(folder / "staged.ltms", clip.shape, overwrite=True)
    if labels is not None:
        with project.draft("Segment") as draft:
            for frame, mask in enumerate(labels):
                draft.write(frame, mask)
            draft.commit()
    return project


def segmented(folder, source, **settings):
    clip = source if isinstance(source, Clip) else clip_of(source)
    with project_of(folder, clip) as project:
        finish(segment(project, clip, SegmentSettings(device="cpu", **settings)))
        return np.asarray(project.labels)


def iou(first, second):
    return np.count_nonzero(first & second) / max(np.count_nonzero(first | second), 1)


def main_id(labels, where):
    return int(np.bincount(labels[where]).argmax())


def ids(labels):
    return sorted(set(np.unique(labels).tolist()) - {0})
