"""Refine: bring the masks of a project to quality `best`, keeping its ids and the person's work."""

from napari_ltms.jobs.drafting import drafting
from napari_ltms.jobs.segment import run_stages
from napari_ltms.progress import Job
from napari_ltms.project.project import Project
from napari_ltms.settings import SegmentSettings
from napari_ltms.video.clip import Clip


def refine(project: Project, clip: Clip, settings: SegmentSettings) -> Job[None]:
    """Improve the masks with pretrained models or, with method `govos`, as GO-VOS's features.

    Once a person has corrected or imported anything, the masks hold what motion cannot find
    again, so they are only sharpened. Until then, objects are also looked for afresh.
    """
    by_graph = settings.method == "govos"
    settings = settings.model_copy(update={"quality": "fast" if by_graph else "best", "raw": False})
    with drafting(project, clip, "Refine", settings, role="refine") as draft:
        search = by_graph or not project.keyframes()
        yield from run_stages(project, draft, clip, settings, search, from_masks=by_graph)
