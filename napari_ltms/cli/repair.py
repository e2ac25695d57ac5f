"""The command that mends a damaged project."""

import napari_ltms as ltms
from napari_ltms.cli import options


def repair(project: options.ProjectFile) -> None:
    """Rebuild a project's damaged frames from its history, or else empty them."""
    with ltms.Project.open(project) as opened:
        print(f"{project}: {opened.repair()}")
