import copy

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from napari.components import ViewerModel
from napari.layers import Labels

from napari_ltms.gui.layers.masks import MaskLayer
from napari_ltms.gui.layers.placement import Placement
from napari_ltms.project.project import Project
from tests.gui.driving import drag
from tests.project.editing import write

SHAPE = (5, 40, 60)


@pytest.fixture
def model():
    return ViewerModel()


@pytest.fixture
def layer(tmp_path, model):
    with Project.create(tmp_path / "masks.ltms", SHAPE) as project:
        layer = model.add_layer(MaskLayer(project, None, Placement(), "masks"))
        layer.mode, layer.brush_size = "paint", 5
        yield layer


points = st.tuples(st.integers(-5, 45), st.integers(-5, 65))
strokes = st.tuples(
    st.sampled_from(["paint", "erase", "fill"]),
    st.integers(1, 3),
    st.booleans(),
    st.lists(points, min_size=1, max_size=4),
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=12)
@given(st.lists(strokes, min_size=1, max_size=4))
def test_tools_do_what_they_do_on_a_plain_layer(model, layer, strokes):
    plain = model.add_layer(Labels(np.array(layer.data)))
    for mode, label, preserve, path in strokes:
        for one in (layer, plain):
            one.mode, one.selected_label, one.preserve_labels = mode, label, preserve
            one.brush_size, one._prev_selected_label = 5, None
            drag(one, [(2, *point) for point in path])
    np.testing.assert_array_equal(layer.project.labels, plain.data)
    np.testing.assert_array_equal(layer._slice.image.view, plain.data[2])
    model.layers.remove(plain)


def test_each_gesture_is_one_step_of_the_projects_history(layer):
    drag(layer, [(2, 5, 5), (2, 5, 30), (2, 20, 30)])
    first = np.array(layer.data)
    drag(layer, [(2, 30, 5), (2, 30, 30)])
    layer.undo()
    np.testing.assert_array_equal(layer.project.labels, first)
    layer.undo()
    assert layer.project.undo() is None
    assert not layer._slice.image.view.any()
    layer.redo()
    np.testing.assert_array_equal(layer.project.labels, first)


def test_a_stroke_asserts_pixels_that_had_its_label_already(layer):
    with layer.project.draft("Segment") as draft:
        draft.write(2, np.ones(SHAPE[1:], np.uint16))
        draft.commit()
    drag(layer, [(2, 10, 10), (2, 10, 20)])
    asserted = layer.project.guidance(2).asserted
    assert asserted[10, 10:21].all()
    assert not asserted[20:].any()


def start_lasso(layer):
    layer._begin_stroke()
    layer._draw(1, np.array([2, 5, 5]), np.array([2, 5, 30]))
    layer.refresh()
    assert layer._slice.image.raw[5, 20] == 1


@pytest.mark.parametrize("label_under_it", [0, 1])
def test_an_abandoned_lasso_leaves_nothing_and_takes_nothing(layer, label_under_it):
    project = layer.project
    masks = np.zeros(SHAPE, np.uint16)
    masks[2, :20] = label_under_it
    masks[3] = 2
    write(project, masks)
    start_lasso(layer)
    masks[4] = 3
    write(project, masks)  # a job ends meanwhile
    layer._abort_stroke()
    np.testing.assert_array_equal(project.labels, masks)
    np.testing.assert_array_equal(layer._slice.image.raw, masks[2])
    assert not project.keyframes()
    assert project.redo() is None


def test_a_closed_lasso_is_one_step_whatever_came_in_between(layer):
    start_lasso(layer)
    layer.project.confirm(0)
    layer.paint_polygon([(2, 5, 5), (2, 5, 30), (2, 30, 30)], 1)
    layer._commit_stroke()
    assert layer.project.labels[2, 4, 10] == layer.project.labels[2, 15, 25] == 1
    layer.undo()
    assert list(layer.project.keyframes()) == [0]
    assert not layer.project.labels[2].any()


def test_a_dab_paints_only_its_own_frame(model, layer):
    layer.n_edit_dimensions = 3
    drag(layer, [(2, 10, 10)])
    assert list(layer.project.keyframes()) == [2]
    drag(layer, [(2, 20, 20), (4, 20, 30)])
    assert list(layer.project.keyframes()) == [2, 4]


@pytest.mark.parametrize("view", [{"ndisplay": 3}, {"order": (1, 0, 2)}])
def test_views_of_time_neither_read_the_volume_nor_paint(model, layer, view):
    reads = []
    read = layer.data._read
    layer.data._read = lambda frame: reads.append(frame) or read(frame)
    model.dims.update(view)
    layer._draw(1, np.array([2, 10, 10]), np.array([2, 10, 10]))
    assert reads == []
    assert not layer.project.keyframes()


def test_assignments_are_edits_of_the_project(layer):
    expected = np.zeros(SHAPE, np.uint16)
    for target in (layer.data, expected):
        target[1, 2:5] = 3
        target[::-2, 7, :3] = np.arange(9).reshape(3, 3)
        target[..., 9] = 4
    layer.data_setitem((np.array([0, 2]), np.array([1, 1]), np.array([5, 6])), 7)
    expected[[0, 2], 1, [5, 6]] = 7
    np.testing.assert_array_equal(layer.project.labels, expected)
    layer.data = np.ones(SHAPE, int)
    assert layer.project.labels[:].all()
    layer.undo()
    np.testing.assert_array_equal(layer.project.labels, expected)


def test_a_refused_stroke_is_reported_and_not_shown(layer):
    errors = []
    layer.events.refused.connect(lambda event: errors.append(str(event.error)))
    with layer.project.draft("Merge", role="person"):
        drag(layer, [(2, 10, 10)])
    assert errors[0].startswith("Merge is still running")
    assert not layer._slice.image.view.any()


def test_napari_treats_it_as_labels(layer):
    assert layer.as_layer_data_tuple()[2] == "labels"
    assert isinstance(copy.deepcopy(layer.data), np.ndarray)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.slices(SHAPE[1]), st.slices(SHAPE[2]))
def test_a_part_of_a_frame_reads_as_from_an_array(layer, rows, columns):
    image = np.random.default_rng(0).integers(0, 3, SHAPE[1:], np.uint16)
    layer.data[2] = image
    assert np.array_equal(layer.data[2, rows, columns], image[rows, columns])
    assert np.array_equal(layer.data[2:3, rows, columns], image[None, rows, columns])
