"""Devices, batches and memory. Needs neither napari nor PyAV.

Comparisons with the CPU take the first GPU, or the device in LTMS_TEST_DEVICE, or else skip.
"""

import os
from contextlib import nullcontext

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from napari_ltms import devices
from napari_ltms.detect import foreground, motion
from napari_ltms.detect import segments as raw_segments
from napari_ltms.devices import Batcher, available_devices, choose_device
from napari_ltms.errors import LtmsError, describe_error
from napari_ltms.jobs.propagate import propagate
from napari_ltms.jobs.segment import segment
from napari_ltms.models.ltms.model import MotionNetwork
from napari_ltms.models.ltms.segmenter import MotionSegmenter
from napari_ltms.progress import finish
from napari_ltms.settings import PropagateSettings, SegmentSettings
from tests.staging import clip_of, ids, iou, line, project_of, segmented, stage

CPU = torch.device("cpu")
GPU = os.environ.get("LTMS_TEST_DEVICE") or next(iter(available_devices()[:-1]), None)
JOBS = ["ltms", "direct", "govos", "propagate"]
OUT_OF_MEMORY = "CUDA out of memory. Tried to allocate 2 GiB"
needs_gpu = pytest.mark.skipif(GPU is None, reason="no GPU")


@pytest.fixture(scope="module")
def flow():
    """Five cuts of two discs, whose speeds change places so that the cuts differ."""
    early, late = np.linspace(0, 1, 80) ** 0.6, np.linspace(0, 1, 80) ** 1.6
    paths = [np.stack([40 + 150 * t, np.full(80, y)], 1) for t, y in ((early, 25), (late, 70))]
    clip = clip_of(stage(paths, pan=1, radius=16)[0])
    return torch.from_numpy(clip.flow(0, 80)).movedim(-1, 1)


def linked(flow, device=CPU):
    segments = raw_segments.LinkedSegments(SegmentSettings(), device)
    return segments(flow.to(device), range(len(flow)))


def watch_batches(monkeypatch, memory, most=99):
    """The sizes of the batches that the network is offered. Over `most`, memory runs out."""
    sizes, forward = [], MotionNetwork.forward

    def watched(network, flow, *arguments):
        sizes.append(len(flow))
        if len(flow) > most:
            raise torch.OutOfMemoryError(OUT_OF_MEMORY)
        return forward(network, flow, *arguments)

    monkeypatch.setattr(MotionNetwork, "forward", watched)
    monkeypatch.setattr(devices, "batch_memory", lambda _: memory)
    return sizes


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
    assert choose_device("CPU") == CPU
    with pytest.raises(LtmsError, match=r"Choose from: .*cpu"):
        choose_device("cuda:99")


def test_a_gpu_that_is_listed_but_cannot_compute_is_passed_over(monkeypatch):
    broken = "cuda:99"
    monkeypatch.setattr(devices, "available_devices", lambda: [broken, "cpu"])
    with pytest.warns(UserWarning, match=f"Using the CPU: .*{broken}"):
        assert choose_device() == CPU
    with pytest.raises(LtmsError, match=f"cannot run on '{broken}'"):
        choose_device(broken)
    monkeypatch.setattr(devices, "available_devices", lambda: [broken, "cpu:0", "cpu"])
    assert choose_device() == torch.device("cpu:0")


def test_running_out_of_memory_is_known_in_the_words_of_each_system():
    with pytest.raises(RuntimeError) as here:
        torch.empty(2**58)
    on_windows = RuntimeError(
        "DefaultCPUAllocator: not enough memory: you tried to allocate 9 bytes."
    )
    for error in (here.value, on_windows):
        assert describe_error(error).startswith("Out of memory.")


@pytest.mark.parametrize("job", JOBS)
def test_no_tensor_is_made_on_the_default_device(tmp_path, job, monkeypatch):
    """A tensor that names no device lands on 'meta' here, and fails where it meets the data."""
    expected = run(tmp_path, job, "cpu")
    segmenter = MotionSegmenter(None, CPU)
    monkeypatch.setattr(raw_segments, "MotionSegmenter", lambda *_: segmenter)
    with torch.device("meta"):
        assert iou(run(tmp_path, job, "cpu"), expected) > 0.97


