import csv
import json

import pytest

import napari_ltms as ltms
from napari_ltms.cli.main import run
from tests.footage import moving_frames, write_movie


def test_one_projects_study_is_run_on_others(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, count, size in (("a", 8, (48, 64)), ("b", 10, (48, 64)), ("wide", 8, (48, 80))):
        write_movie(tmp_path / f"{name}.mp4", moving_frames(count, size))
    ltms.segment("a.mp4", "a.ltms", ltms.SegmentSettings(k=3, frames=(0, 8)))
    ltms.calibrate("a.ltms", 50, 0.5, "mm")
    ltms.set_zones("a.ltms", {"left": (0, 0, 32, 48), "top": (0, 0, 64, 24)})
    assert run(["study", "a.ltms", "-o", "study.json"]) == 0
    study = ltms.Study.load("study.json")
    assert (study.segment.k, study.segment.frames) == (3, (0, None))

    assert run(["batch", "study.json", "b.mp4", "wide.mp4", "-o", "out"]) == 1
    assert "wide.mp4: is 80x48" in capsys.readouterr().err
    row, *_ = csv.DictReader((tmp_path / "out/summary.csv").read_text("utf-8").splitlines())
    assert (row["video"], float(row["time_in_left (s)"])) == ("b", pytest.approx(0.2))
    assert float(row["mean_speed (mm/s)"]) == pytest.approx(25, rel=0.2)

    corrected = ltms.zones("out/b.ltms") | {"left": ((0, 0), (9, 0), (0, 9))}
    ltms.set_zones("out/b.ltms", corrected)
    zones = {"left": study.zones["left"], "new": study.zones["top"]}
    again = ltms.run_study(study.model_copy(update={"zones": zones}), ["b.mp4"], "out")
    assert (again.outcomes[0].status, again.summary.name) == ("skipped", "summary-2.csv")
    assert ltms.zones("out/b.ltms") == {"left": corrected["left"], "new": zones["new"]}


@pytest.mark.parametrize(
    "text",
    ["{", "[]", *map(json.dumps, [{"zone": {}}, {"zones": {"a": [1]}}, {"segment": {"k": 99}}])],
)
def test_a_bad_study_is_refused_by_name(tmp_path, text):
    (path := tmp_path / "study.json").write_text(text)
    with pytest.raises(ltms.FileError, match=r"study\.json"):
        ltms.run_study(path, [], tmp_path)
