"""Outlines and run-length codes, as annotation tools list them, turned into masks."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from natsort import natsorted
from numpy.typing import NDArray

from napari_ltms.io.limits import Unusable, check_size
from napari_ltms.io.masks.identities import NearestObjects, assign_ids
from napari_ltms.io.masks.model import Description, StoredMasks
from napari_ltms.io.masks.names import original_names, sample_name
from napari_ltms.io.masks.request import Request
from napari_ltms.io.masks.rle import Canvas, centre_of


@dataclass(frozen=True)
class Shape:
    segmentation: Any
    """As in COCO: a run-length code, or a list of polygons."""
    track: Hashable
    """None if the file does not say which object it is."""
    about: Description
    is_hole: bool = False


@dataclass(frozen=True)
class Drawing:
    """The shapes of one frame."""

    name: str
    size: tuple[int, int]
    shapes: list[Shape] = field(default_factory=list)


def of_one_video(drawings: Sequence[Drawing], request: Request) -> Sequence[Drawing]:
    """A set may hold other videos too, whose tracks and classes must not mix with this one's."""
    names = original_names([drawing.name for drawing in drawings])
    if request.options.names:
        is_own = list(map(bool, map(request.options.name_pattern().fullmatch, names)))
    else:
        frames = range(request.length or 0)
        own = {sample_name(request.title, frame, request.frame_names) for frame in frames}
        is_own = [name in own for name in names]
    return list(compress(drawings, is_own)) or drawings


def read_drawings(
    path: Path, drawings: Sequence[Drawing], request: Request, is_complete: bool
) -> StoredMasks:
    """`is_complete` says that a frame with no shapes was looked at, and found empty."""
    drawings = of_one_video(drawings, request)
    if not is_complete and not any(drawing.shapes for drawing in drawings):
        raise Unusable("holds no masks: nothing is outlined in any of its frames.")
    for size in {drawing.size for drawing in drawings}:
        check_size(*size)
    named = zip(original_names([drawing.name for drawing in drawings]), drawings, strict=True)
    drawings = [drawing for _, drawing in natsorted(named, key=lambda pair: pair[0])]
    tracks = find_tracks(drawings)
    ids = assign_ids(track for frame in tracks for track in frame if track is not None)
    objects = {
        ids[track]: shape.about
        for drawing, frame in zip(drawings, tracks, strict=True)
        for shape, track in zip(drawing.shapes, frame, strict=True)
        if track is not None
    }

    def decode(index: int) -> NDArray[Any]:
        canvas = Canvas(*drawings[index].size)
        for shape, track in zip(drawings[index].shapes, tracks[index], strict=True):
            canvas.paint(shape.segmentation, ids.get(track, 0))
        return canvas.labels()

    return StoredMasks(
        path,
        [drawing.name for drawing in drawings],
        decode,
        objects,
        lists_unlabelled=not is_complete,
        unidentified={label for track, label in ids.items() if track != label},
    )


def find_tracks(drawings: Sequence[Drawing]) -> list[list[Hashable]]:
    """For each shape, a value that it shares with the same object's other shapes."""
    # Some tools count each class's tracks from the start. One that changes class is one track.
    shared: set[Hashable] = set()
    first_class: dict[Hashable, str] = {}
    for drawing in drawings:
        classes: dict[Hashable, str] = {}
        for shape in drawing.shapes:
            first_class.setdefault(shape.track, shape.about.category)
            if classes.setdefault(shape.track, shape.about.category) != shape.about.category:
                shared.add(shape.track)
    nearest: dict[str, NearestObjects] = defaultdict(NearestObjects)
    tracks = []
    for drawing in drawings:
        frame: list[Hashable] = [shape.track for shape in drawing.shapes]
        untracked = defaultdict(list)
        for index, shape in enumerate(drawing.shapes):
            category = shape.about.category
            if shape.is_hole:
                frame[index] = None
            elif shape.track is None:
                untracked[category].append(index)
            elif shape.track in shared and category != first_class[shape.track]:
                frame[index] = "track", category, shape.track
        for category, indices in untracked.items():
            centres = np.array([centre_of(drawing.shapes[i].segmentation) for i in indices])
            for index, number in zip(indices, nearest[category].number(centres), strict=True):
                frame[index] = "untracked", category, number
        tracks.append(frame)
    return tracks
