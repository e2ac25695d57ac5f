"""Scoring, writing and reading the dev set's masks, against the usual libraries.

python -m benchmarks.masks DATA
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from pycocotools import mask as coco_mask
from vos_benchmark.evaluator import Evaluator

from benchmarks.common import seconds
from napari_ltms.io.masks.colours import voc_palette
from napari_ltms.io.masks.model import Description, Masks, numbered_names
from napari_ltms.io.masks.registry import MASK_FORMATS, open_masks
from napari_ltms.measure.scores import score_foreground

OBJECTS = 4
FRAMES = 60


def load_labels(data):
    """Several sequences' objects, laid over each other."""
    labels = np.zeros((FRAMES, 480, 854), np.uint16)
    for label, name in enumerate(("bear", "hike", "lucia", "tennis")[:OBJECTS], 1):
        stored = open_masks(data / "davis-train" / "masks" / name)
        for index, frame in enumerate(labels):
            frame[stored.read(index) > 0] = label
    return labels


def milliseconds(work):
    return 1000 * seconds(work) / FRAMES


def score_with_vos_benchmark(pairs):
    evaluator = Evaluator()
    for predicted, truth in pairs:
        evaluator.feed_frame(predicted, truth)


def write_with_pillow(labels, folder):
    folder.mkdir()
    for index, frame in enumerate(labels):
        image = Image.fromarray(frame.astype(np.uint8))
        image.putpalette(voc_palette().tobytes())
        image.save(folder / f"{index}.png")


def encode_with_pycocotools(labels):
    for frame in labels:
        for label in np.unique(frame)[1:]:
            rle = coco_mask.encode(np.asfortranarray(frame == label))
            coco_mask.area(rle), coco_mask.toBbox(rle)


def main(data, folder):
    labels = load_labels(data)
    objects = dict.fromkeys(range(1, OBJECTS + 1), Description())
    masks = Masks(labels, objects, numbered_names(FRAMES))
    print(f"{'ms a frame':12} {'write':>6} {'read':>6}")
    written = {}
    for name, entry in MASK_FORMATS.items():
        path = folder / f"{name}{entry.suffix}"
        written[name] = milliseconds(lambda: list(entry.write(masks, path)))  # noqa: B023
        read = milliseconds(lambda: list(map(open_masks(path).read, range(FRAMES))))  # noqa: B023
        print(f"{name:12} {written[name]:6.2f} {read:6.2f}")
    pairs = [
        ((frame > 0).view(np.uint8), (np.roll(frame, 9) > 0).view(np.uint8)) for frame in labels
    ]
    scoring = milliseconds(lambda: score_foreground(pairs))
    for task, ours, peer, work in (
        ("J and F", scoring, "vos-benchmark", lambda: score_with_vos_benchmark(pairs)),
        ("davis", written["davis"], "Pillow", lambda: write_with_pillow(labels, folder / "peer")),
        ("coco", written["coco"], "pycocotools", lambda: encode_with_pycocotools(labels)),
    ):
        print(
            f"{task}: {ours:.2f} ms a frame, {milliseconds(work) / ours:.1f} times {peer}'s speed"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
