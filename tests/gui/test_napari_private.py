"""One file of the window touches napari's private names."""

import ast
from importlib import import_module
from pathlib import Path

import pytest

import napari_ltms.gui

GUI = Path(napari_ltms.gui.__file__).parent
THE_ONE = GUI / "napari_private.py"


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def borrowed_names(path):
    """Private names that a file uses but does not define, or defines over those of napari."""
    used, defined = set(), set()
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        match node:
            case ast.Attribute(ast.Name("self"), name, ast.Store()):
                defined.add(name)
            case ast.FunctionDef(name) | ast.Name(name, ast.Store()):
                defined.add(name)
            case ast.Attribute(attr=name):
                used.add(name)
            case ast.Call(ast.Name("getattr" | "setattr"), [_, ast.Constant(name), *_]):
                used.add(name)
            case ast.ImportFrom(module=str(name)) | ast.alias(name):
                used.update(name.split("."))
    return set(filter(is_private, (used - defined) | (defined & inherited_names(path))))


def inherited_names(path):
    module = import_module(".".join(path.relative_to(GUI.parents[1]).with_suffix("").parts))
    ours = [one for one in vars(module).values() if isinstance(one, type)]
    bases = {base for one in ours if one.__module__ == module.__name__ for base in one.__mro__}
    return {name for base in bases if base.__module__.startswith("napari.") for name in vars(base)}


def test_no_other_file_touches_a_private_name():
    others = set(GUI.rglob("*.py")) - {THE_ONE}
    assert {path.name: names for path in others if (names := borrowed_names(path))} == {}


@pytest.mark.parametrize(
    "name", ["_qt_window", "_scalar_field", "_reset_editable", "_abort_stroke"]
)
def test_attributes_imports_assignments_and_overrides_are_all_seen(name):
    assert name in borrowed_names(THE_ONE)
