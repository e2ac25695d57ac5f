"""Time every feature through Python, the command line and the window, as one Markdown table.

python -m benchmarks DATA [--feature NAME ...] [--clip NAME ...] [--interface NAME ...]

The clips show a generated scene that nothing was tuned to, or else --video. The long one plays it
there and back. Features that use pretrained models get only the first frames. Every feature starts
from files, with no flow or model in memory; only the command line pays for its imports.
"""

import argparse
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import napari_ltms as ltms
from benchmarks.common import write_video
from benchmarks.interfaces import Case, time_feature
from bootstrap import VIRTUAL_SCREEN
from napari_ltms.models.scenes.compose import random_scene
from napari_ltms.models.scenes.render import render

SCENE_SEED = 3_000_003
"""Far beyond the seeds of training and of the network's scores. One object and a moving camera."""

SMALL, LARGE = (480, 854), (1080, 1920)
CLIPS = {"short": (SMALL, 1), "long": (SMALL, 6), "1080p": (LARGE, 1)}
"""Each clip's size, and how many times it plays the scene."""

INTERFACES = {"python": "Python, s", "command": "Command line, s", "window": "Window, s"}
WINDOW_OVER_PYTHON, LARGE_OVER_SMALL = 1.1, 2


@dataclass(frozen=True)
class Feature:
    clips: tuple[str, ...] = tuple(CLIPS)
    pretrained: bool = False
    is_job: bool = True
    most_seconds: float | None = None
    times_tracker: int | None = None
    """The target, in times the speed of SAM 2.1-tiny's tracker."""


FEATURES = {
    "help": Feature(("short",), is_job=False, most_seconds=0.5),
    "open": Feature(is_job=False, most_seconds=2),
    "first_masks": Feature(is_job=False, most_seconds=3),
    "segment-fast": Feature(times_tracker=150),
    "segment-best": Feature(("short", "1080p"), pretrained=True, times_tracker=15),
    "refine": Feature(("short",), pretrained=True),
    "propagate-fast": Feature(times_tracker=100),
    "propagate-best": Feature(("short",), pretrained=True, times_tracker=10),
    "click": Feature(("short", "1080p"), pretrained=True, is_job=False, most_seconds=0.2),
    "curves": Feature(is_job=False),
    "import": Feature(),
    "export-davis": Feature(),
    "export-motion": Feature(),
}
RESPONSIVENESS = "responsiveness"
"""Strokes, slider steps, stalls and Cancel: `benchmarks.window`, printed below the table."""


def parse_options():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("data", type=Path, help="for the tracker and for responsiveness")
    features = [*FEATURES, RESPONSIVENESS]
    for name, choices in (("feature", features), ("clip", CLIPS), ("interface", INTERFACES)):
        parser.add_argument(f"--{name}", nargs="+", choices=choices, default=list(choices))
    parser.add_argument("--video", type=Path, help="make the clips from the start of this")
    parser.add_argument("--frames", type=int, default=48, help="of the scene")
    parser.add_argument("--best-frames", type=int, default=12, help="for pretrained models")
    parser.add_argument("--no-peer", action="store_true", help="do not time SAM 2's tracker")
    return parser.parse_args()


def scene_frames(options):
    if options.video:
        video = ltms.open_video(options.video)
        return np.stack(list(video.frames_8bit(0, min(options.frames, len(video)))))
    random = np.random.default_rng(SCENE_SEED)
    return render(random_scene(SMALL, options.frames, random, objects=1), SMALL, random).frames


def make_case(folder, frames, size, plays=1):
    folder.mkdir()
    case = Case(folder, plays * len(frames))
    order = np.pad(np.arange(len(frames)), (0, case.length - len(frames)), "reflect")
    write_video(case.video, (frames[index] for index in order), size)
    case.prepare()
    return case


