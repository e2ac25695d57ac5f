"""These run the real DINOv2 and SAM 2 models, which are downloaded on first use."""

import os
import subprocess
import sys

import numpy as np
import pytest

from napari_ltms.errors import LtmsError
from napari_ltms.io.flow import as_flow
from napari_ltms.jobs.click import Clicker
from napari_ltms.jobs.propagate import propagate
from napari_ltms.jobs.refine import refine
from napari_ltms.models.pretrained import fetch_model
from napari_ltms.progress import finish
from napari_ltms.settings import ModelSettings, PropagateSettings, SegmentSettings
from napari_ltms.video.clip import Clip
from tests.staging import clip_of, ids, iou, line, main_id, project_of, segmented, stage


@pytest.fixture(scope="module")
def scene():
    video, truth = stage(
        [line((40, 28), (66, 30), 6), line((115, 66), (103, 64), 6)], pan=1, radius=16
    )
    return clip_of(video), truth


def test_best_outlines_each_object_closely(tmp_path, scene):
    clip, truth = scene
    found = segmented(tmp_path, clip, quality="best")
    assert len(ids(found)) == 2
    assert all(iou(found == main_id(found, truth == i), truth == i) > 0.9 for i in (1, 2))


def test_refine_sharpens_rough_masks_and_keeps_ids_and_strokes(tmp_path, scene):
    clip, truth = scene
    rough = np.roll(truth, (3, 3), (1, 2)) * 4
    folder = str(finish(fetch_model(ModelSettings().sam)))
    with project_of(tmp_path, clip, rough) as project:
        project.paint(0, truth[0] == 1, 0)
        finish(refine(project, clip, SegmentSettings(models=ModelSettings(sam=folder))))
        found = np.asarray(project.labels)
    assert not found[0][truth[0] == 1].any()
    assert iou(found[1:] == 4, truth[1:] == 1) > 0.9 > iou(rough == 4, truth == 1)
    assert iou(found == 8, truth == 2) > 0.9


def test_propagate_follows_a_mask_both_ways(tmp_path, scene):
    clip, truth = scene
    with project_of(tmp_path, clip) as project:
        project.paint(2, truth[2] == 2, 3)
        finish(propagate(project, clip, PropagateSettings(quality="best")))
        assert iou(np.asarray(project.labels) == 3, truth == 2) > 0.9


def test_clicks_and_boxes_give_masks(scene):
    clip, truth = scene
    clicker = Clicker(clip, ModelSettings())
    assert iou(clicker.mask(0, [(40, 28, True)]), truth[0] == 1) > 0.85
    assert iou(clicker.mask(0, box=(133, 84, 97, 48)), truth[0] == 2) > 0.85
    assert not clicker.mask(0, [(40, 28, True), (115, 66, False)])[66, 115]


def test_best_needs_images(tmp_path):
    with pytest.raises(LtmsError, match="only flow"):
        segmented(tmp_path, Clip(None, as_flow(np.zeros((3, 8, 8, 2), np.float32))), quality="best")


def test_a_wrong_model_is_named(tmp_path, scene):
    features = ModelSettings().features
    for sam, cause in (
        (str(tmp_path), "no config.json"),
        (features, "not SAM 2"),
        ("/a/b", "neither"),
    ):
        with pytest.raises(LtmsError, match=cause):
            segmented(tmp_path, scene[0], quality="best", models=ModelSettings(sam=sam))


def fetch_afresh(cache, **environment):
    code = (
        "from napari_ltms.models.pretrained import fetch_model\n"
        "for progress in fetch_model('facebook/dinov2-small'): print(progress)"
    )
    environment = os.environ | {"HF_HUB_CACHE": str(cache)} | environment
    return subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )


def test_offline_the_message_says_what_to_do(tmp_path):
    assert "Connect once, or copy" in fetch_afresh(tmp_path, HF_HUB_OFFLINE="1").stderr


def test_the_first_download_shows_its_size(tmp_path):
    assert "(89 MB)" in fetch_afresh(tmp_path).stdout
