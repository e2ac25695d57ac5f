import os
import subprocess
import sys
import venv

import pytest

from bootstrap import prepare_environment, program


@pytest.fixture(autouse=True)
def without_pip(monkeypatch):
    """Installing it takes seconds."""
    create = venv.create
    monkeypatch.setattr(
        venv, "create", lambda path, **how: create(path, **how | {"with_pip": False})
    )


@pytest.mark.skipif(os.name != "posix", reason="the stand-in for Python is a shell script")
@pytest.mark.parametrize(("version", "is_kept"), [("3, 14, 8", False), ("3, 15, 0", True)])
def test_an_environment_of_an_older_python_is_made_anew(tmp_path, version, is_kept):
    python, old = program("python", tmp_path), tmp_path / "old package"
    python.parent.mkdir()
    pretend = f"import sys; sys.modules['pip'] = sys; sys.version_info = ({version})"
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" -c "{pretend}; $2"\n')
    python.chmod(0o755)
    old.touch()
    (tmp_path / "pyvenv.cfg").touch()
    prepare_environment(tmp_path)
    assert (old.exists(), python.is_symlink()) == (is_kept, not is_kept)


def test_a_folder_that_is_no_environment_keeps_its_files(tmp_path):
    (tmp_path / "notes").touch()
    prepare_environment(tmp_path)
    assert (tmp_path / "notes").exists()
    subprocess.run([program("python", tmp_path), "-c", "pass"], check=True)
