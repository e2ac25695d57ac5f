"""Cell Tracking Challenge: a 16-bit TIFF for each frame, and lines of `label begin end parent`."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
import tifffile

from napari_ltms.io.files import numbers_in, read_lines
from napari_ltms.io.limits import MAX_ID, Unusable
from napari_ltms.io.masks.model import Description, Masks, StoredMasks, check_id, labels_in
from napari_ltms.io.masks.png import read_labels
from napari_ltms.io.masks.request import Request

TRACK_FILES = ("res_track.txt", "man_track.txt")


@dataclass
class Track:
    label: int
    begin: int
    end: int
    parent: int


class Lineage:
    """The challenge's tracks: none has a gap, and a parent ends before its daughters begin."""

    def __init__(self, objects: Mapping[int, Description]) -> None:
        self.tracks: list[Track] = []
        self.labels = np.arange(MAX_ID + 1, dtype=np.uint16)
        """For each object, the label of its current track."""
        self._objects, self._last_label = objects, max(objects, default=0)
        self._latest: dict[int, Track] = {}

    def add_frame(self, frame: int, present: Sequence[int]) -> None:
        mothers = {
            label: self._latest.get(self._objects[label].parent)
            for label in present
            if label not in self._latest
        }
        divided = {track.label for track in mothers.values() if track}
        for label in present:
            if label in mothers:
                mother = mothers[label]
                self._begin(label, Track(label, frame, frame, mother.label if mother else 0))
            elif (track := self._latest[label]).end < frame - 1 or track.label in divided:
                self._begin(label, Track(self._new_label(), frame, frame, track.label))
            else:
                track.end = frame

    def _begin(self, label: int, track: Track) -> None:
        self.tracks.append(track)
        self._latest[label], self.labels[label] = track, track.label

    def _new_label(self) -> int:
        self._last_label += 1
        if self._last_label > MAX_ID:
            raise Unusable(f"the tracks need more than {MAX_ID} ids. Choose another format.")
        return self._last_label


def write(masks: Masks, folder: Path) -> Iterator[None]:
    """An object that returns, or outlasts a division, gets a new label as its own daughter."""
    folder.mkdir()
    length, lineage = len(masks.frame_names), Lineage(masks.objects)
    for frame in range(length):
        labels = masks.frame(frame)
        lineage.add_frame(frame, labels_in(labels))
        name = f"mask{frame:0{max(3, len(str(length - 1)))}d}.tif"
        image = lineage.labels.take(labels)
        tifffile.imwrite(folder / name, image, compression="zlib", compressionargs={"level": 1})
        yield
    lines = "".join("{} {} {} {}\n".format(*astuple(track)) for track in lineage.tracks)
    (folder / TRACK_FILES[0]).write_text(lines, encoding="ascii", newline="\n")


def track_file(folder: Path) -> Path | None:
    return next((folder / name for name in TRACK_FILES if (folder / name).is_file()), None)


def read(folder: Path, listing: Path, request: Request) -> StoredMasks:
    """An only child after a gap is its parent again, and takes its id. Others are daughters."""
    tracks = []
    for number, line in read_lines(listing):
        try:
            label, begin, end, parent = map(int, line.split())
        except ValueError:
            raise Unusable(f"line {number} of {listing.name} is not four numbers.") from None
        tracks.append(Track(check_id(label), begin, end, check_id(parent)))
    children = Counter(track.parent for track in tracks)
    lookup = np.arange(MAX_ID + 1, dtype=np.uint16)
    ends = {track.label: track.end for track in tracks}
    objects = {}
    for track in sorted(tracks, key=lambda track: track.begin):
        if track.label and track.parent and track.parent in ends and track.parent != track.label:
            if children[track.parent] == 1 and track.begin > ends[track.parent] + 1:
                lookup[track.label] = lookup[track.parent]
            elif lookup[track.parent] != track.label:
                objects[track.label] = Description(parent=int(lookup[track.parent]))
    stored = read_labels(folder, request)
    frames = [numbers_in(str(name))[-1] for name in stored.keys]
    return StoredMasks(folder, frames, lambda index: lookup.take(stored.read(index)), objects)
