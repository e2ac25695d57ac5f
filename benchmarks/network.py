"""The LT-MS network: its speed, its accuracy from DIS flow alone, and the paper's ablations.

python -m benchmarks.network DATA [speed] [accuracy] [ablations] [adaptation]

`speed` is the default and takes seconds; the others take minutes.
"""

import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean, median
from unittest.mock import patch

import numpy as np
import torch
import torch.nn.functional as F

from napari_ltms.detect.segments import LinkedSegments
from napari_ltms.io.masks.registry import open_masks
from napari_ltms.jobs.adapt import train
from napari_ltms.measure.scores import Score, best_subset, region_similarity, score_objects
from napari_ltms.models.ltms import segmenter
from napari_ltms.models.ltms.config import PAPER_SIZE, NetworkConfig, TrainSettings
from napari_ltms.models.ltms.model import MotionNetwork
from napari_ltms.models.ltms.training import train_network
from napari_ltms.models.ltms.weights import save_network
from napari_ltms.models.scenes.corpus import film_scene, generate_corpus
from napari_ltms.progress import finish
from napari_ltms.project.opening import open_clip
from napari_ltms.settings import SegmentSettings
from napari_ltms.video.warp import resize_flow

CPU = torch.device("cpu")
GRID = (128, 224)
FRESH_SEEDS = range(2_000_000, 2_000_060)  # far beyond those of the training scenes
ABLATION_SCENES = 1000
ABLATION_BUDGET = {"steps": 200, "learning_rate": 2e-3, "k": 4}
ABLATIONS = {
    "full": {},
    "no transformer": {"network": NetworkConfig(decoder_layers=0)},
    "no consistency term": {"consistency": "none"},
    "linear in time": {"time_model": "linear"},
    "eq. 24": {"consistency": "product"},
    "the paper's reconstruction term": {"reconstruction": "paper"},
}


def on_grid(fields):
    return torch.from_numpy(np.stack([resize_flow(field, GRID) for field in fields])).movedim(-1, 1)


def videos(data):
    return sorted((data / "davis-train/videos").glob("*.mp4"))


def load_sequence(video):
    """A sequence's DIS flow and true masks."""
    clip = open_clip(video)
    masks = open_masks(video.parent.with_name("masks") / video.stem)
    frames = range(clip.shape[0])
    return on_grid(clip.flow(0, len(frames))), np.stack([masks.read(t) > 0 for t in frames])


def raw_segments(flow, size, **settings):
    masks = LinkedSegments(SegmentSettings(**settings), CPU)(flow, range(len(flow)))
    masks = masks.contiguous(memory_format=torch.channels_last)
    enlarged = (F.interpolate(frame, size, mode="bilinear") for frame in masks.split(1))
    return [frame.max(1).indices[0].byte().numpy() for frame in enlarged]


def report_dev(name, sequences, **settings):
    """J at the videos' own size, by the paper protocol and with segment 0 as the background."""
    scores = []
    for flow, truth in sequences:
        pairs = list(zip(raw_segments(flow, truth.shape[1:], **settings), truth, strict=True))[1:-1]
        chosen = np.isin(np.arange(256), best_subset(pairs))
        paper = fmean(region_similarity(chosen[found], true) for found, true in pairs)
        scores.append((paper, fmean(region_similarity(*pair) for pair in pairs)))
    paper, automatic = 100 * np.mean(scores, 0)
    print(f"{name:34} paper protocol {paper:4.1f}   automatic {automatic:4.1f}", flush=True)


def report_scenes(name, scenes, **settings):
    scores = []
    for flow, truth in scenes:
        found = raw_segments(flow, truth.shape[1:], **settings)
        scores += score_objects(list(zip(found, truth, strict=True))).values()
    print(f"{name:34} multi-object J {100 * Score.average(scores).j.mean:4.1f}", flush=True)


def unpolished():
    return patch.object(segmenter, "polish", lambda flow, masks: masks)


def with_noise(flow):
    """Every fifth flow replaced by white noise as strong as the sequence's flow."""
    noisy = flow.clone()
    noisy[2::5] = torch.randn(flow[2::5].shape, generator=torch.Generator().manual_seed(0))
    noisy[2::5] *= flow.square().mean().sqrt()
    return noisy


@torch.no_grad()
def speed(data):
    flow = on_grid(open_clip(videos(data)[0]).flow(0, 10))
    ours, paper = segmenter.MotionSegmenter(None, CPU), MotionNetwork(PAPER_SIZE).eval()

    def seconds_a_frame(work, repeats):
        start = time.perf_counter()
        for _ in range(repeats):
            work()
        return (time.perf_counter() - start) / repeats / len(flow)

    rounds = [
        (
            seconds_a_frame(lambda: ours(flow, 4), 20),
            seconds_a_frame(lambda: paper(flow[None], 4), 1),
        )
        for _ in range(6)
    ]
    fast, slow = (median(times) for times in zip(*rounds[1:], strict=True))
    print(
        f"ours {1 / fast:.0f} frames/s, paper-size {1 / slow:.1f}: {slow / fast:.1f} times faster"
    )


def accuracy(data):
    sequences = [load_sequence(video) for video in videos(data)]
    filmed = [film_scene(seed, (256, 448), flows=10, objects=3) for seed in FRESH_SEEDS]
    scenes = [(on_grid(flow), scene.labels[:-1]) for scene, flow in filmed]
    report_dev("network, polished", sequences)
    report_scenes("network, polished", scenes)
    report_scenes("  plain scenes only", scenes[::2])
    report_scenes("  rough scenes only", scenes[1::2])
    report_scenes("  from exact flow", [(on_grid(s.flow), s.labels[:-1]) for s, _ in filmed])
    report_dev("  one flow in five is noise", [(with_noise(f), truth) for f, truth in sequences])
    report_dev("  in one go", sequences, one_go=True)
    for k in (2, 8):
        report_dev(f"  K = {k}", sequences, k=k)
    with unpolished():
        report_dev("network alone", sequences)
        report_scenes("network alone", scenes)
    report_dev("direct minimisation", sequences, method="direct")
    report_scenes("direct minimisation", scenes, method="direct")


def ablations(data):
    sequences = [load_sequence(video) for video in videos(data)]
    with tempfile.TemporaryDirectory() as scratch, unpolished():
        folder = Path(scratch)
        corpus = finish(generate_corpus(folder, ABLATION_SCENES))
        for name, switches in ABLATIONS.items():
            settings = TrainSettings(**ABLATION_BUDGET, **switches)
            save_network(finish(train_network(corpus, folder, settings)), folder / "weights")
            report_dev(name, sequences, weights=folder / "weights")


def adaptation(data):
    """One fine-tuning, with the default settings, on the footage of the whole dev set."""
    sequences = [load_sequence(video) for video in videos(data)]
    with tempfile.TemporaryDirectory() as scratch:
        weights = finish(train([open_clip(video) for video in videos(data)], Path(scratch, "w")))
        report_dev("adapted", sequences, weights=weights)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, accuracy, ablations, adaptation)}
    for chosen in sys.argv[2:] or ["speed"]:
        parts[chosen](Path(sys.argv[1]))
