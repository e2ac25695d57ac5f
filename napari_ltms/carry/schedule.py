"""The one schedule by which masks are carried through a range of frames.

The carrier is asked for every few frames. Between two of those, the flow fills in each object
that it takes from the one's mask to the other's. For the rest, the carrier is asked for the
middle frame, and so on.
"""

from collections.abc import Callable, Collection, Iterator
from itertools import pairwise

from napari_ltms.carry.contract import Carried, Carrier
from napari_ltms.carry.inbetween import carry_between
from napari_ltms.video.clip import Clip

CHUNK = 8
"""Frames that are read together."""

type Wanted = Callable[[int], Collection[int]]
type Steps = Iterator[tuple[int, Carried] | None]


def sweep(
    carrier: Carrier, clip: Clip, frames: range, known: Carried | None, wanted: Wanted
) -> Steps:
    """Each frame in turn with its wanted objects; None is a chance to report and to cancel.

    `frames` may run backward. `known` holds the masks of the frame before the first, if any.
    """
    if known is None:
        carrier.prepare(frames[:1])
        known = carrier.carry(frames[0], wanted(frames[0]))
        yield frames[0], known
        frames = frames[1:]
    for index in range(0, len(frames), CHUNK):
        chunk = frames[index : index + CHUNK]
        carrier.prepare(chunk)
        stops = range(chunk.start - chunk.step, chunk[-1], chunk.step * carrier.stride)
        for start, stop in pairwise([*stops, chunk[-1]]):
            last = carrier.carry(stop, wanted(stop))
            yield from _between(carrier, clip, start, known, stop, last, wanted)
            yield stop, last
            known = last


def _between(
    carrier: Carrier,
    clip: Clip,
    start: int,
    first: Carried,
    stop: int,
    last: Carried,
    wanted: Wanted,
) -> Steps:
    if abs(stop - start) < 2:
        return
    yield None
    frame, masks = (start + stop) // 2, {}
    objects = set(wanted(frame))
    if shared := objects & first.keys() & last.keys():
        early, late = (first, last) if start < stop else (last, first)
        ends = {label: (early[label], late[label]) for label in shared}
        flows = clip.flow(min(start, stop), max(start, stop))
        masks = carry_between(ends, flows, frame - min(start, stop), clip.shape[1:])
    masks |= carrier.carry(frame, objects - masks.keys())
    yield from _between(carrier, clip, start, first, frame, masks, wanted)
    yield frame, masks
    yield from _between(carrier, clip, frame, masks, stop, last, wanted)
