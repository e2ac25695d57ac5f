"""Exporting several projects at once: a folder with an entry for each, or one table or set."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from napari_ltms.errors import FileError, LtmsError
from napari_ltms.io.files import PathLike
from napari_ltms.io.output import staged
from napari_ltms.io.table import combine_tables
from napari_ltms.jobs.exchange.export import write_project
from napari_ltms.jobs.exchange.formats import FORMATS, PLAIN, ExportOptions, output_path
from napari_ltms.jobs.exchange.sources import (
    Losses,
    Member,
    as_one_of,
    by_name,
    counted,
    protected_paths,
    report_losses,
)
from napari_ltms.jobs.exchange.tables import TABLES
from napari_ltms.jobs.exchange.training_set import write_training_set
from napari_ltms.progress import Job, Progress
from napari_ltms.project.project import Project


def export_many(
    members: Iterable[Member],
    format: str,
    path: PathLike,
    overwrite: bool = False,
    options: ExportOptions = PLAIN,
) -> Job[Path]:
    """Tables become one, with a `video` column. Only one project is open at a time."""
    options.check(format)
    named = by_name(members)
    path = output_path(path, format, as_folder=format not in TABLES)
    losses: Losses = {}
    keep = []
    # This also finds a bad project before any time is spent on the others.
    for number, member in enumerate(named.values()):
        yield Progress("Opening projects", number, len(named))
        with member.opened(losses) as project:
            keep += protected_paths(project, member.clip, path.name)
    with staged(path, overwrite, keep) as fresh:
        if options.is_training_set(format):
            yield from write_training_set(named, format, fresh, options, losses)
        elif format in TABLES:
            parts = yield from write_each(named, format, fresh.with_name("parts"), options, losses)
            yield from counted(combine_tables(parts, "video", fresh), len(parts), path)
        else:
            yield from write_each(named, format, fresh, options, losses)
    report_losses(losses, path)
    return path


def write_each(
    members: Mapping[str, Member], format: str, folder: Path, options: ExportOptions, losses: Losses
) -> Job[dict[str, Path]]:
    folder.mkdir()
    parts = {name: folder / f"{name}{FORMATS[format].suffix}" for name in members}
    for number, (name, member) in enumerate(members.items(), 1):
        with member.opened(losses) as project, naming(project):
            job = write_project(project, format, parts[name], member.clip, options, project.file)
            yield from as_one_of(job, name, number, len(members))
    return parts


@contextmanager
def naming(project: Project) -> Iterator[None]:
    """Among many projects, an error must say which."""
    try:
        yield
    except FileError:
        raise
    except LtmsError as error:
        raise FileError(project.file, str(error)) from error
