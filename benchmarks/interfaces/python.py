"""The features as calls in a running Python."""

from statistics import median

import napari_ltms as ltms
from benchmarks.common import seconds
from benchmarks.interfaces import CLICKS
from napari_ltms.jobs.click import Clicker
from napari_ltms.measure.analysis import CAMERA, Analysis
from napari_ltms.progress import finish
from napari_ltms.project.opening import project_clip


def open_project(case, folder):
    def show(path):
        with ltms.Project.open(path) as project:
            return project_clip(project).video[0], project.labels[0]

    return seconds(show, case.project(folder))


def segment(case, folder, quality):
    settings = ltms.SegmentSettings(quality=quality)
    return seconds(ltms.segment, case.video, folder / "new.ltms", settings)


def propagate(case, folder, quality):
    settings = ltms.PropagateSettings(quality=quality)
    return seconds(ltms.propagate, case.project(folder, "corrected"), settings=settings)


def click(case, _):
    clip = ltms.open_clip(case.video)
    clicker, (height, width) = Clicker(clip, ltms.ModelSettings()), clip.shape[1:]
    finish(clicker.prepare(0))
    return median(seconds(clicker.mask, 0, [(x * width, y * height, True)]) for y, x in CLICKS)


def curves(case, folder):
    def fit(project):
        analysis = Analysis(project)
        finish(analysis.update())
        return [analysis.motion().plain_terms(label) for label in (CAMERA, *project.objects)]

    with ltms.Project.open(case.project(folder)) as project:
        return seconds(fit, project)


FEATURES = {
    "open": open_project,
    "segment": segment,
    "refine": lambda case, folder: seconds(ltms.refine, case.project(folder)),
    "propagate": propagate,
    "click": click,
    "curves": curves,
    "import": lambda case, folder: seconds(
        ltms.import_masks, case.video, case.masks, folder / "new.ltms"
    ),
    "export": lambda case, folder, format: seconds(
        ltms.export, case.project(folder), format, folder / "exported"
    ),
}
