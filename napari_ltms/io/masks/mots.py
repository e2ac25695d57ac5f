"""MOTS: 16-bit PNG files of class x 1000 + instance, or lines of `frame id class h w rle`."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_ltms.io.files import read_lines, visible_entries
from napari_ltms.io.limits import MAX_ID, Unusable
from napari_ltms.io.masks.identities import assign_ids
from napari_ltms.io.masks.model import DEFAULT_CLASS, Description, Masks, StoredMasks, labels_in
from napari_ltms.io.masks.placing import first_number
from napari_ltms.io.masks.png import encode_png, read_labels
from napari_ltms.io.masks.request import Request
from napari_ltms.io.masks.rle import Canvas, encode_regions, pack_counts

INSTANCES = 1000
IGNORED = 10_000
"""The value of regions that the benchmark does not score."""
BENCHMARK_CLASSES = ("car", "pedestrian")
BENCHMARK_NUMBERS = frozendict({name: number for number, name in enumerate(BENCHMARK_CLASSES, 1)})
NUMBERED_CLASS = re.compile("class ([3-9]|1[1-9]|[2-5][0-9]|6[0-4])")
"""As an import names a class of which it has only the number."""


def number_classes(masks: Masks, is_listed: bool) -> dict[str, int]:
    """1 means car and 2 pedestrian, unless a list of names goes with them and has neither."""
    names = sorted({about.category for about in masks.objects.values()})
    numbers = {name: n for name in names if (n := BENCHMARK_NUMBERS.get(name.casefold()))}
    reserved = {IGNORED // INSTANCES}
    if numbers or not is_listed:
        reserved.update(BENCHMARK_NUMBERS.values())
    if not is_listed:
        numbers |= {name: int(m[1]) for name in names if (m := NUMBERED_CLASS.fullmatch(name))}
        numbers[""] = 0
    taken = reserved | set(numbers.values())
    free = [number for number in range(1, MAX_ID // INSTANCES) if number not in taken]
    others = [name for name in names if name not in numbers]
    if len(others) > len(free):
        raise Unusable(f"MOTS cannot hold {len(names)} classes. Choose another format.")
    return numbers | dict(zip(others, free, strict=False))


def mots_values(masks: Masks, classes: Mapping[str, int]) -> NDArray[np.uint16]:
    masks.check_ids(INSTANCES - 1, "MOTS")
    values = np.zeros(INSTANCES, np.uint16)
    for label, about in masks.objects.items():
        values[label] = classes[about.category] * INSTANCES + label
    return values


def class_name(number: int) -> str:
    known = dict(enumerate(("", *BENCHMARK_CLASSES)))
    return known.get(number, f"class {number}")


def write_png(masks: Masks, folder: Path) -> Iterator[None]:
    classes = number_classes(masks, is_listed=True)
    values = mots_values(masks, classes)
    used = {number: name or DEFAULT_CLASS for name, number in classes.items()}
    names = [used.get(n, class_name(n)) for n in range(1, max(used, default=1) + 1)]
    instances = folder / "instances"
    instances.mkdir(parents=True)
    lines = "".join(" ".join(name.split()) + "\n" for name in names)
    (instances / "labels.txt").write_text(lines, encoding="utf-8")
    for index, name in enumerate(masks.frame_names):
        (instances / f"{name}.png").write_bytes(encode_png(values.take(masks.frame(index))))
        yield


def write_text(masks: Masks, path: Path, first: int = 0) -> Iterator[None]:
    values = mots_values(masks, number_classes(masks, is_listed=False))
    if not masks.objects:
        raise Unusable("there are no objects to write.")
    length, height, width = masks.labels.shape
    # Only frame 0, or one numbered as the video's length, shows how the frames are counted.
    telling = length - 1 if first else 0
    with path.open("w", encoding="ascii", newline="\n") as stream:
        for index in range(length):
            found = [(values[one.label], one.rle) for one in encode_regions(masks.frame(index))]
            if not found and index == telling:
                found = [(IGNORED, pack_counts([height * width], height, width))]
            for value, rle in found:
                fields = index + first, value, value // INSTANCES, height, width, rle["counts"]
                print(*fields, file=stream)
            yield


def ids_of(values: Collection[int]) -> dict[int, int]:
    """Each value's instance number, unless those would be 0 or be shared between classes."""
    instances = {value: value % INSTANCES for value in values if value != IGNORED}
    if len(set(instances.values()) - {0}) == len(instances):
        return instances
    ids = assign_ids(sorted(instances))
    return {value: ids[value] for value in instances}


def read_png(folder: Path, request: Request) -> StoredMasks:
    images = folder / "instances"
    listing = images / "labels.txt"
    if len(sequences := [entry for entry in visible_entries(images) if entry.is_dir()]) > 1:
        raise Unusable(f"holds {len(sequences)} sequences. Import one video's at a time.")
    stored = read_labels(next(iter(sequences), images), request)
    classes = {}
    if listing.is_file():
        classes = dict(enumerate((line for _, line in read_lines(listing)), 1))
    ids = ids_of({value for i in range(len(stored)) for value in labels_in(stored.read(i))})
    lookup = np.zeros(MAX_ID + 1, np.uint16)
    lookup[list(ids)] = list(ids.values())
    objects = {
        label: Description(category=classes.get(value // INSTANCES, class_name(value // INSTANCES)))
        for value, label in ids.items()
    }
    return StoredMasks(folder, stored.keys, lambda index: lookup.take(stored.read(index)), objects)


def read_text(path: Path, request: Request) -> StoredMasks:
    regions, classes = defaultdict(list), {}
    for number, line in read_lines(path):
        try:
            *integers, counts = line.split()
            frame, value, category, height, width = map(int, integers)
        except ValueError:
            is_boxes = re.fullmatch(r"([-0-9. ]+,){5,}[-0-9. ]+", line)
            found = " Boxes alone, as in MOT's files, cannot be imported." * bool(is_boxes)
            cause = f"line {number} is not 'frame id class height width rle'.{found}"
            raise Unusable(cause) from None
        regions[frame].append((value, {"size": (height, width), "counts": counts}))
        classes[value] = category
    ids = ids_of(classes)
    frames = sorted(frame for frame, found in regions.items() if any(v in ids for v, _ in found))
    if not frames:
        raise Unusable("holds no masks.")
    first = first_number(list(regions), request, "KITTI MOTS counts from 0, MOTSChallenge from 1")

    def decode(index: int) -> NDArray[Any]:
        found: Any = regions[frames[index]]
        canvas = Canvas(*found[0][1]["size"])
        for value, rle in found:
            if value in ids:
                canvas.paint(rle, ids[value])
        return canvas.labels()

    objects = {ids[value]: Description(category=class_name(classes[value])) for value in ids}
    return StoredMasks(path, frames, decode, objects, omits_empty=True, first=first)
