import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from napari_ltms.models.scenes.compose import random_scene
from napari_ltms.models.scenes.pictures import photograph
from napari_ltms.models.scenes.render import Layer, render, similarity
from napari_ltms.video.warp import warp

SIZE = (48, 84)


def square(side, alpha=255):
    return np.pad(np.full((side, side, 4), (200, 0, 0, alpha), np.uint8), ((1, 1), (1, 1), (0, 0)))


def test_the_front_layer_owns_the_label_and_the_flow():
    t = np.arange(3.0)
    layers = [
        Layer(photograph("gravel"), similarity(y=-t)),
        Layer(square(10), similarity(9 + 2 * t, 9), label=1),
        Layer(square(10), similarity(14 + 0 * t, 9 + 3 * t), label=2),
        Layer(square(10, alpha=100), similarity(50 + 5 * t, 20)),
    ]
    scene = render(layers, SIZE, np.random.default_rng(0))
    assert np.bincount(scene.labels[0].ravel())[1:].tolist() == [50, 100]
    for label, motion in enumerate([(0, -1), (2, 0), (0, 3)]):
        assert np.allclose(scene.flow[scene.labels[:-1] == label], motion, atol=1e-4)


def test_ripples_show_in_the_frames_but_not_in_the_flow():
    still = similarity(np.zeros(2))
    scene = render([Layer(photograph("gravel"), still, ripple=2)], SIZE, np.random.default_rng(0))
    assert np.abs(np.diff(scene.frames.astype(int), axis=0)).mean() > 1
    assert not scene.flow.any()


@given(seed=st.integers(0, 10**6), objects=st.integers(0, 4), rough=st.booleans())
def test_exact_flow_carries_each_label_to_the_next_frame(seed, objects, rough):
    rng = np.random.default_rng(seed)
    scene = render(random_scene(SIZE, 3, rng, objects, rough), SIZE, rng)
    assert np.isfinite(scene.flow).all()
    assert scene.labels.max() <= objects
    moving = scene.labels[0] > 0
    arrived = warp((scene.labels[1] > 0).astype(np.float32), scene.flow[0]) > 0.25
    assert np.count_nonzero(moving & ~arrived) <= 10 + 0.25 * moving.sum()
