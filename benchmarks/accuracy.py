"""Automatic J and F on the dev set, and the time from video file to stored masks.

python -m benchmarks.accuracy DATA [--run fast best govos direct] [--keep DIR]
"""

import time
from pathlib import Path

import numpy as np

from benchmarks.dev_set import arguments, score, scratch_project, sequences, time_tracker
from napari_ltms.jobs.segment import segment
from napari_ltms.progress import finish
from napari_ltms.project.opening import open_clip
from napari_ltms.settings import SegmentSettings

RUNS = {
    "fast": SegmentSettings(),
    "best": SegmentSettings(quality="best"),
    "govos": SegmentSettings(method="govos"),
    "direct": SegmentSettings(method="direct"),
}


def main():
    parser = arguments(__doc__)
    parser.add_argument("--run", nargs="+", choices=RUNS, default=["fast"])
    parser.add_argument("--keep", type=Path, help="save the projects in this folder")
    options = parser.parse_args()
    peer = None if options.no_peer else time_tracker(options.data)
    for name in options.run:
        print(f"{name:20}    J     F  objects  ms/frame")
        scores, seconds, frames = [], 0, 0
        for video, truth in sequences(options.data, options.every):
            start = time.perf_counter()
            clip = open_clip(video)
            with scratch_project(clip) as project:
                finish(segment(project, clip, RUNS[name]))
                taken = time.perf_counter() - start
                scores.append(score(project.labels, truth))
                count = len(project.objects)
                if options.keep:
                    project.save_as(options.keep / f"{video.stem}-{name}.ltms", overwrite=True)
            seconds, frames = seconds + taken, frames + len(truth)
            j, f = scores[-1]
            print(
                f"{video.stem:20}{j:5.1f} {f:5.1f}{count:9}{1000 * taken / len(truth):10.1f}",
                flush=True,
            )
        j, f = np.mean(scores, axis=0)
        print(f"{'overall':20}{j:5.1f} {f:5.1f}{'':9}{1000 * seconds / frames:10.1f}")
        if peer:
            print(
                f"{peer * frames / seconds:.1f} times as fast as SAM 2's tracker ({peer:.2f} s)\n"
            )


if __name__ == "__main__":
    main()
