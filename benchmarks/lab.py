"""Still-camera footage with the default settings: cars, a mouse and cell nuclei.

python -m benchmarks.lab DATA
"""

import sys
import time
from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage.feature import peak_local_max
from skimage.filters import gaussian, threshold_otsu
from skimage.segmentation import watershed

from benchmarks.dev_set import scratch_project
from napari_ltms.jobs.segment import segment
from napari_ltms.measure.scores import region_similarity
from napari_ltms.progress import finish
from napari_ltms.project.opening import open_clip
from napari_ltms.settings import SegmentSettings

NO_CARS = [*range(49), *range(120, 177), *range(248, 313), *range(352, 377)]
"""The frames of car-detection.mp4 in which nothing moves (model-labelled)."""


def cars(clip, project):
    wrong = sum(project.labels[frame].any() for frame in NO_CARS)
    return f"{wrong} of {len(NO_CARS)} empty frames have a mask"


def mouse(clip, project):
    """The reference is every pixel over 40 grey levels darker than the median frame."""
    frames = range(0, clip.shape[0], 20)
    greys = np.stack([clip.video[frame].mean(-1).astype(np.uint8) for frame in frames])
    dark = np.median(greys[::5], axis=0) - 40
    main = max(project.objects.values(), key=lambda found: len(found.frames))
    scores = [
        region_similarity(project.labels[frame] > 0, grey < dark)
        for frame, grey in zip(frames, greys, strict=True)
    ]
    return f"one id covers {len(main.frames)} frames; J {100 * np.mean(scores):.1f} on every 20th"


def nuclei(clip, project):
    """A nucleus has its own label if each covers most of the other."""
    own = total = 0
    for frame in range(clip.shape[0]):
        smooth = gaussian(clip.video[frame], 1.5)
        bright = ndimage.binary_fill_holes(smooth > threshold_otsu(smooth))
        depth = ndimage.distance_transform_edt(bright)
        peaks = peak_local_max(gaussian(depth, 2), min_distance=6, exclude_border=False)
        seeds = np.zeros(bright.shape, int)
        seeds[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
        reference, labels = watershed(-depth, seeds, mask=bright), project.labels[frame]
        for nucleus in (reference == index for index in range(1, len(peaks) + 1)):
            if nucleus.sum() >= 30:
                label = np.bincount(labels[nucleus]).argmax()
                shared = np.sum(nucleus & (labels == label))
                own += label > 0 and shared > 0.5 * max(nucleus.sum(), np.sum(labels == label))
                total += 1
    return f"{100 * own / total:.1f}% of {total} nuclei in all frames have a label of their own"


def main(data):
    for name, judge in (
        ("videos/car-detection.mp4", cars),
        ("microscopy/cancer_cell_migration_crop.tif", nuclei),
        ("videos/mouse_video.mp4", mouse),
    ):
        clip = open_clip(data / name)
        with scratch_project(clip) as project:
            start = time.perf_counter()
            finish(segment(project, clip, SegmentSettings()))
            rate = clip.shape[0] / (time.perf_counter() - start)
            count = len(project.objects)
            print(
                f"{name}: {count} objects, {judge(clip, project)}; {rate:.0f} frames/s", flush=True
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