def make_cases(options, folder):
    """The case of each (feature, clip), and a tiny one to warm up on."""
    frames, made, cases = scene_frames(options), {}, {}
    for name, feature in FEATURES.items():
        for clip in feature.clips:
            if name in options.feature and clip in options.clip:
                key = f"{clip}-{feature.pretrained}"
                some = frames[: options.best_frames] if feature.pretrained else frames
                made[key] = made.get(key) or make_case(folder / key, some, *CLIPS[clip])
                cases[name, clip] = made[key]
    return cases, make_case(folder / "warm-up", frames[:4], SMALL)


def time_interfaces(interfaces, cases, warm_up):
    """Each interface's seconds by (feature, clip).

    Each has a process of its own. They take turns, so that a busy spell slows them alike.
    """
    times, warmed = {interface: {} for interface in interfaces}, set()
    with ExitStack() as stack:
        processes = [
            stack.enter_context(ProcessPoolExecutor(1, get_context("spawn"))) for _ in times
        ]
        for (name, clip), case in cases.items():
            for interface, process in zip(times, processes, strict=True):
                if interface != "command" and name not in warmed:
                    process.submit(time_feature, interface, name, warm_up).result()
                if taken := process.submit(time_feature, interface, name, case).result():
                    times[interface][name, clip] = taken
                    print(f"{interface}, {name}, {clip}: {taken:.2f} s", file=sys.stderr)
            warmed.add(name)
    return times


def judged(value, most=None, least=None):
    """A figure with its target, in bold where it misses."""
    figure, target = f"{value:.3g}" if value < 100 else f"{value:.0f}", most or least
    if target is None:
        return figure
    missed = value > most if most else value < least
    return f"{f'**{figure}**' if missed else figure} ({target})"


def table_row(name, clip, case, times, peer):
    """Ratios to the tracker and between sizes are those of the first interface that was timed."""
    feature = FEATURES[name]
    own = {
        interface: found[name, clip] for interface, found in times.items() if (name, clip) in found
    }
    if not own:
        return None
    first = next(iter(own))
    cells = [name, "" if name == "help" else f"{clip}, {case.length} frames"]
    cells += [judged(own[i], feature.most_seconds) if i in own else "" for i in times]
    tracker = window = size = ""
    if peer and feature.times_tracker and clip != "1080p":
        tracker = judged(peer * case.length / own[first], least=feature.times_tracker)
    if feature.is_job and {"python", "window"} <= own.keys():
        window = judged(own["window"] / own["python"], WINDOW_OVER_PYTHON)
    if clip == "1080p" and (small := times[first].get((name, "short"))):
        size = judged(own[first] / small, LARGE_OVER_SMALL if feature.times_tracker else None)
    return [*cells, tracker, window, size]


def print_table(cases, times, peer):
    header = ["Feature", "Clip", *map(INTERFACES.get, times)]
    header += ["Times the tracker's speed", "Window over Python", "1080p over 480p"]
    rows = [table_row(name, clip, case, times, peer) for (name, clip), case in cases.items()]
    for row in (header, ["---"] * len(header), *filter(None, rows)):
        print("|", " | ".join(row), "|")
    tracker = f" SAM 2.1-tiny's tracker took {peer:.2f} s a frame." if peer else ""
    print(f"\nTargets are in brackets, and misses in bold.{tracker}", flush=True)


def main():
    options = parse_options()
    interfaces = [interface for interface in INTERFACES if interface in options.interface]
    if "window" in interfaces and sys.platform == "linux" and "DISPLAY" not in os.environ:
        os.execvp("xvfb-run", [*VIRTUAL_SCREEN, sys.executable, *sys.orig_argv[1:]])
    with TemporaryDirectory() as folder:
        cases, warm_up = make_cases(options, Path(folder))
        times = time_interfaces(interfaces, cases, warm_up)
    peer = None
    if not options.no_peer and any(FEATURES[name].times_tracker for name, _ in cases):
        from benchmarks.dev_set import time_tracker

        peer = time_tracker(options.data)
    if cases:
        print_table(cases, times, peer)
    if RESPONSIVENESS in options.feature and "window" in interfaces:
        print("\n```", flush=True)
        subprocess.run([sys.executable, "-m", "benchmarks.window", options.data], check=True)
        print("```")


if __name__ == "__main__":
    main()
