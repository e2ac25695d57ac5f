"""Masks of what moves in a video, with no prompts or labels.

Arrays have time first. Flow is (u, v) in pixels of its own grid, u to the right and v
down, from frame t to t + 1, and NaN where unknown. What a user sees or exports is in
the video's pixels.
"""

import os

lazy from napari_ltms.api.automatic import link_objects, propagate, refine, segment, train
lazy from napari_ltms.api.batch import run_study, save_study, segment_many
lazy from napari_ltms.api.files import evaluate, export, import_masks, relink
lazy from napari_ltms.api.identities import accept, doubts, join, set_mother, split_from, swap
lazy from napari_ltms.api.measures import (
    calibrate,
    curves,
    motion_models,
    reconstruct,
    set_zones,
    summary,
    tracks,
    zones,
)
lazy from napari_ltms.api.objects import delete, merge, split_by_motion
lazy from napari_ltms.errors import FileError, InputWarning, LtmsError
lazy from napari_ltms.io.flow import as_flow, open_flow
lazy from napari_ltms.io.video import as_video, open_video
lazy from napari_ltms.models.ltms.config import TrainSettings
lazy from napari_ltms.progress import Progress
lazy from napari_ltms.project.calibration import Calibration
lazy from napari_ltms.project.opening import open_clip
lazy from napari_ltms.project.project import Project
lazy from napari_ltms.project.study import Study
lazy from napari_ltms.settings import (
    FlowSettings,
    LinkSettings,
    ModelSettings,
    PropagateSettings,
    SegmentSettings,
)
lazy from napari_ltms.video.clip import Clip

# Torch's idle threads otherwise spin, which makes a job several times slower on a busy machine.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

__all__ = [
    "Calibration",
    "Clip",
    "FileError",
    "FlowSettings",
    "InputWarning",
    "LinkSettings",
    "LtmsError",
    "ModelSettings",
    "Progress",
    "Project",
    "PropagateSettings",
    "SegmentSettings",
    "Study",
    "TrainSettings",
    "accept",
    "as_flow",
    "as_video",
    "calibrate",
    "curves",
    "delete",
    "doubts",
    "evaluate",
    "export",
    "import_masks",
    "join",
    "link_objects",
    "merge",
    "motion_models",
    "open_clip",
    "open_flow",
    "open_video",
    "propagate",
    "reconstruct",
    "refine",
    "relink",
    "run_study",
    "save_study",
    "segment",
    "segment_many",
    "set_mother",
    "set_zones",
    "split_by_motion",
    "split_from",
    "summary",
    "swap",
    "tracks",
    "train",
    "zones",
]
