import json
import shutil

import numpy as np
import pytest
from PIL import Image
from vos_benchmark import benchmark

from napari_ltms import FileError, Project, evaluate
from napari_ltms.cli.main import run
from napari_ltms.io.masks.colours import voc_palette
from napari_ltms.jobs.exchange.export import export_labels
from napari_ltms.progress import finish
from tests.footage import moving_labels
from tests.jobs.exchange.importing import coco, corners, save_text, square

TRUTH = moving_labels()


def save(labels, path, name="davis"):
    return finish(export_labels(labels, name, path))


def test_a_folder_of_sequences_agrees_with_vos_benchmark(tmp_path):
    for shift, name in enumerate(("cat", "dog.2"), 1):
        save(TRUTH > 0, tmp_path / "truth" / name)
        save(np.roll(TRUTH, 2 * shift, axis=2) > 0, tmp_path / "ours" / name)
    result = evaluate(tmp_path / "ours", tmp_path / "truth")
    scorer = benchmark.VideoEvaluator(str(tmp_path / "truth"), str(tmp_path / "ours"))
    for name in ("cat", "dog.2"):
        _, j, f = scorer(name)
        score = result.sequences[name]
        assert (score.j.mean, score.f.mean) == pytest.approx((j[1] / 100, f[1] / 100))
    assert result.mean.j.mean == pytest.approx(
        np.mean([s.j.mean for s in result.sequences.values()])
    )
    assert evaluate(tmp_path / "ours" / "cat", tmp_path / "truth").sequences.keys() == {"cat"}
    shutil.rmtree(tmp_path / "ours" / "cat")
    with pytest.raises(FileError, match="no sequence 'cat'"):
        evaluate(tmp_path / "ours", tmp_path / "truth")


def test_protocols(tmp_path):
    truth = save(TRUTH, tmp_path / "truth")
    with Project.create(tmp_path / "a.ltms", TRUTH.shape) as project:
        draft = project.draft("Segment")
        for frame, labels in enumerate(TRUTH):
            draft.write(frame, labels * 0, raw=labels + 1)
        draft.commit()
    assert evaluate(tmp_path / "a.ltms", truth).mean.j.mean == pytest.approx(1 / 6)
    assert evaluate(tmp_path / "a.ltms", truth, "paper").mean.j.mean == 1
    renamed = save(TRUTH * 3, tmp_path / "a.tif", "tiff")
    result = evaluate(renamed, truth, "bootstrap")
    assert [score.j.mean for score in result.objects["truth"]] == [1, 1, 1]
    assert result.bootstrap_iou == {"truth": 1}


def test_sparse_truth_and_formats_that_omit_empty_frames(tmp_path):
    labels = TRUTH.copy()
    labels[-3:] = 0
    truth = save(labels, tmp_path / "truth")
    assert evaluate(save(labels, tmp_path / "a.txt", "mots-text"), truth, "multi").mean.j.mean == 1
    for frame in (0, 1, 4):
        (truth / f"{frame:05d}.png").unlink()
    assert evaluate(save(labels, tmp_path / "all"), truth, "multi").mean.j.mean == 1


def test_flows_alone_give_one_mask_fewer(tmp_path):
    ours, truth = save(TRUTH[:-1], tmp_path / "ours"), save(TRUTH, tmp_path / "truth")
    assert evaluate(ours, truth).mean.j.mean == 1


def test_void_is_left_out(tmp_path):
    truth = save(TRUTH, tmp_path / "truth")
    image = Image.fromarray(np.where(TRUTH[2] == 1, 255, TRUTH[2]).astype(np.uint8))
    image.putpalette(voc_palette().tobytes())
    image.save(truth / "00002.png")
    assert evaluate(save(TRUTH, tmp_path / "ours"), truth).mean.j.mean == 1


@pytest.mark.parametrize(
    ("labels", "cause"),
    [(TRUTH[:5], "no mask for the true frame 00005"), (TRUTH[:, :40], "64x40 masks")],
)
def test_masks_that_do_not_match(tmp_path, labels, cause):
    with pytest.raises(FileError, match=cause):
        evaluate(save(labels, tmp_path / "ours"), save(TRUTH, tmp_path / "truth"))


def test_a_missing_frame_shifts_no_others(tmp_path):
    ours = save(TRUTH, tmp_path / "ours")
    (ours / "00003.png").unlink()
    with pytest.raises(FileError, match="00003"):
        evaluate(ours, save(TRUTH, tmp_path / "truth"))


def test_frames_that_nobody_labelled_are_not_scored(tmp_path):
    ours = save(np.array([square(frame) for frame in range(6)]), tmp_path / "ours")
    names = [f"{frame:05d}.jpg" for frame in range(6)]
    truth = save_text(tmp_path / "truth.json", coco(names, [(2, corners(2), {})]))
    assert evaluate(ours, truth).mean.j.mean == 1
    assert evaluate(ours, truth, empty_frames="clear").mean.j.mean == 1 / 4


def test_either_side_takes_the_option_that_its_message_names(tmp_path, capsys):
    whole, some = (
        save(TRUTH, tmp_path / "whole", "tiff"),
        save(TRUTH[::2], tmp_path / "some", "tiff"),
    )
    with pytest.raises(FileError, match=r"--frame-step\.$"):
        evaluate(whole, some)
    assert evaluate(whole, some, frame_step=2).mean.j.mean == 1
    late = save(TRUTH, tmp_path / "late")
    for frame in (7, 0):
        (late / f"{frame:05d}.png").unlink()
    for file in list(late.iterdir()):
        file.rename(file.with_stem(str(int(file.stem) + 100)))
    with pytest.raises(FileError, match=r"--first-frame.*--options-for predicted"):
        evaluate(late, whole)
    flags = ["--first-frame=100", "--options-for=predicted", "--json"]
    assert run(["evaluate", str(late), str(whole), *flags]) == 0
    assert json.loads(capsys.readouterr().out)["mean"]["j"]["mean"] == 1
