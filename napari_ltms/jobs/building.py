"""Making a new project so that it is complete or absent."""

import glob
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from napari_ltms.errors import FileError
from napari_ltms.io.files import PathLike
from napari_ltms.io.output import check_output
from napari_ltms.project.database import refuse_if_open
from napari_ltms.project.opening import clip_inputs, fingerprints, new_project
from napari_ltms.project.project import Project
from napari_ltms.project.unnamed import SUFFIX
from napari_ltms.video.clip import Clip

UNFINISHED = ".unfinished"


@contextmanager
def building(
    clip: Clip, output: PathLike, overwrite: bool, recipe: str | None
) -> Iterator[Project]:
    """A project that becomes `output` only when it is complete.

    Until then it has another name. After an error or an interruption that file stays, if it
    holds any work, and the same input and `recipe` take it up again. None is for work that
    cannot be resumed.
    """
    if Path(output).is_dir():
        raise FileError(output, "is a folder; a project is one file.")
    inputs = [source for source in (clip.video, clip.flow_source) if source is not None]
    target = check_output(output, overwrite, [source.path for source in inputs])
    if target.suffix.lower() != SUFFIX:
        raise FileError(output, f"the name of a project ends in {SUFFIX}.")
    if target.exists():
        refuse_if_open(target)
    shown = clip.video and (clip.video.channel, clip.video.plane, clip.video.series)
    identity = repr((fingerprints(clip), shown, clip.settings, recipe))
    key = hashlib.sha256(identity.encode()).hexdigest()
    working = target.with_name(f"{target.name}.{key[:8]}{UNFINISHED}")
    try:
        project = Project.open(working)
    except FileError:
        # This too refuses a file that another run holds open.
        project = new_project(clip, working, overwrite=True)
    keeps_work = recipe is not None
    try:
        with project:
            try:
                project.set_inputs(clip_inputs(clip))
                yield project
                project.save_as(target, overwrite)
            except Exception as error:
                keeps_work = keeps_work and project.has_work
                if keeps_work:
                    error.add_note(
                        f"The work so far is in {working}. Run this again to go on, "
                        f"or give that file a name that ends in {SUFFIX} to open it."
                    )
                raise
    except BaseException:
        if not keeps_work:
            working.unlink(missing_ok=True)
        raise
    for stale in target.parent.glob(f"{glob.escape(target.name)}.*{UNFINISHED}*"):
        stale.unlink(missing_ok=True)
