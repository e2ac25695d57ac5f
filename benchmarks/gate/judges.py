"""How each kind of data is scored. A judge takes a project and some of its frames."""

from functools import cache
from statistics import fmean

import numpy as np
import pandas as pd
from PIL import Image
from scipy import ndimage
from skimage.feature import peak_local_max
from skimage.filters import gaussian, threshold_otsu
from skimage.segmentation import watershed

from benchmarks.gate import identity
from napari_ltms import open_video
from napari_ltms.measure.scores import region_similarity, score_objects

NO_CARS = {*range(49), *range(120, 177), *range(248, 313), *range(352, 377)}
"""The frames of car-detection.mp4 in which nothing moves (model-labelled)."""

FISH, FISH_JUMP = 8, 70


@cache
def true_masks(folder):
    """DAVIS 2017's files have a palette of ids; 2016's are black and white."""
    images = map(Image.open, sorted(folder.glob("*.png")))
    return [np.array(i) if i.mode == "P" else np.array(i.convert("L")) // 128 for i in images]


def foreground(truth, project, frames):
    """As in DAVIS 2016, without the first and last frame."""
    scores = (region_similarity(project.labels[t] > 0, truth()[t] > 0) for t in frames[1:-1])
    return {"foreground J": 100 * fmean(scores)}


def objects(truth, project, frames):
    """As in DAVIS 2017: each true object is matched to one id for the whole video."""
    scores = score_objects([(project.labels[t], truth()[t]) for t in frames])
    mean = 100 * fmean(score.j.mean for score in scores.values())
    return {"per-object J": mean} | foreground(truth, project, frames)


def individuals(truth, project, frames):
    matches = [identity.match_masks(project.labels[t], truth()[t]) for t in frames]
    return {"IDF1": identity.idf1(matches), "swaps": len(identity.changes_of_id(matches)) / 2}


def boxes(path, project, frames):
    rows = np.loadtxt(path, delimiter=",")
    rows = rows[rows[:, 6] != 0]
    rows[:, 4:6] += rows[:, 2:4]
    shown = ((project.labels[t], rows[rows[:, 0] == t + 1]) for t in frames)
    matches = (identity.match_boxes(labels, r[:, 1], r[:, 2:6]) for labels, r in shown)
    return {"IDF1": identity.idf1(matches)}


def points(path, project, frames):
    table = pd.read_csv(path).rename(columns={"track": "id"}).dropna()
    if "node" in table:
        table = table[table.node == "thorax"]
    rows = table[["frame", "id", "x", "y"]].to_numpy()
    shown = ((project.labels[t], rows[rows[:, 0] == t]) for t in frames)
    matches = (identity.match_points(labels, r[:, 1], r[:, 2:]) for labels, r in shown)
    return {"IDF1": identity.idf1(matches)}


def fish(project, frames):
    """The share of fish-frames in the eight longest tracks. A track ends where it jumps."""
    lengths, last = [], {}
    for frame in frames:
        labels = project.labels[frame]
        for label, box in enumerate(ndimage.find_objects(labels), 1):
            if box is None:
                continue
            place = np.argwhere(labels[box] == label).mean(0) + [side.start for side in box]
            track, when, where = last.get(label, (None, frame, place))
            if track is None or np.linalg.norm(place - where) >= FISH_JUMP * (frame - when):
                track = len(lengths)
                lengths.append(0)
            lengths[track] += 1
            last[label] = (track, frame, place)
    return {"in eight tracks": 100 * sum(sorted(lengths)[-FISH:]) / (FISH * len(frames))}


def cars(project, frames):
    return {"false frames": sum(project.labels[t].any() for t in frames if t in NO_CARS)}


def mouse(path, project, frames):
    """The reference is every pixel over 40 grey levels darker than the median frame."""
    video = open_video(path)
    greys = {t: video[t].mean(-1).astype(np.uint8) for t in frames[::40]}
    dark = np.median([*greys.values()], axis=0) - 40
    scores = (region_similarity(project.labels[t] > 0, grey < dark) for t, grey in greys.items())
    return {"foreground J": 100 * fmean(scores)}


def nuclei(path, project, frames):
    """A nucleus, found by Otsu's threshold and a watershed, has its own label if each covers
    most of the other."""
    video, own = open_video(path), []
    for frame in frames:
        smooth = gaussian(video[frame], 1.5)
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
                own.append(label > 0 and shared > 0.5 * max(nucleus.sum(), np.sum(labels == label)))
    return {"own label": 100 * fmean(own)}
