"""The GPU tests skip without one. `pytest tests/test_devices.py` runs them all."""

import numpy as np
import pytest
import torch

from napari_ltms.devices import available_devices, choose_device
from napari_ltms.errors import LtmsError, describe_error
from napari_ltms.graph import foreground
from napari_ltms.pipeline.propagate import propagate
from napari_ltms.pipeline.segment import segment
from napari_ltms.pipeline.segmentation import moving
from napari_ltms.progress import finish
from napari_ltms.settings import PropagateSettings, SegmentSettings
from tests.staging import clip_of, ids, iou, line, project_of, segmented, stage

GPUS = available_devices()[:-1]
JOBS = ["ltms", "direct", "govos", "propagate"]


def run(folder, job, device, quality="fast"):
    video, truth = stage([line((50, 45), (80, 50), 8)], pan=1.5, radius=18)
    clip = clip_of(video)
    with project_of(folder, clip) as project:
        if job == "propagate":
            project.paint(3, truth[3] > 0, 1)
            finish(propagate(project, clip, PropagateSettings(device=device, quality=quality)))
        else:
            settings = SegmentSettings(method=job, device=device, quality=quality)
            finish(segment(project, clip, settings))
        return np.asarray(project.labels) > 0


def test_a_missing_device_is_refused_with_the_choices():
    assert choose_device("CPU") == torch.device("cpu")
    with pytest.raises(LtmsError, match=r"Choose from: .*cpu"):
        choose_device("cuda:99")


@pytest.mark.parametrize("job", JOBS)
def test_no_tensor_is_made_on_the_default_device(tmp_path, job, monkeypatch):
    """A tensor that names no device lands on 'meta' here, and fails where it meets the data."""
    expected = run(tmp_path, job, "cpu")
    network = moving.LinkedSegments(SegmentSettings(method="ltms"), torch.device("cpu"))._segment
    monkeypatch.setattr(
        "napari_ltms.pipeline.segmentation.raw_segments.MotionSegmenter", lambda *_: network
    )
    with torch.device("meta"):
        assert iou(run(tmp_path, job, "cpu"), expected) > 0.97


@pytest.mark.skipif(not GPUS, reason="no GPU")
@pytest.mark.parametrize(
    ("job", "quality"), [*((job, "fast") for job in JOBS), ("ltms", "best"), ("propagate", "best")]
)
def test_a_gpu_agrees_with_the_cpu(tmp_path, job, quality):
    assert iou(run(tmp_path, job, GPUS[0], quality), run(tmp_path, job, "cpu", quality)) > 0.95


def test_windows_shrink_when_memory_runs_out(tmp_path, monkeypatch):
    room = 20

    def cramped(volume, *arguments):
        if len(volume.forward) > room:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB")
        return foreground.find_foreground(volume, *arguments)

    monkeypatch.setattr(moving, "find_foreground", cramped)
    video, truth = stage([line((40, 45), (150, 50), 40)], pan=1, radius=16)
    found = segmented(tmp_path, video)
    assert ids(found) == [1]
    assert iou(found > 0, truth > 0) > 0.8
    room = 1
    with pytest.raises(torch.OutOfMemoryError) as raised:
        segmented(tmp_path, video)
    assert describe_error(raised.value).startswith("Out of memory.")
