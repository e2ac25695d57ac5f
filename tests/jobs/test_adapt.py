import numpy as np
import pytest
import torch

from napari_ltms.errors import FileError, LtmsError
from napari_ltms.io.flow import as_flow, open_flow
from napari_ltms.jobs import adapt
from napari_ltms.models.ltms.config import NetworkConfig, TrainSettings
from napari_ltms.models.ltms.segmenter import MotionSegmenter
from napari_ltms.models.ltms.weights import load_network
from napari_ltms.progress import finish
from napari_ltms.video.clip import Clip

BRIEF = TrainSettings(steps=2, batch=2, device="cpu")


def box_flow(frames=9, size=(32, 56)):
    flow = np.zeros((frames, *size, 2), np.float32)
    flow[:, 8:20, 8:20] = (2, 1)
    return flow


def clip_of(flow):
    return Clip(None, as_flow(flow))


def test_clips_of_any_shape_adapt_the_bundled_weights(tmp_path):
    holed = box_flow(2, (60, 30))
    holed[:, :5] = np.nan
    output, steps = tmp_path / "mine.safetensors", []
    job = adapt.train([clip_of(holed), clip_of(box_flow())], output, BRIEF)
    assert finish(job, steps.append) == output
    assert np.isfinite([step.loss for step in steps if step.loss is not None]).sum() == 2
    change = (load_network(output).queries - load_network().queries).abs().max()
    assert 0 < change < 0.01
    masks = MotionSegmenter(output, torch.device("cpu"))(torch.tensor(box_flow()).movedim(-1, 1), 4)
    assert masks[4, 0, 14, 14] < 0.5 < masks[4, 0, 14, 40]
    kept = sorted(file.name for file in (tmp_path / "mine.safetensors.training").iterdir())
    assert kept == ["held-out.csv", "seed-0.csv"]


def test_training_from_scratch_on_generated_scenes_is_repeatable(tmp_path):
    network = NetworkConfig(channels=(4, 8), decoder_layers=0)
    settings = TrainSettings(steps=2, batch=1, network=network, device="cpu")
    first, second = (
        finish(adapt.train([], tmp_path / name, settings, from_scratch=True, scenes=2))
        for name in "ab"
    )
    assert first.read_bytes() == second.read_bytes()
    assert load_network(first).config == network
    assert not list(tmp_path.rglob("*.npy"))


def test_cancelling_writes_no_weights_and_the_same_call_resumes(tmp_path):
    def job():
        return adapt.train([clip_of(box_flow())], tmp_path / "w", BRIEF)

    cancelled = job()
    next(step for step in cancelled if step.loss is not None)
    cancelled.close()
    assert not (tmp_path / "w").exists()
    assert [step.done for step in job() if step.loss is not None] == [2]


def test_a_long_clip_is_sampled(tmp_path, monkeypatch):
    monkeypatch.setattr(adapt, "MOST_WINDOWS", 3)
    assert next(adapt.train([clip_of(box_flow(90))], tmp_path / "w", BRIEF)).total == 3


def test_existing_files_are_refused_before_any_work(tmp_path):
    path = tmp_path / "flow.npy"
    np.save(path, box_flow())
    clips = [Clip(None, open_flow(path))]
    with pytest.raises(FileError, match="already exists"):
        next(adapt.train([clip_of(box_flow())], path))
    with pytest.raises(FileError, match="is an input"):
        next(adapt.train(clips, path, overwrite=True))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "Nothing to train on"),
        ({"scenes": 1, "from_scratch": True, "weights": "w"}, "not from both"),
        ({"scenes": 1, "settings": TrainSettings(network=NetworkConfig(patch=1))}, "size"),
    ],
)
def test_contradictory_requests_are_refused(tmp_path, arguments, cause):
    with pytest.raises(LtmsError, match=cause):
        next(adapt.train([], tmp_path / "w", **arguments))


def test_fine_tuning_does_not_ask_the_network_to_explain_the_estimators_noise(
    tmp_path, monkeypatch
):
    def untrained(examples, folder, settings, start):
        shown, target = np.abs(examples[0].astype(float))
        assert shown[..., 60:].mean() > 0.05
        assert not target[..., 60:].any()
        assert target[..., 22:34, 22:34].min() > 1
        yield from ()
        return start

    monkeypatch.setattr(adapt, "train_network", untrained)
    noise = np.random.default_rng(0).normal(0, 0.1, box_flow().shape).astype(np.float32)
    assert finish(adapt.train([clip_of(box_flow() + noise)], tmp_path / "w")).exists()
