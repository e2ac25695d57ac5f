"""Set up everything in .venv, then open the demo or run the checks.

python bootstrap.py demo
python bootstrap.py test [PYTEST ARGUMENTS]
"""

import os
import shutil
import subprocess
import sys
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"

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
TESTS_WITH_QT = [
    "tests/install/test_install.py::test_a_script_segments_the_sample_offline",
    "tests/gui",
]
"""A full run repeats these with the other Qt binding."""
MOST_TEST_PROCESSES = 4
"""Each holds torch, napari and a model, about 3 GB."""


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


def prepare_environment(folder: Path) -> None:
    """Make the environment, or make it anew if its Python is too old or no longer runs."""
    check = "import pip, sys; sys.exit(sys.version_info < (3, 15))"
    python = shutil.which(program("python", folder))
    if python and subprocess.run([python, "-c", check], capture_output=True).returncode == 0:
        return
    print(f"Making {folder} with Python {sys.version.split()[0]}", flush=True)
    # Only what is surely an environment is emptied. A copy of a conda-built Python, unlike
    # a link to it, loses its way to its own libraries.
    is_environment = (folder / "pyvenv.cfg").is_file()
    venv.create(folder, clear=is_environment, symlinks=os.name != "nt", with_pip=True)


def install(extras: str) -> None:
    prepare_environment(ENVIRONMENT)
    # uv installs these gigabytes several times as fast as pip.
    run(program("python"), "-m", "pip", "install", "--quiet", "uv>=0.14")
    wheels_only = ["--only-binary", ":all:", "--no-binary", "napari-ltms"]
    uv_install(ENVIRONMENT, *wheels_only, "--editable", f".[{extras}]")
    # An editable install leaves out the start-up file that setup.cfg ships.
    for site in ENVIRONMENT.glob("lib/python*/site-packages"):
        shutil.copy(ROOT / "napari_ltms" / "gui" / "napari_ltms.start", site)


def uv_install(environment: Path, *arguments: str | Path) -> None:
    run(program("uv"), "pip", "install", "--python", environment, *arguments)


def install_checkers() -> None:
    """Other projects' code, which the tests compare ours with."""
    lists, readers, uv = ROOT / "tests" / "checkers", ENVIRONMENT / READERS_FOLDER, program("uv")
    uv_install(ENVIRONMENT, "--quiet", "--no-deps", "-r", lists / "scorers.txt")
    # uv finds that Python on the machine, or else downloads it.
    run(uv, "venv", "-q", "--allow-existing", "--no-project", "--python", READERS_PYTHON, readers)
    uv_install(readers, "--quiet", "-r", lists / "readers.txt")


def demo() -> None:
    install_system_packages(WINDOW_PACKAGES)
    install("pyqt6")
    run(program("ltms"), "demo")


def run_tests(binding: str, *arguments: str, **variables: str) -> None:
    screen = VIRTUAL_SCREEN if shutil.which("xvfb-run") else []
    pytest = [*screen, program("python"), "-m", "pytest", "-q"]
    run(*pytest, *arguments, QT_API=binding, PYTEST_QT_API=binding, **variables)


def run_all_tests() -> None:
    processes = min(os.process_cpu_count() or 1, MOST_TEST_PROCESSES)
    parallel = [f"--numprocesses={processes}", "--dist=worksteal"]
    run_tests("pyqt6", *parallel, OMP_NUM_THREADS="1")
    run_tests("pyside6", *parallel, *TESTS_WITH_QT, OMP_NUM_THREADS="1")


def test(arguments: list[str]) -> None:
    install_system_packages([*WINDOW_PACKAGES, "xvfb", "xauth", "git"])
    install("pyqt6,pyside6,test")
    install_checkers()
    run(program("ruff"), "check")
    run(program("ruff"), "format", "--check")
    run(program("lint-imports"))
    run(program("npe2"), "validate", "napari_ltms/napari.yaml")
    # mypy uses one core for a long time, so the tests do not wait for it.
    with ThreadPoolExecutor() as background:
        type_check = background.submit(run, program("mypy"))
        if arguments:
            run_tests("pyqt6", *arguments)
        else:
            run_all_tests()
        type_check.result()


if __name__ == "__main__":
    if sys.version_info < (3, 15):  # noqa: UP036
        sys.exit("napari-ltms needs Python 3.15 or newer.")
    if sys.argv[1:] == ["demo"]:
        demo()
    elif sys.argv[1:2] == ["test"]:
        test(sys.argv[2:])
    else:
        sys.exit(__doc__)
