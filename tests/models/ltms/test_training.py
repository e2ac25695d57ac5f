import csv

import numpy as np
import pytest
import torch

from napari_ltms.models.ltms.run import Run
from napari_ltms.models.ltms.training import train_network
from napari_ltms.progress import finish


def same_weights(first, second):
    pairs = zip(first.parameters(), second.parameters(), strict=True)
    return all(torch.equal(*pair) for pair in pairs)


def column(path, name):
    with path.open() as file:
        return [float(row[name]) for row in csv.DictReader(file)]


def test_a_network_learns_to_find_a_square_without_labels(tmp_path, tiny, squares):
    settings = tiny(steps=150, learning_rate=0.01, k=2)
    network = finish(train_network(squares, tmp_path, settings))
    flow = torch.tensor(squares[-1][:1]).float()
    truth = (flow - flow[..., :1, :1]).abs().sum(2) > 1
    found = network(flow, 2).argmax(2) == 1
    assert (found & truth).sum() / (found | truth).sum() > 0.7


def test_a_cancelled_run_resumes_to_the_very_same_weights(tmp_path, tiny, squares):
    whole = finish(train_network(squares, tmp_path / "whole", tiny()))
    job = train_network(squares, tmp_path, tiny())
    losses = [next(job).loss, next(job).loss]
    job.close()
    steps = []
    resumed = finish(train_network(squares, tmp_path, tiny()), steps.append)
    assert steps[0].done == 3
    assert same_weights(whole, resumed)
    losses += [step.loss for step in steps if step.loss is not None]
    assert column(tmp_path / "seed-0.csv", "loss") == pytest.approx(losses)


def test_other_data_settings_or_starting_weights_do_not_resume(tmp_path, tiny, squares):
    network = finish(train_network(squares, tmp_path, tiny(steps=2)))
    for examples, settings, start in [
        (squares[::-1], tiny(steps=2), None),
        (squares, tiny(steps=2, k=3), None),
        (squares, tiny(steps=2), network),
    ]:
        assert next(train_network(examples, tmp_path, settings, start)).done == 1


def test_the_seed_with_the_lowest_held_out_loss_is_kept(tmp_path, tiny, squares):
    settings = tiny(steps=1, seeds=(0, 1, 2))
    network = finish(train_network(squares, tmp_path, settings))
    losses = column(tmp_path / "held-out.csv", "loss")
    assert len(set(losses)) == 3
    assert Run(settings, 0, network).loss_on(squares[-1]) == pytest.approx(min(losses))


def test_held_out_examples_are_never_trained_on(tmp_path, tiny, squares):
    changed = [*squares[:-1], np.zeros_like(squares[-1])]
    networks = [finish(train_network(e, tmp_path, tiny(batch=16))) for e in (squares, changed)]
    assert same_weights(*networks)


def test_every_ablation_changes_what_is_learned(tmp_path, tiny, squares):
    start = finish(train_network(squares, tmp_path, tiny(steps=1)))
    # Six frames, since with fewer than five the spline is itself linear.
    squares = [example[:, [0, 1, 2, 3, 0, 1]] for example in squares]
    squares = [e * np.array([1, 2, 3, 3, 2, 1], e.dtype)[:, None, None, None] for e in squares]
    switches = [
        {},
        {"consistency": "none"},
        {"consistency": "product"},
        {"time_model": "linear"},
        {"reconstruction": "paper"},
    ]
    losses = {Run(tiny(**switch), 0, start).step(squares) for switch in switches}
    plain = tiny().network.model_copy(update={"decoder_layers": 0})
    losses.add(Run(tiny(network=plain), 0, None).step(squares))
    assert len(losses) == 6
    assert np.isfinite(list(losses)).all()
