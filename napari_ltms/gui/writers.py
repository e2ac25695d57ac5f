"""napari's Save Layer, for any Labels layer. A project's masks keep their names and classes."""

from functools import partial
from pathlib import Path
from typing import Any

import napari
import numpy as np
from qtpy.QtCore import QThread

from napari_ltms.gui.dialogs import wait_for
from napari_ltms.gui.layers.masks import ProjectFrames
from napari_ltms.gui.napari_private import main_window
from napari_ltms.jobs.exchange.export import export, export_labels
from napari_ltms.jobs.exchange.formats import output_path
from napari_ltms.progress import finish


def _write(format: str, path: str, data: Any, meta: dict[str, Any]) -> list[str]:
    target = output_path(path, format)
    # napari's dialog has asked about replacing a file of this very name, and about nothing else.
    overwrite = target == Path(path) and target.is_file()
    if isinstance(data, ProjectFrames):
        job = export(data.project, format, path, data.clip, overwrite)
    else:
        labels = data[0] if meta.get("multiscale") else data
        labels = np.asarray(labels)[None] if labels.ndim == 2 else labels
        job = export_labels(labels, format, path, overwrite)
    viewer = napari.current_viewer()
    window = viewer and main_window(viewer)
    if window and window.thread() is QThread.currentThread():
        # napari wants the finished file from this call, so it cannot go to the background.
        return [str(wait_for(window, "Saving the masks", job))]
    return [str(finish(job))]


write_davis = partial(_write, "davis")
write_binary = partial(_write, "binary")
write_tiff = partial(_write, "tiff")
write_ome_zarr = partial(_write, "ome-zarr")
write_coco = partial(_write, "coco")
write_youtube_vis = partial(_write, "youtube-vis")
write_mots = partial(_write, "mots")
write_mots_text = partial(_write, "mots-text")
write_mots_challenge = partial(_write, "mots-challenge")
write_ctc = partial(_write, "ctc")
