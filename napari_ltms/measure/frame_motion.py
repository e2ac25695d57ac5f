"""What is measured, and kept in the project, for each label of a frame."""

import numpy as np
from numpy.typing import NDArray

from napari_ltms.motion.frame_fit import Doubles, fit_regions
from napari_ltms.project.regions import Regions
from napari_ltms.project.runs import Runs

FRAME_SAMPLES = 6144
REGION_SAMPLES = (96, 1536)
"""The flow vectors that a frame shares among its regions, and the least and most for one."""

RECORD = np.dtype(
    [
        ("frame", "<i4"),
        ("id", "<i4"),
        ("area", "<f8"),
        ("centre", "<f8", 2),  # x, y in the video's pixels
        ("parameters", "<f8", (2, 6)),  # the video's pixels a frame
        ("moments", "<f8", 21),  # upper triangle
        ("residual", "<f4"),
        ("size", "<f4"),
        ("kept", "<f4"),  # share that the flow carries onto the same label in the next frame
    ]
)
type Records = NDArray[np.void]

_UPPER = np.triu_indices(6)


def measure_frame(
    frame: int, labels: Runs, following: Runs | None, flow: NDArray[np.float32]
) -> Records:
    """One record for each label, background too. `flow` is (h, w, 2), on the working grid."""
    regions = Regions.of(labels)
    count = int(np.clip(FRAME_SAMPLES // len(regions.ids), *REGION_SAMPLES))
    size, grid = np.array(labels.shape[::-1]), np.array(flow.shape[1::-1])
    pixels = np.stack(np.divmod(regions.spread(count), size[0])[::-1], -1)
    cells = (2 * pixels + 1) * grid // (2 * size)
    vectors = flow[cells[..., 1], cells[..., 0]] * (size / grid)
    fit = fit_regions((2 * cells + 1) / grid - 1, vectors, regions.areas * (grid / size).prod())

    records = np.zeros(len(regions.ids), RECORD)
    records["frame"], records["id"] = frame, regions.ids
    records["area"], records["centre"] = regions.areas, regions.centres
    records["parameters"], records["moments"] = fit.parameters, fit.moments[:, *_UPPER]
    records["residual"], records["size"] = fit.residual, fit.size
    records["kept"] = 1.0
    if following is not None:
        moved = np.rint(pixels + vectors)
        seen = ((moved >= 0) & (moved < size)).all(2)
        x, y = np.moveaxis(np.where(seen[..., None], moved, 0).astype(np.intp), 2, 0)
        lost = seen & (following.at(y * size[0] + x).astype(np.intp) != regions.ids[:, None])
        records["kept"] -= lost.mean(1)
    return records


def moment_matrices(records: Records) -> Doubles:
    index = np.zeros((6, 6), np.intp)
    index[_UPPER] = index[_UPPER[::-1]] = np.arange(21)
    return records["moments"][:, index]
