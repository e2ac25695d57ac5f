"""What a job can leave in a draft beside masks, and how it settles provisional ids."""

import numpy as np
import pytest

import napari_ltms as ltms
from napari_ltms.errors import LtmsError
from napari_ltms.project.project import Project
from napari_ltms.project.values import Link
from tests.project.editing import SHAPE, blocks, dab, write


def reopened(project):
    project.close()
    return Project.open(project.file)


def parents(project):
    return {label: one.parent for label, one in project.objects.items() if one.parent}


@pytest.fixture
def family(project):
    """1 divides into 2 and 3 at frame 2, and 3 gives 4 at frame 3. 5 is there throughout."""
    labels = blocks((1, 0, 10), (5, 25, 30))
    labels[2:] = blocks((2, 0, 4), (3, 6, 10), (5, 25, 30))[2:]
    labels[3, 6:18, 12:15] = 4
    with project.draft("Segment") as draft:
        for frame, image in enumerate(labels):
            draft.write(frame, image)
        for child, parent in {2: 1, 3: 1, 4: 3}.items():
            draft.set_parent(child, parent)
        draft.rename(2, "left")
        draft.commit()
    return project


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (lambda p: ltms.merge(p, [1], into=5), {2: 5, 3: 5, 4: 3}),
        (lambda p: ltms.merge(p, [1], into=2), {3: 2, 4: 3}),
        (lambda p: ltms.merge(p, [3], into=2), {2: 1, 4: 2}),
        (lambda p: ltms.merge(p, [1], into=4), {2: 4, 3: 4}),
        (lambda p: ltms.delete(p, [1]), {4: 3}),
        (lambda p: ltms.delete(p, [3], start=3), {2: 1, 3: 1, 4: 3}),
        (lambda p: ltms.swap(p, 1, 5, start=1), {2: 5, 3: 5, 4: 3}),
        (lambda p: ltms.swap(p, 3, 4), {2: 1, 4: 1, 3: 4}),
        (lambda p: ltms.split_from(p, 1, 1), {2: 6, 3: 6, 4: 3}),
        (lambda p: p.rename(2, "other"), {2: 1, 3: 1, 4: 3}),
    ],
)
def test_parents_follow_edits_of_objects(family, edit, expected):
    edit(family)
    with reopened(family) as project:
        assert parents(project) == expected
        project.undo()
        assert (parents(project), project.objects[2].name) == ({2: 1, 3: 1, 4: 3}, "left")


def test_links_are_replaced_by_range_and_follow_the_history(project):
    first = [Link(0, 1.5, 2, 0.1), Link(2, 3, 4, np.inf), Link(3, 5, 6, 0.3)]
    for frames, links in [(range(4), first), (range(1, 3), [Link(1, 7, 8, np.float32(0.5))])]:
        with project.draft("Segment") as draft:
            draft.record_links(frames, links)
            draft.commit()
    with reopened(project) as project:
        assert project.links() == [first[0], Link(1, 7, 8, 0.5), first[2]]
        project.undo()
        assert project.links() == first
        project.undo()
        assert project.links() == []
        project.redo()
        assert project.links() == first


def test_provisional_ids_are_settled_and_given_back(project):
    dab(project, 1, 1, (6, 0))
    with project.draft("Segment") as draft:
        for frame in range(SHAPE[0]):
            labels = blocks((draft.new_id(), 0, 10), (draft.new_id(), 20, 25))[0]
            draft.write(frame, labels, raw=np.ones((2, 2), int))
            if frame == 1:
                draft.checkpoint(b"")
        project.release(1)
        dab(project, 1, 1, (6, 21))
        for frame in range(SHAPE[0]):
            draft.relabel(frame, {3: 0, 4: 2, 5: 3, 6: 2, 7: 3, 8: 2, 9: 3})
        draft.release_ids()
        assert draft.new_id() == 4
        draft.commit()
    expected = blocks((2, 0, 10), (3, 20, 25))
    expected[0, :, 20:], expected[1, 6:9, 21:24] = 0, 1
    np.testing.assert_array_equal(project.labels, expected)
    assert np.all(np.asarray(project.raw_segments) == 1)
    assert project.new_id() == 4


def test_a_resumed_draft_is_as_it_was_at_its_checkpoint(project, monkeypatch):
    monkeypatch.setattr("napari_ltms.project.draft.BUFFERED_FRAMES", 1)
    with project.draft("Segment", "key") as draft:
        draft.write(0, labels := blocks((draft.new_id(), 0, 10), (draft.new_id(), 20, 25))[0])
        draft.set_parent(2, 1)
        draft.record_links(range(1), [Link(0, 1, 2, 3)])
        draft.checkpoint(b"written")
        draft.relabel(0, {1: 2, 2: 1})
        draft.set_parent(1, 2)
    with reopened(project) as project:
        assert project.new_id() == 3
        with project.draft("Segment", "key") as draft:
            draft.commit()
        np.testing.assert_array_equal(project.labels[0], labels)
        assert (parents(project), project.links()) == ({2: 1}, [Link(0, 1, 2, 3)])


def test_undo_during_a_job_stops_at_the_step_before_it(project):
    write(project, blocks((1, 0, 10)))
    with project.draft("Propagate") as draft:
        draft.write(0, blocks((2, 0, 10))[0])
        dab(project, 1, 3)
        assert project.undo().name == "Paint"
        with pytest.raises(LtmsError, match="Propagate is still running"):
            project.undo()
        draft.commit()
    assert project.history == ["Segment", "Propagate"]
