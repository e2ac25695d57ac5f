"""The calls that check who is who. Link and Segment keep what is decided with them."""

from napari_ltms.api.arguments import opened
from napari_ltms.io.files import PathLike
from napari_ltms.jobs import decisions
from napari_ltms.measure.identity import IdentityDoubt, find_doubts
from napari_ltms.measure.positions import Positions
from napari_ltms.progress import finish
from napari_ltms.project.project import Project


def doubts(project: Project | PathLike) -> list[IdentityDoubt]:
    """The crossings, gaps, births and deaths that are still to be checked, worst first."""
    with opened(project, to_read=True) as target:
        return finish(find_doubts(Positions(target).snapshot()))


def accept(project: Project | PathLike, doubt: IdentityDoubt) -> None:
    """Say that the ids are right at one of the `doubts`, which is then no longer listed."""
    with opened(project) as target:
        finish(decisions.accept(target, doubt))


def swap(project: Project | PathLike, first: int, second: int, start: int = 0) -> None:
    """Exchange two ids from frame `start` on. Names stay with the ids."""
    with opened(project) as target:
        finish(decisions.swap(target, first, second, start))


def join(project: Project | PathLike, first: int, second: int) -> None:
    """Make two tracks that share no frame one, with the id, name and class of `first`."""
    with opened(project) as target:
        finish(decisions.join(target, first, second))


def set_mother(project: Project | PathLike, daughter: int, mother: int) -> None:
    """Say whom an object was born of; 0 is nobody. What is left of the mother's track from there
    on becomes the sister, with a new id."""
    with opened(project) as target:
        finish(decisions.set_mother(target, daughter, mother))


def split_from(project: Project | PathLike, label: int, start: int) -> int:
    """Give an object a new id from frame `start` on, and return that id."""
    with opened(project) as target:
        return finish(decisions.split_from(target, label, start))
