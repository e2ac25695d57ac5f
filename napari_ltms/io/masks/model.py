"""What the mask formats write and what they read."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_ltms.io.files import reading
from napari_ltms.io.limits import MAX_ID, Unusable
from napari_ltms.io.masks.placing import Places, place
from napari_ltms.io.masks.request import ImportOptions, Request

type Labels = NDArray[np.uint16]

DEFAULT_CLASS = "object"
"""For formats in which every object must have a class."""


@dataclass(frozen=True)
class Description:
    name: str = ""
    category: str = ""
    parent: int = 0
    """The object that it came from, such as a cell that divided; 0 for none."""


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

    def class_of(self, label: int) -> str:
        return self.objects[label].category or DEFAULT_CLASS

    def class_numbers(self) -> tuple[list[str], dict[int, int]]:
        """The names of the classes, and each object's class counted from 1."""
        classes = {label: self.class_of(label) for label in self.objects}
        names = sorted(set(classes.values())) or [DEFAULT_CLASS]
        numbers = {name: number for number, name in enumerate(names, 1)}
        return names, {label: numbers[name] for label, name in classes.items()}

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
    lists_unlabelled: bool = False
    """Whether the tool also lists the frames that nobody drew on, as empty masks."""
    unidentified: Collection[int] = frozenset()
    """The ids that were made up here, for objects to which the file gives none."""
    first: int | None = None
    """The number that the format gives to the first frame, if it says."""
    may_split_objects: bool = False
    """Whether several masks of one frame are its objects, one in each."""

    def __len__(self) -> int:
        return len(self.keys)

    def skips_empty(self, options: ImportOptions) -> bool:
        """Whether an empty mask says only that nobody labelled its frame."""
        choice = options.empty_frames
        return self.lists_unlabelled if choice == "auto" else choice == "skip"

    def read(self, index: int) -> Labels:
        return self.read_with_kind(index)[0]

    def read_with_kind(self, index: int) -> tuple[Labels, bool]:
        """The labels, and whether they are black and white, and so carry no ids."""
        with reading(self.path, "masks"):
            image = self.decode(index)
            return as_labels(image), image.dtype == np.bool_

    def places(self, request: Request) -> Places:
        with reading(self.path, "masks"):
            if self.whole and len(self) != request.length and not request.options.renumbers:
                raise Unusable(
                    f"holds {len(self)} masks, but the video has {request.length} frames. If they "
                    "are for some of the frames, say which with --first-frame and --frame-step."
                )
            return place(self.keys, request, self.first)


def check_one_each(keys: Sequence[str] | Sequence[int], places: Places) -> None:
    seen: dict[int, int] = {}
    for index, (frame, *_) in places.items():
        if seen.setdefault(frame, index) != index:
            raise Unusable(
                f"holds several masks for frame {frame}: '{keys[seen[frame]]}' and "
                f"'{keys[index]}'. Leave out augmented copies, or pick one video with --names."
            )


def as_labels(image: NDArray[Any]) -> Labels:
    if image.ndim != 2:
        raise Unusable(f"holds images of shape {image.shape}, not labels.")
    if not np.can_cast(image.dtype, np.uint16):
        if image.dtype.kind == "f" and not np.array_equal(image, np.rint(image)):
            raise Unusable("holds fractions, not labels.")
        check_id(image.min())
        check_id(image.max())
    return image.astype(np.uint16, copy=False)


def as_text(value: Any) -> str:
    """A name from a file. Stray spaces would make two classes of one."""
    return "" if value is None else str(value).strip()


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
