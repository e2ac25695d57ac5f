"""Names that the command line offers. Kept apart so that its help loads no numerical library."""

from typing import Literal

Protocol = Literal["automatic", "paper", "multi", "bootstrap"]
Compared = Literal["truth", "predicted"]
Format = Literal[
    "davis",
    "binary",
    "tiff",
    "ome-zarr",
    "coco",
    "youtube-vis",
    "mots",
    "mots-text",
    "mots-challenge",
    "ctc",
    "yolo",
    "overlay",
    "flow",
    "motion",
    "control-points",
    "tracks",
    "summary",
    "movement",
    "paths",
    "occupancy",
    "arrays",
]
