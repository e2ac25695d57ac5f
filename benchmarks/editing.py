"""What editing costs in a long 1080p project, beside dense frames that zlib compresses.

python -m benchmarks.editing
"""

import tempfile
import time
import zlib
from pathlib import Path
from statistics import median

import cv2
import numpy as np

import napari_ltms as ltms
from napari_ltms.io.flow import FlowSource
from napari_ltms.measure.analysis import CAMERA, Analysis
from napari_ltms.measure.doubt import most_worth_fixing
from napari_ltms.progress import finish
from napari_ltms.project.frame import Frame
from napari_ltms.project.project import Project
from napari_ltms.project.runs import Runs
from napari_ltms.video.clip import Clip

LENGTH, SIZE = 10_000, (1080, 1920)


def masks(frame):
    image = np.zeros(SIZE, np.uint16)
    for label in (1, 2, 3):
        cv2.circle(image, (450 * label + frame, 250 * label), 60 * label, label, -1)
    return image


def milliseconds(call, repeats=1):
    times = []
    for index in range(repeats):
        start = time.perf_counter()
        call(index)
        times.append(1000 * (time.perf_counter() - start))
    return median(times)


def report(what, ours, peer=None):
    print(f"{what:52}{ours:9.1f} ms" + (f"   {peer / ours:5.1f} times dense zlib" if peer else ""))


def measure_storage(path):
    images = [masks(frame) for frame in range(50)]
    packed = zlib.compress(images[0], 1)
    pack = milliseconds(lambda i: zlib.compress(images[i], 1), 10)
    unpack = milliseconds(lambda _: zlib.decompress(packed), 10)
    with Project.create(path, (LENGTH, *SIZE)) as project:
        with project.draft("Segment") as draft:
            took = milliseconds(lambda _: [draft.write(f, images[f % 50]) for f in range(256)])
            report("Storing a frame", took / 256, pack)
            frames = [Frame(Runs.encode(image)) for image in images]
            for frame in range(256, LENGTH):
                draft.edit(frame, lambda _, frame=frame: frames[frame % 50])
            report(f"Committing {LENGTH} frames", milliseconds(lambda _: draft.commit()))
        report("Reading a frame", milliseconds(lambda i: project.labels[i * 97], 100), unpack)
        brush = np.ones((60, 60), bool)
        stroke = milliseconds(lambda i: project.paint(i * 89, brush, 4, (500, 900)), 100)
        report("A stroke", stroke, pack + unpack)
        report("Undoing it", milliseconds(lambda _: project.undo(), 100))
        merge = milliseconds(lambda _: ltms.merge(project, [2], 1))
        report(f"Merging through {LENGTH} frames", merge)
        report("Undoing that", milliseconds(lambda _: project.undo()))
    report(f"Opening {LENGTH} frames", milliseconds(lambda _: Project.open(path).close(), 3))
    print(f"The file, history included: {path.stat().st_size / LENGTH / 1000:.1f} kB a frame")


def measure_curves(path):
    field = np.random.default_rng(0).normal(size=(252, 448, 2)).astype(np.float32)
    clip = Clip(None, FlowSource(LENGTH, field.shape[:2], lambda _: field))
    with Project.open(path) as project:
        analysis = Analysis(project, clip)
        fitting = milliseconds(lambda _: finish(analysis.update()))
        report("Fitting a frame's four motions", fitting / LENGTH)

        def stroke(frame):
            project.paint(frame, np.ones((60, 60), bool), 1, (500, 900))
            finish(analysis.update())
            for label in (CAMERA, 1, 2, 3):
                analysis.motion().plain_terms(label)

        report(f"From a stroke to four curves of {LENGTH} frames", milliseconds(stroke, 9))
        report("Suggesting a frame", milliseconds(lambda _: most_worth_fixing(analysis), 3))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        measure_storage(Path(folder, "long.ltms"))
        measure_curves(Path(folder, "long.ltms"))
