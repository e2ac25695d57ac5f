"""Peak memory and time a frame, for a video and for one ten times as long. Needs Linux or macOS.

python -m benchmarks.length DATA [--step propagate ...] [--frames 10000] [--height 480]

The videos are the start of mouse_video.mp4, scaled to HEIGHT. Each step is one `ltms` process, less
the time that it takes on two frames. The later steps need a segmented project, so Segment always
runs, unless `--keep DIR` holds the videos and projects of an earlier run.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image

import napari_ltms as ltms
from benchmarks.common import LTMS, write_video
from napari_ltms.io.masks.colours import voc_palette
from napari_ltms.project.opening import project_clip

STEPS = {
    "segment": "segment video.mp4 -o video.ltms",
    "masks": "export video.ltms -o masks",
    "propagate": "propagate video.ltms --keyframes 00001.png",
    "motion": "export video.ltms --format motion -o motion.csv",
}
BYTES_IN_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


def measure(command, folder):
    """Seconds of processor time, which other work on the machine sways less, and peak megabytes."""
    with subprocess.Popen([LTMS, *command.split()], cwd=folder, stdout=subprocess.DEVNULL) as run:
        _, status, usage = os.wait4(run.pid, 0)
    if status:
        sys.exit(f"ltms {command} failed")
    seconds = usage.ru_utime + usage.ru_stime
    print(f"ltms {command}: {seconds:.1f} s", file=sys.stderr)
    return seconds, usage.ru_maxrss * BYTES_IN_RSS_UNIT / 2**20


def run_steps(options, length, source, folder):
    """Each step's cost, and the seconds that opening the project takes."""
    costs, video, project = {}, source / "video.mp4", source / "video.ltms"
    if not project.exists() or "segment" in options.step:
        source.mkdir(parents=True, exist_ok=True)
        project.unlink(missing_ok=True)
        mouse = ltms.open_video(options.data / "videos" / "mouse_video.mp4")
        width = options.height * 8 // 9 * 2 if options.height > 480 else options.height * 4 // 3
        write_video(video, mouse.frames_8bit(0, length), (options.height, width), "ultrafast")
        costs["segment"] = measure(STEPS["segment"], source)
    project = shutil.copy(project, folder)
    start = time.perf_counter()
    with ltms.Project.open(project) as opened:
        _ = project_clip(opened).video[length // 2], opened.labels[length // 2], opened.objects
        opening = time.perf_counter() - start
        keyframe = Image.fromarray(opened.labels[1].astype("uint8"))
    keyframe.putpalette(voc_palette().tobytes())
    keyframe.save(folder / "00001.png")
    later = [name for name in STEPS if name in options.step and name != "segment"]
    return costs | {name: measure(STEPS[name], folder) for name in later}, opening


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--step", nargs="+", choices=STEPS, default=list(STEPS))
    parser.add_argument("--frames", type=int, default=10_000)
    parser.add_argument("--height", type=int, default=480)
    parser.add_argument("--keep", type=Path, help="keep the segmented projects in this folder")
    options = parser.parse_args()
    lengths, results = (options.frames // 10, options.frames), {}
    for length in (2, *lengths):
        with tempfile.TemporaryDirectory() as folder:
            source = (options.keep or Path(folder)).resolve() / f"{options.height}p-{length}"
            results[length], opening = run_steps(options, length, source, Path(folder))
    print(f"{'':14} {'ms a frame':>20} {'ratio':>6} {'peak MB':>14} {'ratio':>6}")
    for name in options.step:
        short, long = (1000 * (results[n][name][0] - results[2][name][0]) / n for n in lengths)
        low, high = (results[n][name][1] for n in lengths)
        times = f"{short:11.2f} {long:8.2f} {long / short:6.2f}"
        print(f"{name:14} {times} {low:7.0f} {high:6.0f} {high / low:6.2f}")
    print(f"Opening the project of {options.frames} frames with its video: {opening:.2f} s")


if __name__ == "__main__":
    main()