def test_the_network_and_its_polishing_never_turn_to_the_host(monkeypatch):
    """Tensors on 'meta' have no values to read, and do not mix with the CPU's."""
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    sizes = watch_batches(monkeypatch, memory=2**40)
    meta = torch.device("meta")
    masks = MotionSegmenter(None, meta).many([torch.empty(18, 2, 36, 64, device=meta)] * 3, 4)
    assert sizes == [3]
    assert [(cut.device, cut.shape) for cut in masks] == [(meta, (18, 4, 36, 64))] * 3


@needs_gpu
def test_a_gpu_finds_the_segments_that_the_cpu_does(flow):
    device = choose_device(GPU)
    found, expected = linked(flow, device), linked(flow).argmax(1)
    assert found.device.type == device.type
    assert (found.argmax(1).cpu() == expected)[expected > 0].float().mean() > 0.95


@needs_gpu
@pytest.mark.parametrize(
    ("job", "quality"), [*((job, "fast") for job in JOBS), ("ltms", "best"), ("propagate", "best")]
)
def test_a_gpu_agrees_with_the_cpu(tmp_path, job, quality):
    assert iou(run(tmp_path, job, GPU, quality), run(tmp_path, job, "cpu", quality)) > 0.95


@pytest.mark.parametrize(
    ("memory", "most", "batches"),
    [(2**40, 99, [1, 4]), (2**27, 99, [1, 2, 2]), (2**40, 1, [1, 4, 2, 1, 1, 1, 1])],
)
def test_batches_fit_the_memory_and_change_no_mask(flow, monkeypatch, memory, most, batches):
    """The first cut is shorter than the others, and so goes alone."""
    monkeypatch.setattr(devices, "has_fast_bfloat16", lambda _: False)
    one_by_one = linked(flow)
    sizes = watch_batches(monkeypatch, memory, most)
    torch.testing.assert_close(linked(flow), one_by_one, atol=0.01, rtol=0)
    assert sizes == batches


@given(count=st.integers(0, 40), most=st.integers(1, 40))
def test_a_batcher_does_each_item_once_and_remembers_what_fits(count, most):
    failures = []

    def work(batch):
        yield from batch[:most]
        if len(batch) > most:
            failures.append(len(batch))
            raise torch.OutOfMemoryError(OUT_OF_MEMORY)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(devices, "batch_memory", lambda _: 2**40)
        batcher = Batcher(CPU)
        assert batcher.map(work, range(count), 100) == list(range(count))
        failures.clear()
        assert batcher.map(work, range(count), 100) == list(range(count))
        assert not failures


def test_other_errors_and_a_single_item_that_is_too_large_are_raised(flow, monkeypatch):
    watch_batches(monkeypatch, memory=2**40, most=0)
    with pytest.raises(torch.OutOfMemoryError):
        linked(flow)
    with pytest.raises(RuntimeError, match="size 2"):
        Batcher(CPU).map(lambda batch: torch.ones(len(batch)).view(7), range(2), 100)


def test_segment_fills_larger_batches_where_there_is_memory(tmp_path, monkeypatch):
    sizes = watch_batches(monkeypatch, memory=2**40)
    monkeypatch.setattr("napari_ltms.video.windows.batch_memory", lambda _: 2**40)
    video, truth = stage([line((40, 45), (230, 50), 120)], pan=1, radius=16)
    found = segmented(tmp_path, video)
    assert max(sizes) == 4
    assert ids(found) == [1]
    assert iou(found > 0, truth > 0) > 0.8


def test_windows_shrink_when_memory_runs_out(tmp_path, monkeypatch):
    room = 20

    def cramped(volume, *arguments):
        if len(volume.forward) > room:
            raise torch.OutOfMemoryError(OUT_OF_MEMORY)
        return foreground.find_foreground(volume, *arguments)

    monkeypatch.setattr(motion, "find_foreground", cramped)
    video, truth = stage([line((40, 45), (150, 50), 40)], pan=1, radius=16)
    found = segmented(tmp_path, video)
    assert ids(found) == [1]
    assert iou(found > 0, truth > 0) > 0.8
    room = 1
    with pytest.raises(torch.OutOfMemoryError) as raised:
        segmented(tmp_path, video)
    assert describe_error(raised.value).startswith("Out of memory.")
