"""The usual alternative on the gate's still-camera files: background subtraction and trackpy.

pip install trackpy
python -m benchmarks.gate.peer DATA [--sets NAME ...]

Each file gets the best of a grid of settings, chosen by its own score, which flatters the peer.
"""

import argparse
import time
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import cv2
import numpy as np
import pandas as pd
import trackpy

from benchmarks.gate.__main__ import describe
from benchmarks.gate.cases import all_cases
from napari_ltms import open_video
from napari_ltms.project.runs import Runs

THRESHOLDS = (18, 45)
"""Grey levels from the median frame."""

REACHES, MEMORIES = (1.0, 2.5), (3, 30)
"""In the usual subject's size, and in frames."""

LEAST_SHARE, SHORTEST_TRACK = 0.25, 10


def detect(video, threshold):
    """Each frame's components, and a table of those that are not specks."""
    sample = [video[t].mean(-1) for t in np.linspace(0, len(video) - 1, 21, dtype=int).tolist()]
    background = np.median(sample, axis=0).astype(np.uint8)
    frames, rows = [], []
    for frame, image in enumerate(video.frames_8bit(0, len(video))):
        change = cv2.absdiff(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), background)
        mask = (cv2.GaussianBlur(change, (5, 5), 0) > threshold).view(np.uint8)
        count, labels, boxes, centres = cv2.connectedComponentsWithStats(mask)
        frames.append(Runs.encode(labels))
        rows.append(np.column_stack([[frame] * count, range(count), boxes[:, 4], centres])[1:])
    table = pd.DataFrame(np.concatenate(rows), columns=["frame", "label", "area", "x", "y"])
    usual = np.quantile(table.area, 0.5, weights=table.area, method="inverted_cdf")
    return frames, table[table.area > LEAST_SHARE * usual].astype({"frame": int}), np.sqrt(usual)


class Linked:
    def __init__(self, frames, table):
        self._frames, self._rows = frames, table[["frame", "label", "particle"]].to_numpy(int)

    def __getitem__(self, frame):
        runs, (_, labels, ids) = self._frames[frame], self._rows[self._rows[:, 0] == frame].T
        table = np.zeros(int(runs.values.max()) + 1, int)
        table[labels] = ids + 1
        return runs.with_values(table[runs.values]).decode()


def trials(case):
    video = open_video(case.video())
    for threshold in THRESHOLDS:
        start = time.process_time()
        frames, table, size = detect(video, threshold)
        detecting = time.process_time() - start
        for reach, memory in product(REACHES, MEMORIES):
            start = time.process_time()
            try:
                linked = trackpy.link(table, reach * size, memory=memory)
            except trackpy.SubnetOversizeException:
                continue
            linked = trackpy.filter_stubs(linked, SHORTEST_TRACK)
            seconds = detecting + time.process_time() - start
            project = SimpleNamespace(labels=Linked(frames, linked))
            scores = case.judge(project, range(len(video)))
            yield scores | {"ids": linked.particle.nunique(), "CPU s": seconds}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", default=["people", "flies", "zebrafish", "mishaps"])
    options = parser.parse_args()
    trackpy.quiet()
    with TemporaryDirectory() as scratch:
        for case in all_cases(options.data, Path(scratch)):
            if {case.set, case.name} & set(options.sets):
                best = max(trials(case), key=lambda scores: next(iter(scores.values())))
                print(f"{case.name:22} {describe(best)}", flush=True)


if __name__ == "__main__":
    main()
