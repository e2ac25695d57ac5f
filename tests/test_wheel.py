"""What a user installs: the built wheel, used from outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCES = ["napari_ltms", "sample_data"]

SEGMENT_THE_SAMPLE = """
import npe2, napari_ltms as ltms
from napari_ltms.sample_data import SAMPLE_VIDEO

manifest = npe2.PluginManifest.from_distribution("napari-ltms")
ltms.segment(SAMPLE_VIDEO, "sample.ltms", ltms.SegmentSettings(frames=(0, 12)))
with ltms.Project.open("sample.ltms") as project:
    print(ltms.__file__, SAMPLE_VIDEO, manifest._source_file, len(project.objects), sep="\\n")
"""


def test_the_wheel_holds_every_module_and_segments_its_sample(tmp_path):
    source, installed = tmp_path / "source", tmp_path / "installed"
    for name in SOURCES:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    options = ["--quiet", "--no-deps", "--no-compile", "--target", installed]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, source], check=True)

    modules = {path.relative_to(ROOT) for path in (ROOT / "napari_ltms").rglob("*.py")}
    assert modules <= {path.relative_to(installed) for path in installed.rglob("*.py")}
    *files, objects = subprocess.run(
        [sys.executable, "-c", SEGMENT_THE_SAMPLE],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(installed), "HF_HUB_OFFLINE": "1"},
        capture_output=True,
        text=True,
        check=True,
    ).stdout.splitlines()
    assert [Path(file).is_relative_to(installed) for file in files] == [True] * 3
    assert objects == "3"
