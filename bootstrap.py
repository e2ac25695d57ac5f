"""Set up everything in .venv, then open the demo or run the checks.

python bootstrap.py demo
python bootstrap.py test [PYTEST ARGUMENTS]
"""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")

READERS_FOLDER, READERS_PYTHON = "readers", "3.14"
"""The environment of tests/checkers/readers.txt, inside ours. Those libraries refuse 3.15."""

XCB = ["cursor0", "icccm4", "image0", "keysyms1", "randr0", "render-util0", "shape0", "xfixes0"]
WINDOW_PACKAGES = [
    *(f"libxcb-{name}" for name in XCB),
    *["libgl1", "libegl1", "libgl1-mesa-dri", "libglib2.0-0", "libdbus-1-3", "libfontconfig1"],
    *["libxkbcommon-x11-0", "fonts-dejavu-core"],
]
"""What Qt and OpenGL need on Debian and Ubuntu."""

VIRTUAL_SCREEN = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1600x1000x24"]
TESTS_WITH_QT = ["tests/gui", "tests/test_install.py"]
"""A full run repeats these with the other Qt binding."""


def program(name: str, environment: Path = ENVIRONMENT) -> Path:
    return environment / ("Scripts" if os.name == "nt" else "bin") / name


def run(*command: str | Path, **variables: str) -> None:
    print("+", *(f"{name}={value}" for name, value in variables.items()), *command, flush=True)
    if status := subprocess.run(command, cwd=ROOT, env=os.environ | variables).returncode:
        sys.exit(status)


def install_system_packages(packages: list[str]) -> None:
    if not shutil.which("apt-get"):
        return
    trial = ["apt-get", "install", "--simulate", "--no-upgrade", *packages]
    found = subprocess.run(trial, capture_output=True, text=True)
    if found.returncode or "\nInst " in found.stdout:
        apt = ["apt-get"] if os.geteuid() == 0 else ["sudo", "apt-get"]
        run(*apt, "update", "-qq")
        run(*apt, "install", "-y", "-qq", "--no-upgrade", *packages)


def install(extras: str) -> None:
    if not shutil.which("pip", path=PROGRAMS):
        venv.create(ENVIRONMENT, with_pip=True, upgrade_deps=True)
    run(PROGRAMS / "python", "-m", "pip", "install", "--quiet", "--editable", f".[{extras}]")


def install_checkers() -> None:
    """Other projects' code, which the tests compare ours with."""
    lists, readers, uv = ROOT / "tests" / "checkers", ENVIRONMENT / READERS_FOLDER, program("uv")
    run(program("python"), "-m", "pip", "install", "-q", "--no-deps", "-r", lists / "scorers.txt")
    # uv finds that Python on the machine, or else downloads it.
    run(uv, "venv", "-q", "--allow-existing", "--no-project", "--python", READERS_PYTHON, readers)
    run(uv, "pip", "install", "-q", "--python", readers, "-r", lists / "readers.txt")


def demo() -> None:
    install_system_packages(WINDOW_PACKAGES)
    install("pyqt6")
    run(PROGRAMS / "ltms", "demo")


def test(arguments: list[str]) -> None:
    install_system_packages([*WINDOW_PACKAGES, "xvfb", "xauth", "git"])
    install("pyqt6,pyside6,test")
    install_checkers()
    run(PROGRAMS / "ruff", "check")
    run(PROGRAMS / "ruff", "format", "--check")
    run(PROGRAMS / "mypy")
    run(PROGRAMS / "lint-imports")
    run(PROGRAMS / "npe2", "validate", "napari_ltms/napari.yaml")
    screen = VIRTUAL_SCREEN if shutil.which("xvfb-run") else []
    pytest = [*screen, PROGRAMS / "python", "-m", "pytest", "-q"]
    run(*pytest, *arguments, QT_API="pyqt6", PYTEST_QT_API="pyqt6")
    if not arguments:
        run(*pytest, *TESTS_WITH_QT, QT_API="pyside6", PYTEST_QT_API="pyside6")


if __name__ == "__main__":
    if sys.version_info < (3, 15):  # noqa: UP036
        sys.exit("napari-ltms needs Python 3.15 or newer.")
    if sys.argv[1:] == ["demo"]:
        demo()
    elif sys.argv[1:2] == ["test"]:
        test(sys.argv[2:])
    else:
        sys.exit(__doc__)
