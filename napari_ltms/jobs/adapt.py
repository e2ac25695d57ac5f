"""Training the network without labels, on the user's footage, on generated scenes, or on both."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from napari_ltms.devices import choose_device
from napari_ltms.errors import FileError, LtmsError
from napari_ltms.io.files import spread
from napari_ltms.io.output import check_output, staged
from napari_ltms.models.ltms.augment import Example
from napari_ltms.models.ltms.config import TrainSettings
from napari_ltms.models.ltms.features import remove_camera
from napari_ltms.models.ltms.segmenter import MotionSegmenter
from napari_ltms.models.ltms.training import train_network
from napari_ltms.models.ltms.weights import save_network
from napari_ltms.models.scenes.corpus import FLOWS_PER_SCENE, GRID, generate_corpus
from napari_ltms.progress import Job, Progress
from napari_ltms.video.clip import Clip
from napari_ltms.video.warp import fill_unknown, resize_flow

MOST_WINDOWS = 600
"""Taken evenly from all the footage, so that memory does not grow with its length."""


def train(
    clips: Sequence[Clip],
    output: Path,
    settings: TrainSettings | None = None,
    *,
    weights: Path | None = None,
    from_scratch: bool = False,
    scenes: int = 0,
    overwrite: bool = False,
) -> Job[Path]:
    """Fine-tune `weights` (None: the bundled ones), or train from scratch, and write `output`.

    `scenes` generated scenes are added to the clips. Loss curves go to a folder beside the
    output, `OUTPUT.training`, as do the checkpoints from which the same call resumes.
    """
    settings = settings or TrainSettings()
    if not clips and scenes < 1:
        raise LtmsError("Nothing to train on. Give videos, flows or a number of generated scenes.")
    if from_scratch and weights is not None:
        raise LtmsError("Training starts from scratch or from given weights, not from both.")
    if not from_scratch and "network" in settings.model_fields_set:
        raise LtmsError("The network's size can be chosen only when training from scratch.")
    device = choose_device(settings.device)
    sources = [source.path for clip in clips for source in (clip.video, clip.flow_source) if source]
    output = check_output(output, overwrite, keep=sources)
    if output.is_dir():
        raise FileError(output, "is a folder, but the weights are one file.")
    teacher = None if from_scratch else MotionSegmenter(weights, device)
    start = teacher.network if teacher else None

    folder = output.with_name(f"{output.name}.training")
    examples: list[Example] = []
    if scenes > 0:
        examples += yield from generate_corpus(folder / "scenes", scenes)
    examples += yield from _windows(clips, teacher)
    network = yield from train_network(examples, folder, settings, start)
    with staged(output, overwrite, keep=sources) as fresh:
        save_network(network, fresh)
    # Windows cannot delete the shards while they are mapped.
    del examples
    for leftover in [*folder.glob("seed-*.checkpoint"), *folder.glob("scenes/scenes-*.npy")]:
        leftover.unlink()
    return output


def _windows(clips: Sequence[Clip], teacher: MotionSegmenter | None) -> Job[list[Example]]:
    """Short runs of flow on the training grid."""
    starts = [
        (clip, start)
        for clip in clips
        for start in range(0, max(clip.shape[0] - FLOWS_PER_SCENE, 0) + 1, FLOWS_PER_SCENE // 2)
    ]
    chosen = spread(len(starts), MOST_WINDOWS) if starts else []
    examples = []
    for done, index in enumerate(chosen, 1):
        clip, start = starts[index]
        flows = clip.flow(start, min(start + FLOWS_PER_SCENE, clip.shape[0]))
        if clip.grid[0] > clip.grid[1]:
            flows = flows.transpose(0, 2, 1, 3)[..., ::-1]
        small = np.stack([fill_unknown(resize_flow(flow, GRID)) for flow in flows])
        # A clip shorter than a window is played there and back.
        small = np.pad(small, [(0, FLOWS_PER_SCENE - len(small)), *[(0, 0)] * 3], "symmetric")
        shown = torch.from_numpy(small).movedim(-1, 1)
        target = _cleaned(shown, teacher) if teacher else shown
        examples.append(torch.stack([shown, target]).half().numpy())
        yield Progress("Reading flow", done, len(chosen))
    return examples


def _cleaned(flow: torch.Tensor, teacher: MotionSegmenter) -> torch.Tensor:
    """Flow (T, 2, H, W) in which the teacher's background stands still.

    Real footage has no exact flow. Made to explain the estimated flow as it is, the network
    would learn to take the estimator's faults for objects.
    """
    moving = teacher(flow, 2)[:, 1:].cpu() > 0.5
    return remove_camera(flow[None])[0] * moving
