"""Read-only layers that show what is derived from a document."""

import numpy as np
from napari.layers import Labels

from napari_ltms.gui.document import Document
from napari_ltms.gui.layers.lazy import PlacedFrames, as_view


def raw_segments_layer(document: Document) -> Labels:
    project, placement = document.project, document.placement
    assert project
    frames = PlacedFrames(project.raw_segments.__getitem__, project.shape, np.uint16, placement)
    return as_view(Labels(frames, name="Raw motion segments", opacity=0.5, **placement.options()))
