"""The settings that a job last ran with, kept in the same step as its masks."""

from typing import Any

from napari_ltms.project.project import Project
from napari_ltms.settings import Settings
from napari_ltms.video.clip import Clip


def settings_key(job: str) -> str:
    return f"settings of {job}"


def describe_run(settings: Settings, clip: Clip, is_complete: bool = True) -> dict[str, Any]:
    """All the choices that a job's result depends on, by name."""
    flow = clip.settings.model_dump(mode="json")
    return {
        **settings.model_dump(mode="json", exclude={"device"}),
        **{f"flow {name}": value for name, value in flow.items()},
        **{name: getattr(clip.video, name, None) for name in ("channel", "plane", "series")},
        "complete": is_complete,
    }


def last_run(project: Project, job: str) -> dict[str, Any] | None:
    """None if the job has not run, or ran in a version that kept no record."""
    run: dict[str, Any] | None = project.value(settings_key(job))
    return run
