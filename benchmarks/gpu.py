"""Run the device tests, then time Segment from flow. Needs no data, and neither napari nor PyAV.

python -m benchmarks.gpu [--device cuda:0] [--frames 4000] [PYTEST ARGUMENTS]
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import torch

from benchmarks.dev_set import scratch_project
from napari_ltms.detect.segments import LinkedSegments
from napari_ltms.devices import choose_device, has_fast_bfloat16
from napari_ltms.io.flow import FlowSource
from napari_ltms.jobs.segment import segment
from napari_ltms.models.scenes.corpus import film_scene
from napari_ltms.motion.grids import build_volume, graph_grid
from napari_ltms.progress import finish
from napari_ltms.settings import SegmentSettings
from napari_ltms.video.clip import Clip
from napari_ltms.video.windows import WindowSize, windows

GRID = (252, 448)
"""The working grid of a 16:9 video."""
SCENE_FLOWS = 16


def run_tests(device, arguments):
    command = ["pytest", "-q", "tests/test_devices.py", *arguments]
    # No plugins, since pytest-qt refuses to start where there is no Qt.
    environment = os.environ | {
        "LTMS_TEST_DEVICE": str(device),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    root = Path(__file__).parents[1]
    return subprocess.run([sys.executable, "-m", *command], cwd=root, env=environment).returncode


def to_segments(clip, scene, device):
    """Frames/s from flow on the device to hard segments on the host, in Segment's own windows."""
    flow = build_volume(scene, None, graph_grid(clip), device).forward
    flow = flow.repeat(clip.shape[0] // len(flow) + 1, 1, 1, 1) * (GRID[1] / flow.shape[-1])
    segments = LinkedSegments(SegmentSettings(), device)
    start = time.perf_counter()
    size, remaining = WindowSize(clip, device), range(clip.shape[0])
    while remaining:
        window = next(windows(clip, remaining, size.core))
        masks = segments(flow[window.frames.start : window.frames.stop], window.frames)
        masks[window.inner].max(1).indices.byte().cpu()
        size.follow(camera_is_still=False)
        remaining = remaining[len(window.core) :]
    return clip.shape[0] / (time.perf_counter() - start)


def to_objects(clip, _, device):
    """Frames/s from flow on the host to stored masks. Tracking and storing are the CPU's work."""
    with scratch_project(clip) as project:
        start = time.perf_counter()
        finish(segment(project, clip, SegmentSettings(device=str(device))))
        return clip.shape[0] / (time.perf_counter() - start)


def report(device, frames):
    _, scene = film_scene(seed=0, size=GRID, flows=SCENE_FLOWS, objects=3)
    scene = np.concatenate([scene, -scene[::-1]])
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    precision = "bfloat16" if has_fast_bfloat16(device) else "float32"
    print(f"{frames} frames of {GRID[1]}x{GRID[0]} flow on {name}, networks in {precision}")
    for what, measure, target in (
        ("segments", to_segments, " (target on an H100: 5,000)"),
        ("stored objects", to_objects, ""),
    ):
        for _ in ("warm-up", "timed"):
            clip = Clip(None, FlowSource(frames, GRID, lambda frame: scene[frame % len(scene)]))
            rate = measure(clip, scene, device)
        print(f"From flow to {what}: {rate:.0f} frames/s{target}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--frames", type=int, default=4000)
    options, for_pytest = parser.parse_known_args()
    device = choose_device(options.device)
    status = run_tests(device, for_pytest)
    report(device, options.frames)
    sys.exit(status)


if __name__ == "__main__":
    main()
