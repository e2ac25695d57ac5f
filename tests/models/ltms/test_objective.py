import numpy as np
import pytest
import torch
import torch.nn.functional as F

from napari_ltms.models.ltms.augment import augmented_batch
from napari_ltms.models.ltms.config import TrainSettings
from napari_ltms.models.ltms.features import length
from napari_ltms.models.ltms.objective import training_loss


def loss_of(labels, flow, **switches):
    logits = 12.0 * F.one_hot(labels, 4).movedim(-1, 1)
    return training_loss(logits[None], flow[None], TrainSettings(**switches)).item()


@pytest.mark.parametrize("reconstruction", ["mixture", "paper"])
def test_true_masks_cost_least_then_merged_objects_then_none(two_boxes, reconstruction):
    flow, labels = two_boxes
    true, merged, none = (
        loss_of(labels.clamp_max(most), flow, reconstruction=reconstruction) for most in (2, 1, 0)
    )
    assert true + 0.01 < merged < none


def test_the_first_segment_is_the_background(two_boxes):
    flow, labels = two_boxes
    assert loss_of(labels, flow) + 0.5 < loss_of((labels + 1) % 3, flow)


@pytest.mark.parametrize("consistency", ["difference", "product"])
def test_each_consistency_term_charges_for_flicker(two_boxes, consistency):
    flow, steady = two_boxes
    flicker = steady.clone()
    flicker[::2][steady[::2] == 2] = 3

    def term(labels):
        with_term = loss_of(labels, flow, consistency=consistency)
        return with_term - loss_of(labels, flow, consistency="none")

    assert term(flicker) > term(steady) + 0.01


def test_splines_follow_a_surge_that_the_linear_model_cannot(two_boxes):
    flow, labels = two_boxes
    flow = flow * torch.tensor([1, 2, 2.6, 2.6, 2, 1]).view(-1, 1, 1, 1)
    spline, linear = (
        loss_of(labels, flow, reconstruction="paper", time_model=model)
        for model in ("spline", "linear")
    )
    assert spline < 0.25 * linear


def test_still_flow_gives_a_finite_gradient_towards_the_background():
    logits = torch.zeros(1, 3, 4, 8, 8, requires_grad=True)
    training_loss(logits, torch.zeros(1, 3, 2, 8, 8), TrainSettings()).backward()
    assert (logits.grad[:, :, 0] < 0).all()
    assert (logits.grad[:, :, 1:] > 0).all()


def test_augmentation_corrupts_some_inputs_and_never_the_targets(squares):
    shown, target = augmented_batch(squares * 4, np.random.default_rng(0), torch.device("cpu"))
    # The squares' flow is the same in every frame, so any corruption would show as a change.
    assert target.diff(dim=1).abs().max() < 0.01 < target.abs().max()
    blank = length(shown).amax((2, 3, 4)) == 0
    assert blank.any()
    assert not blank.all(1).any()
