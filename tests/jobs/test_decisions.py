import json

import numpy as np
import pytest

import napari_ltms as ltms
from napari_ltms.cli.main import run
from napari_ltms.jobs.segment import segment
from napari_ltms.progress import finish
from napari_ltms.project.values import LINKS, Link
from tests.staging import clip_of, line, main_id, project_of, stage

FRAMES = 24


@pytest.fixture(scope="module")
def scene():
    paths = [line((25, 25), (120, 25), FRAMES), line((130, 68), (35, 68), FRAMES)]
    video, truth = stage(paths)
    return clip_of(video), truth


def listed(project):
    return [(doubt.kind, doubt.frame, doubt.objects) for doubt in ltms.doubts(project)]


def ids_on(project, truth):
    return [[main_id(project.labels[t], truth[t] == i) for i in (1, 2)] for t in range(FRAMES)]


def test_doubts_come_worst_first_and_follow_edits(tmp_path, scene):
    clip, truth = scene
    labels = truth.copy()
    labels[3:5][truth[3:5] == 2] = 0
    labels[18:][truth[18:] == 1] = 3
    labels[8:, :4, :4] = 4  # comes in over the border
    with project_of(tmp_path, clip, labels) as project:
        links = [
            Link(12, 75, 25, 2),
            Link(12, 80, 68, 2),
            Link(13, 79, 25, 3),
            Link(20, 48, 68, 50),
        ]
        project.set_value(LINKS, links, "Link")
        assert listed(project) == [
            ("death", 17, (1, 3)),
            ("crossing", 12, (1, 2)),
            ("gap", 5, (2,)),
        ]
        ltms.swap(project, 1, 2)
        assert listed(project) == [
            ("death", 17, (2, 3)),
            ("crossing", 12, (1, 2)),
            ("gap", 5, (1,)),
        ]
        ltms.join(project, 2, 3)
        ltms.accept(project, ltms.doubts(project)[1])
        assert listed(project) == [("crossing", 12, (1, 2))]
        ltms.swap(project, 1, 2, 12)
        assert listed(project) == []
        project.undo()
        assert listed(project) == [("crossing", 12, (1, 2))]


def test_a_division_is_no_doubt(tmp_path, scene):
    clip, truth = scene
    labels = truth.copy()
    labels[:10][truth[:10] == 2], labels[10:][truth[10:] == 1] = 0, 3
    with project_of(tmp_path, clip, labels) as project:
        assert len(listed(project)) == 2
        with project.draft("Link") as draft:
            draft.set_parent(2, 1)
            draft.set_parent(3, 1)
            draft.commit()
        assert listed(project) == []


def test_a_mother_ends_where_she_is_said_to_divide(tmp_path, scene):
    clip, truth = scene
    labels = truth.copy()
    labels[:10][truth[:10] == 2] = 0
    with project_of(tmp_path, clip, labels) as project:
        with pytest.raises(ltms.LtmsError, match="not there before"):
            ltms.set_mother(project, 1, 2)
        ltms.set_mother(project, 2, 1)
        for _ in range(2):
            family = [(one.parent, one.span) for one in project.objects.values()]
            assert family == [(0, range(10)), (1, range(10, FRAMES)), (1, range(10, FRAMES))]
            ltms.link_objects(project, source=clip)
        ltms.set_mother(project, 2, 0)
        assert project.objects[2].parent == 0


@pytest.mark.parametrize(("job", "frame"), [("link", 6), ("link", 18), ("segment", 6)])
@pytest.mark.parametrize("decision", ["swap", "split", "accept"])
def test_a_decision_that_the_linker_would_not_make_survives_it(
    tmp_path, scene, decision, job, frame
):
    clip, truth = scene
    labels = truth.copy()
    if decision == "accept":
        labels[frame:][truth[frame:] == 1] = 3
    with project_of(tmp_path, clip, labels) as project:
        if decision == "swap":
            ltms.swap(project, 1, 2, frame)
        elif decision == "split":
            ltms.split_from(project, 1, frame)
        else:
            ltms.accept(project, *ltms.doubts(project))
        decided = ids_on(project, truth)
        assert decided[frame - 1] != decided[frame]
        if job == "link":
            ltms.link_objects(project, source=clip)
        else:
            finish(segment(project, clip, ltms.SegmentSettings(device="cpu")))
        assert ids_on(project, truth) == decided
        assert listed(project) == []


def test_a_join_that_the_linker_would_not_make_survives_it(tmp_path, scene):
    clip, truth = scene
    labels = truth.copy()
    labels[8:][truth[8:] == 1] = labels[:10][truth[:10] == 2] = 0
    with project_of(tmp_path, clip, labels) as project:
        ltms.join(project, 1, 2)
        ltms.link_objects(project, source=clip)
        assert np.array_equal(project.labels, labels > 0)
        assert listed(project) == []


def test_the_commands(tmp_path, scene, capsys):
    clip, truth = scene
    labels = truth.copy()
    labels[18:][truth[18:] == 1] = 3
    labels[3:5][truth[3:5] == 2] = 0
    with project_of(tmp_path, clip, labels) as project:
        path = str(project.file)

    def output(command, *arguments, status=0):
        assert run([command, path, *map(str, arguments)]) == status
        return "".join(capsys.readouterr())

    assert "1 ends, and 3 begins" in output("doubts")
    assert "both in frame 0" in output("join", 1, 2, status=1)
    assert "nothing to swap" in output("swap", 1, 2, "--frame", 99, status=1)
    assert "no doubt" in output("accept", 2, "--frame", 9, status=1)
    output("join", 1, 3)
    assert [one["kind"] for one in json.loads(output("doubts", "--json"))] == ["gap"]
    output("accept", 2, "--frame", 5)
    output("swap", 1, 2, "--frame", 10)
    assert output("split", 1, "--frame", 20) == "4\n"
    assert output("doubts") == "No doubts.\n"
    with ltms.Project.open(path) as project:
        assert ids_on(project, truth)[9::6] == [[1, 2], [2, 1], [2, 4]]
