"""The commands that check who is who."""

import json
from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

import napari_ltms as ltms
from napari_ltms.cli.options import ProjectFile
from napari_ltms.errors import LtmsError

First = Annotated[int, Argument(metavar="ID", help="An object.")]
Second = Annotated[int, Argument(metavar="OTHER", help="Another object.")]
Frame = Annotated[int, Option(metavar="N", min=0, help="The frame, counted from 0.")]


def doubts(
    project: ProjectFile,
    as_json: Annotated[bool, Option("--json", help="Print them as JSON.")] = False,
) -> None:
    """List the crossings, gaps, births and deaths where an id may be wrong, worst first."""
    found = ltms.doubts(project)
    if as_json:
        print(json.dumps(list(map(asdict, found))))
        return
    print(f"{'frame':>7} {'x':>5} {'y':>5} {'margin':>6}  doubt" if found else "No doubts.")
    for one in found:
        print(f"{one.frame:7} {one.x:5.0f} {one.y:5.0f} {one.margin:6.1f}  {one}")


def accept(project: ProjectFile, label: First, frame: Frame) -> None:
    """Say that an object's id is right at the doubts in a frame."""
    with ltms.Project.open(project) as opened:
        found = [one for one in ltms.doubts(opened) if one.frame == frame and label in one.objects]
        if not found:
            raise LtmsError(f"There is no doubt about object {label} in frame {frame}.")
        for one in found:
            ltms.accept(opened, one)


def swap(project: ProjectFile, first: First, second: Second, frame: Frame) -> None:
    """Exchange two ids from a frame on."""
    ltms.swap(project, first, second, frame)


def join(project: ProjectFile, first: First, second: Second) -> None:
    """Make two tracks one, under the first id."""
    ltms.join(project, first, second)


def mother(
    project: ProjectFile,
    daughter: First,
    mother: Annotated[int, Argument(metavar="MOTHER", help="Her mother's id, or 0 for none.")],
) -> None:
    """Say whom an object was born of."""
    ltms.set_mother(project, daughter, mother)


def split(project: ProjectFile, label: First, frame: Frame) -> None:
    """Give an object a new id from a frame on, and print that id."""
    print(ltms.split_from(project, label, frame))
