"""Cell Tracking Challenge: a 16-bit TIFF for each frame, and lines of `label begin end parent`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
import tifffile

from napari_ltms.io.files import numbers_in, read_lines
from napari_ltms.io.limits import MAX_ID, Unusable
from napari_ltms.io.masks.model import Masks, StoredMasks, check_id, labels_in
from napari_ltms.io.masks.png import read_images

TRACK_FILES = ("res_track.txt", "man_track.txt")


@dataclass
class Track:
    label: int
    begin: int
    end: int
    parent: int


def write(masks: Masks, folder: Path) -> Iterator[None]:
    """A track has no gaps: an object that returns gets a new label, its old one as the parent."""
    folder.mkdir()
    length = len(masks.frame_names)
    tracks: list[Track] = []
    latest: dict[int, Track] = {}
    lookup = np.arange(MAX_ID + 1, dtype=np.uint16)
    last_label = max(masks.objects, default=0)
    for frame in range(length):
        labels = masks.frame(frame)
        for label in labels_in(labels):
            if label not in latest:
                tracks.append(latest.setdefault(label, Track(label, frame, frame, 0)))
            elif latest[label].end < frame - 1:
                if (last_label := last_label + 1) > MAX_ID:
                    raise Unusable(
                        f"the tracks need more than {MAX_ID} ids. Choose another format."
                    )
                latest[label] = Track(last_label, frame, frame, latest[label].label)
                tracks.append(latest[label])
                lookup[label] = last_label
            latest[label].end = frame
        name = f"mask{frame:0{max(3, len(str(length - 1)))}d}.tif"
        image = lookup.take(labels)
        tifffile.imwrite(folder / name, image, compression="zlib", compressionargs={"level": 1})
        yield
    lines = "".join("{} {} {} {}\n".format(*astuple(track)) for track in tracks)
    (folder / TRACK_FILES[0]).write_text(lines, encoding="ascii", newline="\n")


def track_file(folder: Path) -> Path | None:
    return next((folder / name for name in TRACK_FILES if (folder / name).is_file()), None)


def read(folder: Path, listing: Path) -> StoredMasks:
    """An only child continues its parent, so it takes the parent's id. A division does not."""
    tracks = []
    for number, line in read_lines(listing):
        try:
            label, begin, end, parent = map(int, line.split())
        except ValueError:
            raise Unusable(f"line {number} of {listing.name} is not four numbers.") from None
        tracks.append(Track(check_id(label), begin, end, check_id(parent)))
    children = Counter(track.parent for track in tracks)
    lookup = np.arange(MAX_ID + 1, dtype=np.uint16)
    for track in sorted(tracks, key=lambda track: track.begin):
        if track.label and track.parent and children[track.parent] == 1:
            lookup[track.label] = lookup[track.parent]
    stored = read_images(folder)
    frames = [numbers_in(str(name))[-1] for name in stored.keys]
    return StoredMasks(folder, frames, lambda index: lookup.take(stored.read(index)))
