"""Projects as one training set: which frames go in, and which are kept for validation."""

import os
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from warnings import warn

from napari_ltms.errors import FileError, InputWarning, LtmsError
from napari_ltms.io.masks.model import DEFAULT_CLASS
from napari_ltms.io.masks.names import sample_name
from napari_ltms.io.masks.training import TRAIN, VAL, AddSample, Sample, coco_set, yolo_set
from napari_ltms.io.video import Video
from napari_ltms.jobs.exchange.formats import ExportOptions
from napari_ltms.jobs.exchange.sources import Losses, Member, as_one_of, project_masks, watched
from napari_ltms.progress import Job, Progress
from napari_ltms.project.frame import Strength
from napari_ltms.project.opening import project_clip
from napari_ltms.project.project import Project
from napari_ltms.project.provenance import last_run
from napari_ltms.settings import frame_range
from napari_ltms.video.clip import Clip

YOLO_VAL = 0.2
"""Ultralytics cannot train without a validation set, so it gets one unasked."""


def searched_frames(project: Project) -> range:
    run = last_run(project, "Segment")
    return (
        frame_range(tuple(run["frames"]), project.shape[0]) if run and run["complete"] else range(0)
    )


def chosen_frames(project: Project, options: ExportOptions) -> list[int]:
    """The first labelled frame in each run of `options.every` frames.

    A frame that nobody and nothing has looked at would teach a model that its objects are
    background.
    """
    searched, chosen = searched_frames(project), dict[int, int]()
    for frame, summary in enumerate(project.summaries):
        is_labelled = len(summary.areas) > 0 or frame in searched
        if summary.strength == Strength.CONFIRMED or (is_labelled and not options.confirmed):
            chosen.setdefault(frame // options.every, frame)
    return list(chosen.values())


def nothing_chosen(options: ExportOptions) -> LtmsError:
    return LtmsError(
        f"There are no {'confirmed frames' if options.confirmed else 'masks'} to export."
    )


def with_video(project: Project, clip: Clip | None) -> tuple[Clip, Video]:
    clip = clip or project_clip(project)
    if clip.video is None:
        raise FileError(project.file, "has only flow, and this export needs a video.")
    return clip, clip.video


def held_out(count: int, val: float) -> int:
    """Neither side is left empty, where there is enough for both."""
    return min(max(round(val * count), 1), count - 1) if val else 0


def split(frames: Mapping[str, Sequence[int]], val: float) -> dict[str, dict[int, str]]:
    """Neighbouring frames are near copies, so whole videos are held out, or a lone one's end."""
    if len(frames) == 1:
        ((name, own),) = frames.items()
        trained = len(own) - held_out(len(own), val)
        return {name: dict.fromkeys(own[:trained], TRAIN) | dict.fromkeys(own[trained:], VAL)}
    # Not by the alphabet, which tends to follow the experiment's groups.
    shuffled = sorted(frames, key=lambda name: (zlib.crc32(os.fsencode(name)), name))
    kept = set(shuffled[: held_out(len(frames), val)])
    return {
        name: dict.fromkeys(own, VAL if name in kept else TRAIN) for name, own in frames.items()
    }


def write_training_set(
    members: Mapping[str, Member], format: str, folder: Path, options: ExportOptions, losses: Losses
) -> Job[None]:
    frames, found = {}, set()
    for number, (name, member) in enumerate(members.items()):
        yield Progress("Choosing frames", number, len(members))
        with member.opened(losses) as project:
            # Classes of frames that are left out count too, so that numbers do not depend on them.
            found |= {one.category or DEFAULT_CLASS for one in project.objects.values()}
            if chosen := chosen_frames(project, options):
                frames[name] = chosen
    if not frames:
        raise nothing_chosen(options)
    if left_out := [name for name in members if name not in frames]:
        warn(f"Left out, with no frames to give: {', '.join(left_out)}.", InputWarning, 1)
    classes = sorted(found) or [DEFAULT_CLASS]
    val = YOLO_VAL * (format == "yolo") if options.val is None else options.val
    if format == "yolo":
        writer = yolo_set(folder, classes)
    else:
        writer = coco_set(folder, classes, options.polygons, is_split=val > 0)
    with writer as add:
        for number, (name, subsets) in enumerate(split(frames, val).items(), 1):
            with members[name].opened(losses) as project:
                steps = add_samples(add, project, members[name].clip, name, subsets, options)
                job = watched(project, steps, len(subsets), project.file)
                yield from as_one_of(job, name, number, len(frames))


def add_samples(
    add: AddSample,
    project: Project,
    clip: Clip | None,
    name: str,
    subsets: Mapping[int, str],
    options: ExportOptions,
) -> Iterator[None]:
    clip, video = with_video(project, clip)
    masks = replace(project_masks(project, options.renumber), title=name)
    own_names = masks.frame_names if project.inputs.frame_names else None
    for frame, subset in subsets.items():
        (image,) = video.frames_8bit(frame, frame + 1)
        add(Sample(sample_name(name, frame, own_names), subset, image, masks, frame))
        yield
    clip.require_unchanged()
