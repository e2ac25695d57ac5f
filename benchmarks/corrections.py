"""How far true masks on a few frames take the automatic result, and how fast.

python -m benchmarks.corrections DATA three|first|one|curve|tracker [--quality best]

three: masks at 1/6, 1/2 and 5/6 of the length. first: on the first frame.
one: each of those three alone, to see whether a keyframe can do harm.
curve: 0 to 8 frames, suggested against evenly spaced. tracker: `three` beside SAM 2's tracker.
"""

import shutil
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from matplotlib.figure import Figure

from benchmarks.dev_set import (
    arguments,
    run_tracker,
    score,
    scratch_project,
    sequences,
    time_tracker,
)
from napari_ltms.jobs.propagate import propagate
from napari_ltms.jobs.segment import segment
from napari_ltms.measure.analysis import analysis_of
from napari_ltms.measure.doubt import most_worth_fixing
from napari_ltms.measure.scores import region_similarity
from napari_ltms.progress import finish
from napari_ltms.project.opening import open_clip
from napari_ltms.project.project import Project
from napari_ltms.settings import PropagateSettings, SegmentSettings

MOST_FRAMES = 8


def evenly(count, length):
    return [(2 * index + 1) * length // (2 * count) for index in range(count)]


@contextmanager
def automatic_result(video, clip, options):
    """`--start` holds projects from `benchmarks.accuracy --keep`, which saves segmenting again."""
    if options.start is None:
        with scratch_project(clip) as project:
            finish(segment(project, clip, SegmentSettings(quality=options.quality)))
            yield project
        return
    with TemporaryDirectory() as folder:
        kept = shutil.copy(options.start / f"{video.stem}-{options.quality}.ltms", folder)
        with Project.open(kept) as project:
            yield project


def correct(project, clip, truth, frames, quality):
    """Give the true masks of these frames and propagate. Returns the seconds that it took."""
    main = max(project.objects.values(), key=lambda found: found.areas.sum(), default=None)
    with project.draft("Correct", role="person") as draft:
        for frame in frames:
            draft.write(frame, truth[frame] * np.uint16(main.id if main else 1))
        draft.commit()
    start = time.perf_counter()
    finish(propagate(project, clip, PropagateSettings(quality=quality)))
    return time.perf_counter() - start


def once(options):
    rows = []
    for video, truth in sequences(options.data, options.every):
        clip = open_clip(video)
        if options.trial == "tracker" and len(truth) > options.longest:
            continue
        given = [0] if options.trial == "first" else evenly(3, len(truth))
        with automatic_result(video, clip, options) as project:
            seconds = correct(project, clip, truth, given, options.quality)
            rows.append((*score(project.labels, truth, given), seconds, len(truth)))
        line = f"{video.stem:20} J {rows[-1][0]:5.1f} {1000 * seconds / len(truth):7.1f} ms/frame"
        if options.trial == "tracker":
            masks, steady = run_tracker(clip.video[:], {frame: truth[frame] for frame in given})
            line += (
                f"   tracker J {score(masks, truth, given)[0]:5.1f} {1000 * steady:7.0f} ms/frame"
            )
        print(line, flush=True)
    j, f, seconds, frames = np.mean(rows, axis=0)
    print(f"overall J {j:.1f}, F {f:.1f}, {1000 * seconds / frames:.1f} ms/frame")
    if options.trial != "tracker" and not options.no_peer:
        print(
            f"{time_tracker(options.data) * frames / seconds:.1f} times as fast as SAM 2's tracker"
        )


def one(options):
    changes = []
    for video, truth in sequences(options.data, options.every):
        clip = open_clip(video)
        with automatic_result(video, clip, options) as project:
            for frame in evenly(3, len(truth)):
                before = mean_j(project, truth, [frame])
                correct(project, clip, truth, [frame], options.quality)
                changes.append(mean_j(project, truth, [frame]) - before)
                start_again(project)
        print(f"{video.stem:20}", *(f"{change:+5.1f}" for change in changes[-3:]), flush=True)
    harmed = sum(change < -1 for change in changes)
    print(f"J changes by {np.mean(changes):+.1f} on average and by {min(changes):+.1f} at worst")
    print(f"It falls by more than 1 in {harmed} of {len(changes)} trials")


def mean_j(project, truth, without=()):
    frames = [frame for frame in range(len(truth)) if frame not in without]
    return 100 * np.mean([region_similarity(project.labels[t] > 0, truth[t]) for t in frames])


def suggested(project, clip, _):
    analysis = analysis_of(project, clip)
    finish(analysis.update())
    return most_worth_fixing(analysis)


def halving(project, _, count):
    """As evenly as frames can be spaced when their number is not known beforehand."""
    return (8, 4, 12, 2, 14, 6, 10, 1)[count] * project.shape[0] // 16


def start_again(project):
    while project.keyframes():
        project.undo()


def curve(options):
    """The given frames are scored too, so that all points share one set of frames."""

    def in_turn(project, clip, truth, choose):
        for count in range(MOST_FRAMES):
            correct(project, clip, truth, [choose(project, clip, count)], options.quality)
            yield mean_j(project, truth)

    def at_once(project, clip, truth):
        for count in range(1, MOST_FRAMES + 1):
            start_again(project)
            correct(project, clip, truth, evenly(count, len(truth)), options.quality)
            yield mean_j(project, truth)

    arms = {
        "suggested, in turn": partial(in_turn, choose=suggested),
        "evenly spaced, in turn": partial(in_turn, choose=halving),
        "evenly spaced, all at once": at_once,
    }
    scores = {name: [] for name in arms}
    for video, truth in sequences(options.data, options.every):
        clip = open_clip(video)
        with automatic_result(video, clip, options) as project:
            for name, arm in arms.items():
                start_again(project)
                scores[name].append([mean_j(project, truth), *arm(project, clip, truth)])
                print(f"{video.stem:18} {name:28}", *(f"{j:5.1f}" for j in scores[name][-1]))
    figure = Figure(figsize=(5, 3.2), layout="constrained")
    axes = figure.add_subplot(xlabel="Corrected frames", ylabel="J")
    for name, rows in scores.items():
        print(f"{name:28}", *(f"{j:5.1f}" for j in np.mean(rows, axis=0)))
        axes.plot(np.mean(rows, axis=0), marker="o", label=name)
    axes.legend()
    figure.savefig(options.plot)


def main():
    parser = arguments(__doc__)
    parser.add_argument("trial", choices=["three", "first", "one", "curve", "tracker"])
    parser.add_argument("--quality", choices=["fast", "best"], default="fast")
    parser.add_argument("--start", type=Path)
    parser.add_argument("--longest", type=int, default=45, help="frames, for the tracker's trial")
    parser.add_argument("--plot", type=Path, default=Path("corrections.png"))
    options = parser.parse_args()
    {"one": one, "curve": curve}.get(options.trial, once)(options)


if __name__ == "__main__":
    main()
