"""What every automatic step does with its draft."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from napari_ltms.errors import LtmsError
from napari_ltms.project.draft import Draft, Role
from napari_ltms.project.opening import fingerprints
from napari_ltms.project.project import Project
from napari_ltms.project.provenance import describe_run, settings_key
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
    """A draft that becomes one undo step when the job ends, is cancelled or fails.

    After an error or an interruption its checkpoint stays, and a job with the same footage,
    settings and `depends_on` takes it up.
    """
    if clip.shape != project.shape:
        raise LtmsError(f"The project's masks are {project.shape}, but the video is {clip.shape}.")
    key = json.dumps([name, describe_run(settings, clip), fingerprints(clip), str(depends_on)])

    def commit(is_complete: bool, resumable: bool = False) -> None:
        clip.require_unchanged()
        # A first run that finds nothing has still made the project what it is.
        if draft.changes_frames or (is_complete and not project.history):
            draft.set_value(settings_key(name), describe_run(settings, clip, is_complete))
        draft.commit(resumable)

    with project.draft(name, key, role) as draft:
        try:
            yield draft
        except GeneratorExit:
            if not project.is_closed:
                commit(is_complete=False)
            raise
        except Exception:
            # The job's own error is the one to report, also if the disk is full.
            with suppress(LtmsError):
                if draft.state is not None:
                    commit(is_complete=False, resumable=True)
            raise
        commit(is_complete=True)
