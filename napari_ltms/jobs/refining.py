"""The refiner: SAM 2 carries rough masks from automatic anchors.

On some frames each object's rough mask prompts SAM. Single answers are unsteady: now the rider, now
the horse too. So no answer is used as it is. The most convincing ones become anchors, and all
frames are segmented by recalling those, which makes the masks agree over time.
"""

from collections.abc import Callable, Mapping

import numpy as np

from napari_ltms.arrays import Labels
from napari_ltms.carry.contract import Carried, flatten
from napari_ltms.carry.sam import LEAST_AGREEMENT, SamCarrier
from napari_ltms.carry.schedule import CHUNK, sweep
from napari_ltms.models.sam import Sam
from napari_ltms.progress import Job, Progress
from napari_ltms.project.draft import Draft
from napari_ltms.project.merge import Scope, merge
from napari_ltms.project.project import Project
from napari_ltms.video.boxes import Box, boxes_of, union
from napari_ltms.video.clip import Clip
from napari_ltms.video.windows import LONGEST_CORE, windows

GAP = 12
"""Frames. An object is looked for this far from where it has a rough mask."""


def refine_masks(
    project: Project,
    draft: Draft,
    clip: Clip,
    sam: Sam,
    scope: Scope,
    rough: Callable[[int], Labels],
    start: int,
    checkpoint: Callable[[int], None],
) -> Job[None]:
    """Merge SAM 2's masks of the rough objects into the scope's frames, from `start` on.

    `rough` gives a frame's labels (H, W), whose ids are kept; it need not be right for frames
    that are done. `checkpoint` is given the first frame that is not done, and must save the
    draft. The project is read only for what a person has confirmed.
    """
    done, boxes, spans = start, dict[int, dict[int, Box]](), dict[int, list[int]]()

    def within(frame: int) -> Labels:
        return rough(frame) if scope.region is None else rough(frame) * scope.region

    def places(frame: int) -> Mapping[int, Box]:
        # Neighbours cover for a frame in which only a part was found.
        around = [boxes[t] for t in (frame - 1, frame, frame + 2) if t in boxes]
        return {i: union(found[i] for found in around if i in found) for i in boxes[frame]}

    def wanted(frame: int) -> list[int]:
        return [i for i, span in spans.items() if span[0] - GAP <= frame <= span[-1] + GAP]

    def progress(changed: range = range(0)) -> Progress:
        return Progress("Sharpening", done - scope.frames.start, len(scope.frames), changed)

    carrier = SamCarrier(clip, sam, places)
    for window in windows(clip, range(start, scope.frames.stop), LONGEST_CORE):
        boxes, spans = {frame: boxes_of(within(frame)) for frame in window.core}, {}
        for frame, found in boxes.items():
            for label in found:
                spans.setdefault(label, []).append(frame)
        carrier.keep(() if window.opens_shot else spans)
        for frame, exact in _anchor_frames(project, boxes, spans).items():
            carrier.anchor(frame, within(frame), exact, boxes[frame].keys() - exact)
            yield progress()
        for step in sweep(carrier, clip, window.core, None, wanted):
            if step is not None:
                frame, masks = step
                merge(draft, frame, _reconciled(masks, within(frame), boxes[frame]), scope)
                checkpoint(done := frame + 1)
            yield progress(range(done - (step is not None), done))


def _anchor_frames(
    project: Project, boxes: dict[int, dict[int, Box]], spans: dict[int, list[int]]
) -> dict[int, set[int]]:
    """Frames that show every object at least once, each with its confirmed objects."""
    frames, keyframes = list(boxes), project.keyframes()
    chosen = {frame: set[int]() for frame in frames[SamCarrier.stride :: CHUNK]}
    for frame in [frame for frame in frames if frame in keyframes][:CHUNK]:
        marks = project.guidance(frame)
        chosen[frame] = {i for i in boxes[frame] if marks.confirmed or i in marks.confirmed_objects}
    for span in spans.values():
        if chosen.keys().isdisjoint(span):
            chosen[span[len(span) // 2]] = set()
    return {frame: chosen[frame] for frame in sorted(chosen) if boxes[frame]}


def _reconciled(carried: Carried, rough: Labels, boxes: dict[int, Box]) -> Labels:
    """SAM's masks, but the rough one for each object that SAM lost or mistook."""
    kept = {}
    for label, mask in carried.items():
        under = rough[mask.box][mask.chance > 0.5]
        if label in boxes:
            share = np.count_nonzero(under == label) / np.count_nonzero(
                rough[boxes[label]] == label
            )
            is_mistaken = share < LEAST_AGREEMENT
        else:
            # With no rough mask of its own, an answer that lies on another object means that one.
            is_mistaken = np.count_nonzero(under) > LEAST_AGREEMENT * len(under)
        if not is_mistaken:
            kept[label] = mask
    labels, _ = flatten(kept, rough.shape, incumbent=rough)
    return np.where(np.isin(rough, list(boxes.keys() - kept)), rough, labels)
