"""Stored masks, sorted into the frames of a video."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_ltms.io.files import reading
from napari_ltms.io.limits import Unusable
from napari_ltms.io.masks.identities import as_track, assign_ids
from napari_ltms.io.masks.model import Description, StoredMasks, check_one_each, labels_in
from napari_ltms.io.masks.names import words_in
from napari_ltms.io.masks.placing import Places
from napari_ltms.io.masks.request import Request


def placed(stored: StoredMasks, request: Request) -> StoredMasks:
    """One mask for each frame that has any. The keys are the frames, rising."""
    places = stored.places(request)
    in_frame = defaultdict(list)
    for index, place in places.items():
        in_frame[place.frame].append(index)
    frames = sorted(in_frame)
    groups = [in_frame[frame] for frame in frames]
    is_split = len(frames) < len(places) or all(place.track for place in places.values())
    with reading(stored.path, "masks"):
        if stored.may_split_objects and is_split:
            return replace(join_objects(stored, places, groups), keys=frames)
        check_one_each(stored.keys, places)
        if not stored.may_split_objects:
            check_one_video(stored.keys, places)
    void = stored.void
    return replace(
        stored,
        keys=frames,
        decode=lambda at: stored.decode(groups[at][0]),
        void=None if void is None else lambda at: void(groups[at][0]),
    )


def check_one_video(keys: Sequence[object], places: Places) -> None:
    videos = {words_in(place.before): keys[index] for index, place in places.items()}
    # A time of day before the frame's number differs too, but in every name.
    is_timed = (
        len(videos) == len(places) and len({re.sub("[0-9]", "", "".join(v)) for v in videos}) == 1
    )
    if len(videos) > 1 and not is_timed:
        first, second, *_ = videos.values()
        raise Unusable(
            f"holds images of several videos, such as '{first}' and '{second}'. "
            "Pick one with --names, such as 'clip_mp4-{frame}'."
        )


def tracks_of(places: Places) -> dict[int, Hashable]:
    """Each file's object: as its name states it, or else the words in which the names differ."""
    if all(place.track for place in places.values()):
        return {index: as_track(place.track) for index, place in places.items()}
    words = {index: words_in(f"{one.before} {one.after}") for index, one in places.items()}
    constant = {
        at for at, column in enumerate(zip(*words.values(), strict=False)) if len(set(column)) == 1
    }
    return {
        index: as_track(" ".join(word for at, word in enumerate(own) if at not in constant))
        for index, own in words.items()
    }


def join_objects(stored: StoredMasks, places: Places, groups: Sequence[list[int]]) -> StoredMasks:
    """A file for each object in each frame."""
    tracks = tracks_of(places)
    if None in tracks.values():
        # The same name in two formats, or a name and a longer version of it.
        check_one_each(stored.keys, places)
    ids = assign_ids(tracks.values())

    def decode(at: int) -> NDArray[Any]:
        joined = None
        for index in groups[at]:
            labels, is_white = stored.read_with_kind(index)
            if len(ids) == len(groups[at]) == 1 and not is_white:
                return labels
            if len(labels_in(labels)) > 1:
                raise Unusable(
                    f"holds several masks for frame {places[index].frame}, and "
                    f"'{stored.keys[index]}' is not one object. Pick one series with --names."
                )
            joined = np.zeros_like(labels) if joined is None else joined
            if joined.shape != labels.shape:
                raise Unusable(f"the masks of frame {places[index].frame} have mixed sizes.")
            joined[labels > 0] = ids[tracks[index]]
        return np.asarray(joined)

    objects = {
        label: Description(category=re.sub(r"[ _-]*[0-9]+$", "", str(track)))
        for track, label in ids.items()
    }
    unidentified = {label for track, label in ids.items() if track != label}
    return replace(stored, decode=decode, objects=objects, unidentified=unidentified, void=None)
