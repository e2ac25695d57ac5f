"""Exporting several projects at once: a folder with an entry for each, or one table."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import replace
from itertools import count
from pathlib import Path

from napari_ltms.errors import FileError, LtmsError
from napari_ltms.io.files import PathLike, existing, resolved
from napari_ltms.io.output import distinct_names, staged
from napari_ltms.io.table import combine_tables
from napari_ltms.jobs.exchange.export import (
    FORMATS,
    PLAIN,
    ExportOptions,
    counted,
    output_path,
    protected_paths,
    report_losses,
    undamaged,
    write_project,
)
from napari_ltms.jobs.exchange.tables import TABLES
from napari_ltms.progress import Job
from napari_ltms.project.project import Project
from napari_ltms.project.unnamed import SUFFIX

type Member = Project | PathLike
"""An open project, which stays open, or the file of one."""


def by_name(projects: Iterable[Member]) -> dict[str, Member]:
    """Each project once, under its file's name, with its folders where names would clash."""
    files = {
        resolved(one.file if isinstance(one, Project) else existing(one)): one for one in projects
    }
    if not files:
        raise LtmsError("There are no projects to export.")
    named: dict[str, Member] = {}
    taken: set[str] = set()
    for stem, project in zip(distinct_names(list(files)), files.values(), strict=True):
        stem = stem.removesuffix(SUFFIX)
        names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
        name = next(name for name in names if name.casefold() not in taken)
        named[name] = project
        taken.add(name.casefold())
    return named


def reading(project: Member) -> AbstractContextManager[Project]:
    return nullcontext(project) if isinstance(project, Project) else Project.open_to_read(project)


@contextmanager
def naming(project: Project) -> Iterator[None]:
    """Among many projects, an error must say which."""
    try:
        yield
    except FileError:
        raise
    except LtmsError as error:
        raise FileError(project.file, str(error)) from error


def all_protected(projects: Mapping[str, Member], path: Path) -> list[Path]:
    """Opening each project here also finds a bad one before any time is spent."""
    keep = []
    for member in projects.values():
        with reading(member) as project:
            keep += protected_paths(project, None, path.name)
    return keep


def as_one_of[Result](job: Job[Result], name: str, number: int, total: int) -> Job[None]:
    with closing(job):
        for progress in job:
            yield replace(progress, stage=f"{progress.stage}: {name} ({number} of {total})")


def export_many(
    projects: Iterable[Member],
    format: str,
    path: PathLike,
    overwrite: bool = False,
    options: ExportOptions = PLAIN,
) -> Job[Path]:
    """Tables become one, with a `video` column. Only one project is open at a time."""
    options.check(format)
    named, is_table = by_name(projects), format in TABLES
    path = output_path(path, format, as_folder=not is_table)
    losses: dict[Path, Sequence[int]] = {}
    with staged(path, overwrite, all_protected(named, path)) as fresh:
        folder = fresh.with_name("parts") if is_table else fresh
        folder.mkdir()
        parts = {name: folder / f"{name}{FORMATS[format].suffix}" for name in named}
        for number, (name, member) in enumerate(named.items(), 1):
            with reading(member) as project, naming(project), undamaged(project, losses) as whole:
                job = write_project(whole, format, parts[name], None, options, project.file)
                yield from as_one_of(job, name, number, len(named))
        if is_table:
            yield from counted(combine_tables(parts, "video", fresh), len(parts), path)
    report_losses(losses, path)
    return path
