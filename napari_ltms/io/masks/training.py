"""Training sets: images with their objects' outlines, laid out as YOLO's or COCO's tools expect."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
lazy import yaml

from napari_ltms.io.masks.coco import CocoWriter, coco_writer
from napari_ltms.io.masks.model import Masks
from napari_ltms.io.masks.outlines import whole_outline
from napari_ltms.io.masks.rle import encode_regions

TRAIN, VAL = "train", "val"
JPEG_QUALITY = 95


@dataclass(frozen=True)
class Sample:
    name: str
    """Unique in the set."""
    subset: str
    image: NDArray[np.uint8]
    masks: Masks
    frame: int


type AddSample = Callable[[Sample], None]


def save_image(sample: Sample, folder: Path) -> str:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / (name := f"{sample.name}.jpg")).open("xb") as stream:
        Image.fromarray(sample.image).save(stream, "JPEG", quality=JPEG_QUALITY, subsampling=0)
    return name


@contextmanager
def yolo_set(folder: Path, classes: Sequence[str]) -> Iterator[AddSample]:
    def add(sample: Sample) -> None:
        save_image(sample, folder / "images" / sample.subset)
        (texts := folder / "labels" / sample.subset).mkdir(parents=True, exist_ok=True)
        labels = sample.masks.frame(sample.frame)
        with (texts / f"{sample.name}.txt").open("w", encoding="ascii") as stream:
            for region in encode_regions(labels):
                corners = (whole_outline(labels, region) / labels.shape[::-1]).ravel().tolist()
                number = classes.index(sample.masks.class_of(region.label))
                stream.write(f"{number} {' '.join(f'{value:.6f}' for value in corners)}\n")

    yield add
    # Ultralytics insists on `val`. With no `path`, it looks beside this file, wherever that goes.
    val = VAL if (folder / "images" / VAL).is_dir() else TRAIN
    about = {TRAIN: f"images/{TRAIN}", VAL: f"images/{val}", "names": dict(enumerate(classes))}
    text = yaml.safe_dump(about, allow_unicode=True, sort_keys=False)
    (folder / "data.yaml").write_text(text, encoding="utf-8")


@contextmanager
def coco_set(
    folder: Path, classes: Sequence[str], polygons: bool, is_split: bool
) -> Iterator[AddSample]:
    writers: dict[str, CocoWriter] = {}
    (folder / "annotations").mkdir(parents=True)

    def add(sample: Sample) -> None:
        subset = sample.subset if is_split else "default"
        if subset not in writers:
            file = folder / "annotations" / f"instances_{subset}.json"
            writers[subset] = files.enter_context(coco_writer(file, classes, polygons))
        name = save_image(sample, folder / "images" / (subset if is_split else ""))
        writers[subset].add(sample.masks, sample.frame, name)

    with ExitStack() as files:
        yield add
