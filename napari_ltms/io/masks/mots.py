"""MOTS: 16-bit PNG files of class x 1000 + instance, or lines of `frame id class h w rle`."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_ltms.io.files import read_lines
from napari_ltms.io.limits import MAX_ID, Unusable
from napari_ltms.io.masks.model import Description, Masks, StoredMasks, check_id, labels_in
from napari_ltms.io.masks.png import encode_png, read_images
from napari_ltms.io.masks.rle import Canvas, encode_regions

INSTANCES = 1000
IGNORED = 10_000
"""The value of regions that the benchmark does not score."""
BENCHMARK_CLASSES = ("car", "pedestrian")


def mots_values(masks: Masks) -> tuple[list[str], NDArray[np.uint16]]:
    """The names of the classes, and the MOTS value of each id."""
    masks.check_ids(INSTANCES - 1, "MOTS")
    names, classes = masks.class_numbers()
    if len(names) >= MAX_ID // INSTANCES:
        raise Unusable(f"MOTS holds {MAX_ID // INSTANCES - 1} classes, not {len(names)}.")
    values = np.zeros(INSTANCES, np.uint16)
    for label, number in classes.items():
        values[label] = number * INSTANCES + label
    return names, values


def write_png(masks: Masks, folder: Path) -> Iterator[None]:
    names, values = mots_values(masks)
    instances = folder / "instances"
    instances.mkdir(parents=True)
    lines = "".join(" ".join(name.split()) + "\n" for name in names)
    (instances / "labels.txt").write_text(lines, encoding="utf-8")
    for index, name in enumerate(masks.frame_names):
        (instances / f"{name}.png").write_bytes(encode_png(values.take(masks.frame(index))))
        yield


def write_text(masks: Masks, path: Path) -> Iterator[None]:
    _, values = mots_values(masks)
    if not masks.objects:
        raise Unusable("there are no objects to write.")
    with path.open("w", encoding="ascii", newline="\n") as stream:
        for index in range(len(masks.frame_names)):
            for region in encode_regions(masks.frame(index)):
                value = values[region.label]
                fields = index, value, value // INSTANCES, *region.rle["size"], region.rle["counts"]
                print(*fields, file=stream)
            yield


def ids_of(values: Collection[int]) -> dict[int, int]:
    """Each value's instance number, unless those would be 0 or be shared between classes."""
    instances = {value: value % INSTANCES for value in values if value != IGNORED}
    distinct = len(set(instances.values()) - {0}) == len(instances)
    return instances if distinct else {value: check_id(value) for value in instances}


def read_png(folder: Path) -> StoredMasks:
    stored = read_images(folder / "instances")
    listing = folder / "instances" / "labels.txt"
    names: Sequence[str] = BENCHMARK_CLASSES
    if listing.is_file():
        names = [line for _, line in read_lines(listing)]
    classes = dict(enumerate(names, 1))
    ids = ids_of({value for i in range(len(stored)) for value in labels_in(stored.read(i))})
    lookup = np.zeros(MAX_ID + 1, np.uint16)
    lookup[list(ids)] = list(ids.values())
    objects = {
        label: Description(category=classes.get(value // INSTANCES, ""))
        for value, label in ids.items()
    }
    return StoredMasks(folder, stored.keys, lambda index: lookup.take(stored.read(index)), objects)


def read_text(path: Path) -> StoredMasks:
    regions = defaultdict(list)
    for number, line in read_lines(path):
        try:
            *integers, counts = line.split()
            frame, value, _, height, width = map(int, integers)
        except ValueError:
            raise Unusable(f"line {number} is not 'frame id class height width rle'.") from None
        regions[frame].append((value, {"size": (height, width), "counts": counts}))
    frames = sorted(regions)
    ids = ids_of({value for found in regions.values() for value, _ in found})

    def decode(index: int) -> NDArray[Any]:
        found: Any = regions[frames[index]]
        canvas = Canvas(*found[0][1]["size"])
        for value, rle in found:
            canvas.paint(rle, ids.get(value, 0))
        return canvas.labels()

    return StoredMasks(path, frames, decode, omits_empty=True)
