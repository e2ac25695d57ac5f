"""Which frame of the video each mask belongs to."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from natsort import index_natsorted

from napari_ltms.io.limits import Unusable
from napari_ltms.io.masks.names import (
    OBJECT_WORDS,
    AmbiguousNames,
    frame_numbers,
    is_run,
    numbers_of,
    original_names,
    without_title,
    words_in,
)
from napari_ltms.io.masks.request import Request

BRUSH_NAME = re.compile(r"task-(?P<frame>[0-9]+)-annotation-[0-9]+-by-[^-]*-[^-]+-(?P<object>.+)")
"""Label Studio's: the task, the annotation, its author, the control, the label and its count."""


class Place(NamedTuple):
    frame: int
    before: str = ""
    """What the name says before it names the frame."""
    after: str = ""
    track: str | None = None
    """The object, where the name says that the file holds one."""


type Places = dict[int, Place]
"""By the index of the mask."""


def place(keys: Sequence[str] | Sequence[int], request: Request, first: int | None) -> Places:
    """Match by name; else in order, given one mask a frame; else by the number in the name.

    `first` is the number that the format gives to the first frame, if it says.
    """
    options = request.options
    if all(isinstance(key, int) for key in keys):
        frames = frames_numbered([int(key) for key in keys], keys, request, first or 0)
        return dict(enumerate(map(Place, frames)))
    given = [str(key) for key in keys]
    names = original_names(given)
    if options.names:
        return by_pattern(names, options.name_pattern(), request, first)
    if all(map(BRUSH_NAME.fullmatch, names)):
        return by_task(names, request)
    if not options.renumbers and (found := by_name(given, names, request.frame_names or ())):
        return found
    return by_number(names, request, first)


def by_name(given: Sequence[str], names: Sequence[str], frame_names: Sequence[str]) -> Places:
    """Masks that are named as frames, perhaps with more around it: img_07_cp_masks."""
    exact = {name: frame for frame, name in enumerate(frame_names)}
    for version in (given, names):
        if all(name in exact for name in version):
            return {index: Place(exact[name]) for index, name in enumerate(version)}
    known = {words: frame for name, frame in exact.items() if len(words := words_in(name)) > 1}
    if len(known) < len(frame_names):
        return {}
    lengths = {len(words) for words in known}
    places = {}
    for index, name in enumerate(names):
        words = words_in(name)
        spans = {(start, start + length) for length in lengths for start in range(len(words))}
        found = [(a, b) for a, b in spans if b <= len(words) and words[a:b] in known]
        if len(found) != 1:
            return {}
        ((start, stop),) = found
        before, after = " ".join(words[:start]), " ".join(words[stop:])
        places[index] = named_place(known[words[start:stop]], before, after)
    return places


def by_pattern(
    names: Sequence[str], pattern: re.Pattern[str], request: Request, first: int | None
) -> Places:
    found = {index: match for index, name in enumerate(names) if (match := pattern.fullmatch(name))}
    if not found:
        raise Unusable(f"no name fits '{request.options.names}'. The first is '{names[0]}'.")
    numbers = [int(match["frame"]) for match in found.values()]
    frames = frames_numbered(numbers, [names[index] for index in found], request, first)
    return {
        index: Place(frame, track=match.groupdict().get("object"))
        for (index, match), frame in zip(found.items(), frames, strict=True)
    }


def by_task(names: Sequence[str], request: Request) -> Places:
    tasks = {int(name.split("-")[1]) for name in names}
    if request.options.first_frame is None and not is_run(list(tasks), request.length):
        raise Unusable(
            "is Label Studio's brush export, whose names number its tasks and not the frames. "
            "If the frames were uploaded in order, give the first frame's task number with "
            "--first-frame."
        )
    return by_pattern(names, BRUSH_NAME, request, min(tasks))


def by_number(names: Sequence[str], request: Request, first: int | None) -> Places:
    short = without_title(names, request.title)
    is_whole = len(names) == request.length and not request.options.renumbers
    is_whole &= set(names).isdisjoint(request.frame_names or ())
    try:
        column = frame_numbers(short, request.length)
    except AmbiguousNames:
        if not is_whole:
            raise
        column = None
    if column is None:
        if is_whole:
            return in_order(names)
        bare = next((name for name in names if not numbers_of(name)), names[0])
        raise Unusable(f"the name '{bare}' has no frame number. Add one, as in 00012.")
    numbers = [number.value for number in column]
    rests = [
        (name[: number.span[0]], name[number.span[1] :])
        for name, number in zip(short, column, strict=True)
    ]
    if is_whole and is_run(numbers, request.length):
        first = min(numbers)
    elif is_whole and (request.frame_names or len(set(rests)) > 1):
        is_own = set(numbers) <= set(own_numbers(request) or ())
        if max(numbers) > len(names) and not is_own:
            # Named by the time of day, or numbered unlike the frames.
            return in_order(names)
    frames = frames_numbered(numbers, names, request, first)
    return {
        index: named_place(frame, *rest)
        for index, (frame, rest) in enumerate(zip(frames, rests, strict=True))
    }


def in_order(names: Sequence[str]) -> Places:
    return {index: Place(frame) for frame, index in enumerate(index_natsorted(names))}


def named_place(frame: int, before: str, after: str) -> Place:
    numbers = numbers_of(before) + numbers_of(after)
    track = next((one.digits for one in numbers if one.word in OBJECT_WORDS), None)
    return Place(frame, before, after, track)


def own_numbers(request: Request) -> list[int] | None:
    """The numbers in the names of the video's frames, if they tell the frames apart."""
    with suppress(AmbiguousNames):
        column = frame_numbers(request.frame_names or (), request.length) or ()
        if len({number.value for number in column}) == request.length:
            return [number.value for number in column]
    return None


def frames_numbered(
    numbers: Sequence[int], keys: Sequence[object], request: Request, first: int | None
) -> list[int]:
    options, length, names = request.options, request.length or 0, request.frame_names
    if options.first_frame is not None:
        first = options.first_frame
    elif not options.renumbers and is_run(list(set(numbers)), length):
        first = min(numbers)
    if first is None and not options.renumbers and (own := own_numbers(request)):
        frame_of = {number: frame for frame, number in enumerate(own)}
        frames = [frame_of.get(number, -1) for number in numbers]
    else:
        frames = [(number - (first or 0)) * options.frame_step for number in numbers]
    for key, frame in zip(keys, frames, strict=True):
        if not 0 <= frame < length:
            span = f"{names[0]} to {names[-1]}" if names else f"0 to {length - 1}"
            raise Unusable(
                f"the mask '{key}' matches none of the video's frames, {span}. If the masks are "
                "counted from another number, give it with --first-frame."
            )
    return frames


def first_number(numbers: Sequence[int], request: Request, doubt: str) -> int:
    """For formats that some count from 0 and some from 1: what the numbers or the video show."""
    if request.options.first_frame is not None:
        return request.options.first_frame
    if request.length is None or min(numbers) <= 0:
        return 0
    if max(numbers) >= request.length:
        return 1
    if (own := own_numbers(request)) and own[0] in (0, 1):
        return own[0]
    raise Unusable(
        f"has no mask on the first or last frame to show how its frames are counted: {doubt}. "
        "Import it with --first-frame 0 or --first-frame 1."
    )
