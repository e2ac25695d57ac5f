"""What every automatic step does with its draft."""

from collections.abc import Iterator
from contextlib import contextmanager

from napari_ltms.errors import LtmsError
from napari_ltms.project.draft import Draft, Role
from napari_ltms.project.project import Project
from napari_ltms.settings import Settings
from napari_ltms.video.clip import Clip


@contextmanager
def drafting(
    project: Project,
    clip: Clip,
    name: str,
    settings: Settings,
    role: Role = "guess",
    depends_on: object = None,
) -> Iterator[Draft]:
    """A draft that becomes one undo step when the job ends or is cancelled.

    After an error or an interruption its checkpoint stays, and a job with equal settings and
    `depends_on` takes it up.
    """
    if clip.shape != project.shape:
        raise LtmsError(f"The project's masks are {project.shape}, but the video is {clip.shape}.")
    key = f"{name} {settings.model_dump_json(exclude={'device'})} {clip.settings} {depends_on}"
    with project.draft(name, key, role) as draft:
        try:
            yield draft
        except GeneratorExit:
            if not project.is_closed:
                draft.commit()
            raise
        draft.commit()
