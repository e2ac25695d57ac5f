import numpy as np

from napari_ltms.models.scenes import corpus
from napari_ltms.progress import finish


def test_estimated_flow_resembles_exact_flow_on_the_same_grid(tmp_path):
    scenes = np.array(finish(corpus.generate_corpus(tmp_path, 4)), np.float32)
    assert scenes.shape == (4, 2, corpus.FLOWS_PER_SCENE, 2, *corpus.GRID)
    error = np.abs(scenes[:, 0] - scenes[:, 1])
    assert 0 < np.median(error) < 0.3 * np.median(np.abs(scenes[:, 1]))


def test_generation_resumes_after_its_last_whole_shard(tmp_path, monkeypatch):
    monkeypatch.setattr(corpus, "SCENES_PER_SHARD", 2)
    job = corpus.generate_corpus(tmp_path / "resumed", 3)
    assert [next(job).done for _ in range(3)] == [1, 2, 3]
    job.close()
    steps = []
    resumed = finish(corpus.generate_corpus(tmp_path / "resumed", 3), steps.append)
    assert [step.done for step in steps] == [3]
    assert np.array_equal(resumed, finish(corpus.generate_corpus(tmp_path / "whole", 3)))
