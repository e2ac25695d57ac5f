"""What the benchmarks on the dev set share: its sequences, their scores, and SAM 2's tracker."""

import argparse
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from PIL import Image

from napari_ltms.devices import choose_device, has_fast_bfloat16
from napari_ltms.measure.scores import score_foreground
from napari_ltms.models.pretrained import quiet_transformers
from napari_ltms.project.opening import new_project
from napari_ltms.settings import ModelSettings

FULL_MEMORY = 7
"""Frames after which the tracker's memory is full, and its time a frame steady."""


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds davis-train")
    parser.add_argument("--every", type=int, default=1, help="take every nth sequence")
    parser.add_argument("--no-peer", action="store_true", help="do not time SAM 2's tracker")
    return parser


def sequences(data, every=1):
    """Each video's path and its true masks (T, H, W)."""
    for video in sorted((data / "davis-train/videos").glob("*.mp4"))[::every]:
        files = sorted((data / "davis-train/masks" / video.stem).glob("*.png"))
        yield video, np.stack([np.array(Image.open(file).convert("L")) > 127 for file in files])


@contextmanager
def scratch_project(clip):
    with (
        TemporaryDirectory() as folder,
        new_project(clip, Path(folder, "a.ltms"), False) as project,
    ):
        yield project


def score(labels, truth, given=()):
    """J and F, without the first and last frames as in DAVIS 2016, and without the given ones."""
    frames = [frame for frame in range(1, len(truth) - 1) if frame not in given]
    result = score_foreground((labels[frame], truth[frame]) for frame in frames)
    return 100 * result.j.mean, 100 * result.f.mean


@quiet_transformers()
def run_tracker(frames, prompts):
    """SAM 2.1-tiny's video tracker, given {frame: mask}: its masks, and seconds a steady frame."""
    from transformers import Sam2VideoModel, Sam2VideoProcessor

    device, name = choose_device(), ModelSettings().sam
    dtype = torch.bfloat16 if has_fast_bfloat16(device) else torch.float32
    model = Sam2VideoModel.from_pretrained(name, dtype=dtype).to(device)
    processor = Sam2VideoProcessor.from_pretrained(name)
    session = processor.init_video_session(video=list(frames), inference_device=device, dtype=dtype)
    for frame, mask in prompts.items():
        processor.add_inputs_to_inference_session(session, frame, 1, input_masks=mask)
        with torch.inference_mode():
            model(inference_session=session, frame_idx=frame)
    masks, seconds = np.zeros(frames.shape[:3], bool), []
    for reverse in (False, True):
        ticks = [time.perf_counter()]
        for output in model.propagate_in_video_iterator(session, min(prompts), reverse=reverse):
            sized = processor.post_process_masks([output.pred_masks], [frames.shape[1:3]])
            masks[output.frame_idx] = sized[0][0, 0].cpu().numpy()
            ticks.append(time.perf_counter())
        seconds += np.diff(ticks)[FULL_MEMORY:].tolist()
    return masks, float(np.median(seconds))


def time_tracker(data):
    from napari_ltms import open_video

    video, truth = next(sequences(data))
    return run_tracker(open_video(video)[: FULL_MEMORY + 3], {0: truth[0]})[1]
