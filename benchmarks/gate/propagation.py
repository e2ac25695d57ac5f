"""Score Propagate: how far true masks on one frame go, and whether they can do harm.

python -m benchmarks.gate.propagation DATA [--half HALF] [--quality best] [--projects DIR]
"""

import argparse
import shutil
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np
from scipy.optimize import linear_sum_assignment

import napari_ltms as ltms
from benchmarks.gate.cases import HALVES, all_cases
from napari_ltms.jobs.propagate import propagate
from napari_ltms.measure.scores import region_similarity
from napari_ltms.progress import finish
from napari_ltms.project.opening import new_project, open_clip

SETS = ("davis-train", "several", "cut-outs")
TRIALS = 50
"""In each half."""
HARM = 2
"""Points of J."""


def matched_ids(project, truth):
    """For each true id, the project's id that fits it best over the video, or else a new one."""
    frames = range(0, project.shape[0], 2)
    true = np.stack([truth[t][::4, ::4] for t in frames]).astype(np.intp)
    found = np.stack([project.labels[t][::4, ::4] for t in frames])
    shape = (true.max() + 1, int(found.max()) + 1)
    shared = np.bincount((true * shape[1] + found).ravel(), minlength=np.prod(shape)).reshape(shape)
    fit = (shared / (shared.sum(0) + shared.sum(1)[:, None] - shared).clip(1))[1:, 1:]
    ids = np.arange(shape[0], dtype=np.uint16) + max(project.objects, default=0)
    ids[0] = 0
    for row, column in zip(*linear_sum_assignment(-fit), strict=True):
        if fit[row, column]:
            ids[row + 1] = column + 1
    return ids


def scores(project, truth, ids):
    """J (frames, objects), in points."""
    frames = ((project.labels[t], truth[t]) for t in range(project.shape[0]))
    objects = list(enumerate(ids.tolist()))[1:]
    return 100 * np.array(
        [[region_similarity(a == label, b == i) for i, label in objects] for a, b in frames]
    )


@contextmanager
def corrected(project, clip, frame, labels, quality):
    """The project while one frame's labels are given and propagated."""
    with project.draft("Correct", role="person") as draft:
        draft.write(frame, labels)
        draft.commit()
    finish(propagate(project, clip, ltms.PropagateSettings(quality=quality)))
    yield project
    while project.keyframes():
        project.undo()


def from_first_frame(project, clip, truth, quality):
    """Each object's J in the other frames, given the first one's true masks."""
    ids = matched_ids(project, truth)
    with corrected(project, clip, 0, ids[truth[0]], quality):
        return scores(project, truth, ids)[1:].mean(0).tolist()


def changes(project, clip, truth, frames, quality):
    """For each of these keyframes alone, how each object's J changes in the other frames."""
    ids = matched_ids(project, truth)
    before = scores(project, truth, ids)
    for frame in frames:
        with corrected(project, clip, frame, ids[truth[frame]], quality):
            yield frame, np.delete(scores(project, truth, ids) - before, frame, 0).mean(0)


def measure(data, half, quality, projects=None, trials=None):
    """`projects` may hold the automatic results, as the gate's --out does.

    SAM 2 is slow, so at `best` there are no trials of harm unless `trials` asks for some.
    """
    if trials is None:
        trials = TRIALS if quality == "fast" else 0
    found, random = defaultdict(list), np.random.default_rng(HALVES.index(half))
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        cases = [c for c in all_cases(data, folder) if c.set in SETS and c.half == half]
        counts = np.bincount(
            np.resize(random.permutation(len(cases)), trials), minlength=len(cases)
        )
        for case, count in zip(cases, counts, strict=True):
            if not count and case.set != "several":
                continue
            clip, truth, path = open_clip(case.video()), case.truth(), folder / f"{case.name}.ltms"
            if case.set == "several":
                with new_project(clip, folder / f"{case.name}-empty.ltms", False) as project:
                    found["first frame J"] += from_first_frame(project, clip, truth, quality)
            if projects and (projects / path.name).exists():
                shutil.copy(projects / path.name, path)
            else:
                ltms.segment(case.video(), path)
            with ltms.Project.open(path) as project:
                if case.set == "several":
                    found["after Segment"] += from_first_frame(project, clip, truth, quality)
                frames = random.integers(clip.shape[0], size=count).tolist()
                for frame, change in changes(project, clip, truth, frames, quality):
                    print(f"  {case.name:18} frame {frame:3}", *change.round(1), flush=True)
                    found["gain"] += change.tolist()
    results = {name: fmean(values) for name, values in found.items()}
    if gains := found.get("gain"):
        results |= {"least gain": min(gains), "objects harmed": sum(g < -HARM for g in gains)}
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--half", choices=HALVES)
    parser.add_argument("--quality", choices=["fast", "best"], default="fast")
    parser.add_argument("--projects", type=Path, help="automatic results, to save segmenting again")
    parser.add_argument("--trials", type=int, help="of one true keyframe, in each half")
    options = parser.parse_args()
    for half in (options.half,) if options.half else HALVES:
        results = measure(options.data, half, options.quality, options.projects, options.trials)
        print(half, ", ".join(f"{name} {value:.1f}" for name, value in results.items()))


if __name__ == "__main__":
    main()
