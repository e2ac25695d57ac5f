"""What a user installs, used in a fresh environment that cannot see the checkout.

That environment has links to the declared requirements and to one Qt binding: the one that
these tests run with. Nothing is downloaded.
"""

import configparser
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import PathDistribution, distribution
from pathlib import Path
from zipfile import Path as ZipPath

import pytest
from packaging.requirements import Requirement
from qtpy import API_NAME

from bootstrap import program

ROOT = Path(__file__).parents[2]
QT_EXTRA = API_NAME.lower()

SCRIPT = """
import napari

viewer = napari.Viewer()
viewer.open_sample("napari-ltms", "lawn")
viewer.window.add_plugin_dock_widget("napari-ltms", "Segment")[1].segment()
napari.run()
"""


def run(*command, cwd, **variables):
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        command, cwd=cwd, env=inherited | variables, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def link_requirements(requirements, site):
    """Link these installed distributions, and all that they require, into a folder."""
    waiting, seen = [*map(Requirement, requirements)], set()
    while waiting:
        requirement = waiting.pop()
        found, extras = distribution(requirement.name), frozenset({"", *requirement.extras})
        if (found.name, extras) in seen:
            continue
        seen.add((found.name, extras))
        for further in map(Requirement, found.requires or []):
            if not further.marker or any(further.marker.evaluate({"extra": e}) for e in extras):
                waiting.append(further)
        for top in {
            line.split(",")[0].split("/")[0] for line in found.read_text("RECORD").split("\n")
        }:
            if not (site / top).exists():
                (site / top).symlink_to(found.locate_file(top))


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree's sources, committed to a repository of their own."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("napari_ltms", "sample_data"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in (
        ["init"],
        ["add", "."],
        [*identity, "commit", "--no-gpg-sign", "-m", "Sources"],
    ):
        run("git", *command, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository):
    """Built from the source distribution, as for a release."""
    run(sys.executable, "-m", "build", "--no-isolation", cwd=repository)
    return next(repository.glob("dist/*.whl"))


def install(url, home):
    """Make an environment with the package in it."""
    # With a copy of a conda-built Python, Qt loads the system's libexpat in place of Python's.
    venv.create(home, symlinks=sys.platform == "darwin")
    site = Path(sysconfig.get_path("purelib", "venv", vars={"base": home, "platbase": home}))
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    declared = setup["options"]["install_requires"].split()
    link_requirements([*declared, setup["options.extras_require"][QT_EXTRA], "setuptools"], site)
    pip = [sys.executable, "-m", "pip", "--python", program("python", home), "install"]
    offline = ["--no-compile", "--no-index", "--no-build-isolation"]
    run(*pip, *offline, f"napari-ltms[{QT_EXTRA}] @ {url}", cwd=home)
    modules = {path.relative_to(ROOT) for path in (ROOT / "napari_ltms").rglob("*.py")}
    assert modules <= {path.relative_to(site) for path in (site / "napari_ltms").rglob("*.py")}
    return home


@pytest.fixture(scope="module")
def from_wheel(wheel, tmp_path_factory):
    return install(wheel.as_uri(), tmp_path_factory.mktemp("environment"))


@pytest.fixture(scope="module")
def from_git(repository, tmp_path_factory):
    # Older pips take a URL without a host for a path.
    url = repository.as_uri().replace("file://", "git+file://localhost")
    return install(url, tmp_path_factory.mktemp("environment"))


def open_window(home, name, *arguments):
    """What a program's window holds once its work is done. pytest's own imports hide crashes."""
    folders = {f"XDG_{kind}_HOME": str(home / kind) for kind in ("CACHE", "CONFIG", "DATA")}
    watcher = {"PYTHONPATH": str(Path(__file__).parent)}
    printed = run(program(name, home), *arguments, cwd=home, **folders, **watcher)
    seen = json.loads(printed.splitlines()[-1])
    assert Path(seen["package"]).is_relative_to(home)
    assert seen["binding"] == API_NAME
    assert "LT-MS motion segmentation" in seen["menu"]
    assert seen["expat_before_qt"] or sys.platform != "linux"
    assert seen["network"] == []
    return seen


def test_a_script_segments_the_sample_offline(from_wheel):
    assert len(open_window(from_wheel, "python", "-c", SCRIPT)["labels"]) == 4


def test_the_demo_runs_when_installed_from_git(from_git):
    assert len(open_window(from_git, "ltms", "demo")["labels"]) == 4


def test_view_opens_a_video(from_wheel):
    seen = open_window(from_wheel, "ltms", "view", ROOT / "sample_data" / "lawn.mp4")
    assert seen["layers"] == ["lawn"]


def test_plain_napari_opens_the_docks(from_wheel):
    assert open_window(from_wheel, "python", "-m", "napari")["layers"] == []


def test_the_wheel_has_what_the_napari_hub_lists(wheel):
    built = PathDistribution(next(p for p in ZipPath(wheel).iterdir() if p.suffix == ".dist-info"))
    metadata = built.metadata
    assert "Framework :: napari" in metadata.get_all("Classifier")
    for field in ("Summary", "Author", "License", "License-File", "Requires-Python", "Description"):
        assert metadata[field], field
    assert metadata["Description-Content-Type"] == "text/markdown"
    assert [point.name for point in built.entry_points.select(group="napari.manifest")] == [
        built.name
    ]
    always = [need for need in map(Requirement, built.requires) if not need.marker]
    assert not [need for need in always if need.name.lower().startswith(("pyqt", "pyside"))]
    assert [need.extras for need in always if need.name == "napari"] == [set()]
