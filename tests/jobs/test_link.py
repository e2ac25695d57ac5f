import numpy as np
import pytest

from napari_ltms.errors import LtmsError
from napari_ltms.jobs.exchange.import_labels import import_labels
from napari_ltms.jobs.link import link
from napari_ltms.progress import finish
from napari_ltms.settings import LinkSettings
from tests.link.scenes import draw, score
from tests.staging import clip_of, ids, line, project_of


@pytest.fixture
def cells():
    return draw([line((20, y), (120, y + 6), 30) for y in (12, 36, 60)])


def shuffled(truth):
    """With other ids in every frame, as a tool that sees one frame at a time gives."""
    random = np.random.default_rng(0)
    return np.stack([np.append(0, random.permutation(3) + 1)[labels] for labels in truth])


def linked(project, clip, **settings):
    finish(link(project, clip, LinkSettings(**settings)))
    return np.asarray(project.labels)


@pytest.mark.parametrize("spoil", [shuffled, np.sign], ids=["ids by frame", "no ids"])
def test_masks_get_consistent_ids_in_one_step(tmp_path, cells, spoil):
    clip, truth = clip_of(cells[0]), cells[1]
    with project_of(tmp_path, clip, spoil(truth)) as project:
        found = linked(project, clip)
        assert ids(found) == [1, 2, 3]
        assert score(found, truth) == 100
        assert ((found > 0) == (truth > 0)).all()
        project.undo()
        assert (np.asarray(project.labels) == spoil(truth)).all()


def test_imported_masks_are_linked_and_keep_the_ids_that_a_person_gave(tmp_path, cells):
    clip, masks = clip_of(cells[0]), shuffled(cells[1])
    with project_of(tmp_path, clip) as project:
        finish(import_labels(project, masks, range(30)))
        project.paint(9, cells[1][9] == 2, 40)
        found = linked(project, clip)
        assert score(found, cells[1]) == 100
        assert (found[cells[1] == 2] == 40).all()
        assert len(project.keyframes()) == 30


def test_the_ids_of_a_confirmed_frame_spread(tmp_path, cells):
    clip, masks = clip_of(cells[0]), shuffled(cells[1])
    with project_of(tmp_path, clip, masks) as project:
        project.confirm(17)
        found = linked(project, clip)
        assert (found[17] == masks[17]).all()
        assert score(found, cells[1]) == 100


def test_two_confirmed_frames_overrule_a_link_at_the_crossing(tmp_path):
    video, truth = draw([line((20, 36), (120, 44), 50), line((120, 38), (20, 42), 50)])
    masks = truth.copy()
    masks[45:] = np.array([0, 2, 1])[masks[45:]]
    with project_of(tmp_path, clip := clip_of(video), masks) as project:
        project.confirm(2)
        project.confirm(47)
        found = linked(project, clip)
        assert (found[:18] == truth[:18]).all()
        assert (found[32:] == np.array([0, 2, 1])[truth[32:]]).all()


def test_divisions_reach_the_project(tmp_path):
    mother = line((40, 40), (60, 40), 12)
    video, truth = draw([np.vstack([mother, line((60, 40), (80, y), 15)]) for y in (10, 70)])
    with project_of(tmp_path, clip := clip_of(video), np.sign(truth)) as project:
        linked(project, clip, divisions=True)
        assert {label: o.parent for label, o in project.objects.items()} == {1: 0, 2: 1, 3: 1}


def test_a_project_with_no_masks_is_refused(tmp_path, cells):
    clip = clip_of(cells[0])
    with project_of(tmp_path, clip) as project, pytest.raises(LtmsError, match="no masks to link"):
        linked(project, clip)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"count": 0}, "count"),
        ({"count_per_region": (1,)}, "0 regions"),
        ({"count": 2, "divisions": True}, "no fixed count"),
        ({"min_size": 9, "max_size": 3}, "below the least"),
    ],
)
def test_knowledge_that_cannot_hold_is_refused(values, cause):
    with pytest.raises(LtmsError, match=cause):
        LinkSettings(**values)
