"""Write docs/api.md from the package's docstrings: python -m docs.api"""

import ast
import inspect
from annotationlib import Format
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import napari_ltms as ltms
from napari_ltms.io.video import Video
from napari_ltms.jobs.batch import Outcome, StudyResult
from napari_ltms.jobs.exchange.evaluate import Evaluation
from napari_ltms.measure.identity import IdentityDoubt
from napari_ltms.measure.scores import Score
from napari_ltms.project.objects import ObjectInfo

PAGE = Path(__file__).with_suffix(".md")

RETURNED = (Evaluation, IdentityDoubt, ObjectInfo, Outcome, Score, StudyResult, Video)
"""Classes that users get from the functions, and never make."""

FOR_USERS = {
    "Clip": "",
    "Project": "open open_to_read close save_as file shape labels objects keyframes history "
    "undo redo paint confirm release rename new_id damaged_frames repair",
    "Score": "j f",
    "Study": "segment flow channel plane calibration zones frame_size load save",
    "Video": "times frame_interval pixel_size unit channels planes series_count notes",
}
"""The other members of these classes serve the jobs and the window."""

INTRODUCTION = """\
# Python reference

<!-- Written by `python -m docs.api`. Edit the docstrings, not this page. -->

All of these are in `napari_ltms`. [Python](python.md) has examples.

| In a signature | Meaning |
|---|---|
| `PathLike` | A path, as text or a `Path` |
| `Footage` | The path of a video or of flows, a `Clip`, or a video as an array |
| `source` | The project's video. It is needed only if that was an array in memory |
| `on_progress` | A function that is called with each `Progress` |
| `overwrite` | Replace the output if it exists |
"""


class Entry(NamedTuple):
    name: str
    usage: str
    doc: str


def call(name: str, function: object, width: int | None = None) -> str:
    signature = inspect.signature(function, annotation_format=Format.STRING)
    parameters = [each for each in signature.parameters.values() if each.name != "self"]
    signature = signature.replace(parameters=parameters)
    return name + signature.format(
        max_width=width and width - len(name), quote_annotation_strings=False
    )


def public_names() -> dict[str, object]:
    names = {name: getattr(ltms, name) for name in ltms.__all__}
    return dict(sorted((names | {kind.__name__: kind for kind in RETURNED}).items()))


def definition(value: object) -> ast.stmt:
    return ast.parse(inspect.getsource(value)).body[0]


def attributes(kind: type, body: list[ast.stmt]) -> Iterator[Entry]:
    """Python drops the docstring under an attribute, so it is read from the source."""
    for node, following in pairwise([*body, None]):
        match node:
            case ast.FunctionDef(name="__init__"):
                yield from attributes(kind, node.body)
                continue
            case ast.AnnAssign(target=target) | ast.Assign(targets=[target]):
                name = ast.unparse(target).removeprefix("self.")
            case _:
                continue
        usage = name + (f": {ast.unparse(node.annotation)}" if hasattr(node, "annotation") else "")
        if field := getattr(kind, "model_fields", {}).get(name):
            is_nested = hasattr(type(field.default), "model_fields")
            default = f"{type(field.default).__name__}()" if is_nested else repr(field.default)
            usage += f" = {default}"
        match following:
            case ast.Expr(ast.Constant(str(doc))):
                yield Entry(name, usage, doc)
            case _:
                yield Entry(name, usage, "")


def members(kind: type) -> list[Entry]:
    found: dict[str, Entry] = {}
    for base in reversed(kind.__mro__):
        if not base.__module__.startswith("napari_ltms"):
            continue
        body = definition(base).body
        for entry in attributes(kind, body):
            found.setdefault(entry.name, entry)
        for name in (node.name for node in body if isinstance(node, ast.FunctionDef)):
            if not name.startswith("_"):
                member = getattr(kind, name)
                usage = call(name, member) if callable(member) else name
                found[name] = Entry(name, usage, member.__doc__ or "")
    if kind.__name__ in FOR_USERS:
        return [found[name] for name in FOR_USERS[kind.__name__].split()]
    return [each for name, each in found.items() if name[0] != "_" and name != "model_config"]


def docstring(value: object) -> str:
    """From the source, since a dataclass makes one up."""
    return ast.get_docstring(definition(value)) or ""


def section(name: str, value: object) -> Iterator[str]:
    yield f"### {name}"
    if inspect.isfunction(value) or value is ltms.Clip:
        yield f"```python\n{call(name, value, 96)}\n```"
    yield docstring(value)
    if inspect.isclass(value) and (entries := members(value)):
        yield "\n".join(f"- `{each.usage}`: {' '.join(each.doc.split())}" for each in entries)


def reference() -> str:
    parts = [INTRODUCTION.rstrip()]
    for title, belongs in (("Functions", inspect.isfunction), ("Classes", inspect.isclass)):
        chosen = {name: value for name, value in public_names().items() if belongs(value)}
        parts += [f"## {title}", ", ".join(f"[{name}](#{name.lower()})" for name in chosen)]
        for name, value in chosen.items():
            parts += section(name, value)
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
