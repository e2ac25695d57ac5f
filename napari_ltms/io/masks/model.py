"""What the mask formats write and what they read."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_ltms.io.files import numbers_in, reading
from napari_ltms.io.limits import MAX_ID, Unusable

type Labels = NDArray[np.uint16]

DEFAULT_CLASS = "object"
"""For formats in which every object must have a class."""


@dataclass(frozen=True)
class Description:
    name: str = ""
    category: str = ""


@dataclass(frozen=True)
class Masks:
    """A label volume on its way out."""

    labels: Any
    """(T, H, W), read one frame at a time."""
    objects: Mapping[int, Description]
    """Every id that `labels` holds."""
    frame_names: Sequence[str]
    title: str = "video"
    image_suffix: str = ".jpg"
    times: NDArray[np.float64] | None = None
    pixel_size: float | None = None
    unit: str | None = None

    def frame(self, index: int) -> Labels:
        return np.asarray(self.labels[index], np.uint16)

    @property
    def interval(self) -> float | None:
        """Mean seconds between frames."""
        return None if self.times is None else float(self.times[-1] / (len(self.times) - 1))

    def class_numbers(self) -> tuple[list[str], dict[int, int]]:
        """The names of the classes, and each object's class counted from 1."""
        classes = {label: about.category or DEFAULT_CLASS for label, about in self.objects.items()}
        names = sorted(set(classes.values())) or [DEFAULT_CLASS]
        return names, {label: names.index(name) + 1 for label, name in classes.items()}

    def check_ids(self, largest: int, format_name: str) -> None:
        if (found := max(self.objects, default=0)) > largest:
            fits = len(self.objects) <= largest
            advice = "Renumber the objects (--renumber)" if fits else "Choose another format"
            raise Unusable(f"{format_name} holds ids up to {largest}, not {found}. {advice}.")


@dataclass(frozen=True)
class StoredMasks:
    """Masks in a file or a folder, for all of a video's frames or for some."""

    path: Path
    keys: Sequence[str] | Sequence[int]
    """For each mask, the name or else the number of its frame."""
    decode: Callable[[int], NDArray[Any]]
    objects: Mapping[int, Description] = field(default_factory=dict)
    whole: bool = False
    """Whether the format can only mean one mask for every frame."""
    omits_empty: bool = False
    """Whether the format has no way to list a frame with no object in it."""
    void: Callable[[int], NDArray[np.bool_]] | None = None
    """The pixels of a mask that its maker left undecided; they read as background."""

    def __len__(self) -> int:
        return len(self.keys)

    def read(self, index: int) -> Labels:
        return self.read_with_kind(index)[0]

    def read_with_kind(self, index: int) -> tuple[Labels, bool]:
        """The labels, and whether they are black and white, and so carry no ids."""
        with reading(self.path, "masks"):
            image = self.decode(index)
            return as_labels(image), image.dtype == np.bool_

    def frames_in(self, length: int, names: Sequence[str] | None = None) -> list[int]:
        """The frame of each mask, in a video of `length` frames that may have `names`."""
        with reading(self.path, "masks"):
            if self.whole and len(self) != length:
                raise Unusable(f"holds {len(self)} masks, but the video has {length} frames.")
            return place(self.keys, length, names)


def as_labels(image: NDArray[Any]) -> Labels:
    if image.ndim != 2:
        raise Unusable(f"holds images of shape {image.shape}, not labels.")
    if not np.can_cast(image.dtype, np.uint16):
        if image.dtype.kind == "f" and not np.array_equal(image, np.rint(image)):
            raise Unusable("holds fractions, not labels.")
        check_id(image.min())
        check_id(image.max())
    return image.astype(np.uint16, copy=False)


def check_id(label: Any) -> int:
    if not 0 <= label <= MAX_ID:
        raise Unusable(f"holds the id {label}; ids run from 0 to {MAX_ID}.")
    return int(label)


def labels_in(labels: NDArray[Any]) -> list[int]:
    """The ids in a frame. Looking only where the value changes is many times faster."""
    flat = labels.ravel()
    found = np.union1d(flat[:1], flat[1:][flat[1:] != flat[:-1]])
    return found[found != 0].tolist()


def numbered_names(length: int) -> list[str]:
    digits = max(5, len(str(length - 1)))
    return [f"{frame:0{digits}d}" for frame in range(length)]


def place(keys: Sequence[str | int], length: int, names: Sequence[str] | None) -> list[int]:
    """Match by name; else in order, given one mask a frame; else by the number in the name."""
    by_name: dict[str | int, int] = {name: frame for frame, name in enumerate(names or ())}
    if all(key in by_name for key in keys):
        return [by_name[key] for key in keys]
    if len(keys) == length and not any(key in by_name for key in keys):
        numbers = frame_numbers([str(key) for key in keys])
        # With gaps in their numbers, they are some frames of a longer video.
        unbroken = None in numbers or numbers[-1] == (numbers[0] or 0) + length - 1
        if unbroken or (names and isinstance(keys[0], str)):
            return list(range(length))
    frame_of: dict[int | None, int] = {frame: frame for frame in range(length)}
    if all(isinstance(key, int) for key in keys):
        numbers = [int(key) for key in keys]
    else:
        numbers = frame_numbers([str(key) for key in keys])
        own = frame_numbers(names or [])
        if own and None not in own and len(set(own)) == length:
            frame_of = {number: frame for frame, number in enumerate(own)}
    for key, number in zip(keys, numbers, strict=True):
        if number not in frame_of:
            span = f"{names[0]} to {names[-1]}" if names else f"0 to {length - 1}"
            raise Unusable(f"the mask '{key}' matches none of the video's frames, {span}.")
    if len(set(numbers)) < len(keys):
        raise Unusable("holds several masks for one frame.")
    return [frame_of[number] for number in numbers]


def frame_numbers(names: Sequence[str]) -> list[int | None]:
    """The number in each name that counts frames: the last one that differs between them."""
    found = [numbers_in(name) for name in names]
    shared = min(map(len, found), default=0)
    varying = (back for back in range(1, shared + 1) if len({one[-back] for one in found}) > 1)
    back = next(varying, 1)
    return [numbers[-back] if numbers else None for numbers in found]
