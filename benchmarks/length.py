"""Peak memory and time a frame, for a video and for one ten times as long. Needs Linux or macOS.

python -m benchmarks.length DATA [FRAMES [HEIGHT]]

The videos are the start of mouse_video.mp4, scaled to HEIGHT. Each step is one `ltms` process, less
the time that it takes on two frames. The defaults, 10000 and 480, take a long while.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av

import napari_ltms as ltms
from napari_ltms.pipeline.opening import project_clip

STEPS = {
    "segment": "segment video.mp4 -o video.ltms",
    "export davis": "export video.ltms -o masks",
    "propagate": "propagate video.ltms --keyframes masks/00001.png",
    "export motion": "export video.ltms --format motion -o motion.csv",
}
BYTES_IN_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


def write_video(data, path, length, height):
    source = ltms.open_video(data / "videos" / "mouse_video.mp4")
    with av.open(str(path), "w") as container:
        size = {"width": height * 8 // 9 * 2 if height > 480 else height * 4 // 3, "height": height}
        stream = container.add_stream("libx264", 30, {"preset": "ultrafast"}, **size)
        for frame in source.frames_8bit(0, length):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode(None))


def measure(command, folder):
    """Seconds of processor time, which other work on the machine sways less, and peak megabytes."""
    program = Path(sys.executable).with_name("ltms")
    with subprocess.Popen(
        [program, *command.split()], cwd=folder, stdout=subprocess.DEVNULL
    ) as run:
        _, status, usage = os.wait4(run.pid, 0)
    if status:
        sys.exit(f"ltms {command} failed")
    seconds = usage.ru_utime + usage.ru_stime
    print(f"ltms {command}: {seconds:.1f} s", file=sys.stderr)
    return seconds, usage.ru_maxrss * BYTES_IN_RSS_UNIT / 2**20


def main(data, frames=10_000, height=480):
    results = {}
    for length in (2, frames // 10, frames):
        with tempfile.TemporaryDirectory() as folder:
            write_video(data, Path(folder, "video.mp4"), length, height)
            results[length] = {name: measure(command, folder) for name, command in STEPS.items()}
            start = time.perf_counter()
            with ltms.Project.open(Path(folder, "video.ltms")) as project:
                (
                    project_clip(project).video[length // 2],
                    project.labels[length // 2],
                    project.objects,
                )
            opening = time.perf_counter() - start
    print(f"{'':14} {'ms a frame':>20} {'ratio':>6} {'peak MB':>14} {'ratio':>6}")
    for name in STEPS:
        lengths = frames // 10, frames
        short, long = (1000 * (results[n][name][0] - results[2][name][0]) / n for n in lengths)
        low, high = (results[n][name][1] for n in lengths)
        times = f"{short:11.2f} {long:8.2f} {long / short:6.2f}"
        print(f"{name:14} {times} {low:7.0f} {high:6.0f} {high / low:6.2f}")
    print(f"Opening the project of {frames} frames with its video: {opening:.2f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
