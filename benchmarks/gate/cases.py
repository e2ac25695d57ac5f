"""The videos of the gate, and the half that each belongs to. The split never changes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain
from pathlib import Path

from benchmarks.common import write_video
from benchmarks.gate import generated, judges
from napari_ltms.project.runs import Runs

HALVES = ("tuning", "checking")
CHECKED_SEVERAL = ("judo", "pigs")
GENERATED = {
    "cut-outs": (generated.cutouts, judges.objects, 3),
    "look-alikes": (generated.look_alikes, judges.individuals, 1),
    "passers-by": (generated.passers_by, judges.individuals, 1),
}
"""Each set's footage, its judge and its number of seeds in a half."""


@dataclass(frozen=True)
class Case:
    set: str
    name: str
    video: Callable[[], Path]
    judge: Callable[..., dict]
    half: str | None = None
    """None for a video of its own kind, whose first half is for tuning."""
    truth: Callable[[], list] | None = None

    def parts(self, length):
        """The frames that count towards each half."""
        frames = range(length)
        if self.half is not None:
            return {self.half: frames}
        return {"tuning": frames[: length // 2], "checking": frames[length // 2 :], "whole": frames}


def all_cases(data: Path, scratch: Path) -> Iterator[Case]:
    """Generated videos are written to `scratch` when they are asked for."""
    for index, video in enumerate(sorted(data.glob("davis-train/videos/*.mp4"))):
        yield _masked("davis-train", video, judges.foreground, HALVES[index % 2])
    for video in sorted(data.glob("several/videos/*.mp4")):
        yield _masked("several", video, judges.objects, HALVES[video.stem in CHECKED_SEVERAL])
    for video in sorted(data.glob("people/*.mp4")):
        yield _single("people", video, partial(judges.boxes, video.with_suffix(".txt")))
    flies, mouse = data / "animals/flies.mp4", data / "videos/mouse_video.mp4"
    nuclei = data / "microscopy/cancer_cell_migration_crop.tif"
    yield _single("flies", flies, partial(judges.points, flies.with_suffix(".csv")))
    yield _single("zebrafish", data / "animals/zebrafish.avi", judges.fish)
    yield _single("cars", data / "videos/car-detection.mp4", judges.cars)
    yield _single("nuclei", nuclei, partial(judges.nuclei, nuclei))
    yield _single("mouse", mouse, partial(judges.mouse, mouse))
    for video in sorted(data.parent.glob("cases/arena-mishaps/*.mp4")):
        yield _single("mishaps", video, partial(judges.points, video.with_suffix(".csv")))
    for name, (footage, judge, seeds) in GENERATED.items():
        for seed in range(2 * seeds):
            made = partial(footage, seed)
            yield generated_case(name, f"{name}-{seed}", made, judge, scratch, HALVES[seed % 2])


def generated_case(kind, name, footage, judge, scratch, half):
    @cache
    def video():
        path = scratch / f"{name}.mp4"
        if not path.exists():
            frames = (frame for frame, _ in footage())
            first = next(frames)
            write_video(path, chain([first], frames), first.shape[:2])
        return path

    truth = cache(lambda: _Packed(labels for _, labels in footage()))
    return Case(kind, name, video, partial(judge, truth), half, truth)


class _Packed:
    """Thousands of true frames, in little memory."""

    def __init__(self, frames):
        self._frames = [Runs.encode(labels) for labels in frames]

    def __getitem__(self, frame):
        return self._frames[frame].decode()


def _masked(kind, video, judge, half):
    truth = partial(judges.true_masks, video.parents[1] / "masks" / video.stem)
    return Case(kind, video.stem, lambda: video, partial(judge, truth), half, truth)


def _single(kind, video, judge):
    return Case(kind, video.stem, lambda: video, judge)
