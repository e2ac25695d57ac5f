"""What is measured, and kept in the project, for each label of a frame."""

import numpy as np
from numpy.typing import NDArray

from napari_ltms.arrays import Image
from napari_ltms.motion.alignment import align_regions
from napari_ltms.motion.frame_fit import Doubles, fit_regions, terms_at
from napari_ltms.motion.kinematics import normalised, velocity_at
from napari_ltms.project.regions import Regions
from napari_ltms.project.runs import Runs

CAMERA = 0
"""The background's label. Its motion is the camera's."""

FRAME_SAMPLES = 6144
REGION_SAMPLES = (96, 1536)
"""The flow vectors that a frame shares among its regions, and the least and most for one."""
THIN_CELLS = 8
"""The side of DIS's patches. The flow of anything thinner is mostly the background's."""

RECORD = np.dtype(
    [
        ("frame", "<i4"),
        ("id", "<i4"),
        ("area", "<f8"),
        ("centre", "<f8", 2),  # x, y in the video's pixels
        ("box", "<i4", 4),  # left, top, width, height
        ("parameters", "<f8", (2, 6)),  # the video's pixels to the next frame
        ("aligned", "?"),  # whether they come from the object's own pixels, not from the flow
        ("moments", "<f8", 21),  # upper triangle
        ("residual", "<f4"),  # of the fit to the flow; NaN if that is all unknown
        ("kept", "<f4"),  # share that the flow carries onto the same label in the next frame
    ]
)
type Records = NDArray[np.void]

_UPPER = np.triu_indices(6)


def measure_frame(
    frame: int,
    labels: Runs,
    following: Runs | None,
    flow: NDArray[np.float32],
    images: tuple[Image, Image] | None = None,
) -> Records:
    """One record for each label, background too. `flow` is (h, w, 2), on any grid.

    With the `images` of this frame and the next, at full size, an object's model comes from its
    own pixels if it is thin, or if that explains them better than the flow does.
    """
    regions = Regions.of(labels)
    count = int(np.clip(FRAME_SAMPLES // len(regions.ids), *REGION_SAMPLES))
    size, grid = np.array(labels.shape[::-1]), np.array(flow.shape[1::-1])
    pixels = _sample_pixels(regions, count, labels.shape)
    cells = (2 * pixels + 1) * grid // (2 * size)
    vectors = flow[cells[..., 1], cells[..., 0]] * (size / grid)
    fit = fit_regions((2 * cells + 1) / grid - 1, vectors, regions.areas * (grid / size).prod())

    records = np.zeros(len(regions.ids), RECORD)
    records["frame"], records["id"] = frame, regions.ids
    records["area"], records["centre"] = regions.areas, regions.centres
    records["box"] = regions.boxes
    records["parameters"], records["moments"] = fit.parameters, fit.moments[:, *_UPPER]
    records["residual"] = fit.residual
    records["kept"] = 1.0
    if following is not None:
        moved = np.rint(pixels + vectors)
        seen = ((moved >= 0) & (moved < size)).all(2)
        x, y = np.moveaxis(np.where(seen[..., None], moved, 0).astype(np.intp), 2, 0)
        lost = seen & (following.at(y * size[0] + x).astype(np.intp) != regions.ids[:, None])
        records["kept"] -= lost.mean(1)
    if following is not None and images is not None:
        _align(records, pixels, Regions.of(following), images, (size / grid).max())
    return records


def _sample_pixels(regions: Regions, count: int, size: tuple[int, int]) -> NDArray[np.intp]:
    """(K, count, 2): x and y."""
    return np.stack(np.divmod(regions.spread(count), size[1])[::-1], -1)


def _align(
    records: Records,
    pixels: NDArray[np.intp],
    after: Regions,
    images: tuple[Image, Image],
    cell: float,
) -> None:
    """Replace the models of objects that are in both frames, starting from how their masks move.

    `cell` is the width in pixels of a cell of the flow's grid.
    """
    rows = np.flatnonzero(np.isin(records["id"], after.ids) & (records["id"] != CAMERA))
    if not len(rows):
        return
    size, now = images[0].shape[:2], records[rows]
    later, own = after.ids.searchsorted(now["id"]), pixels[rows].astype(np.float64)
    centres, fitted = now["centre"], np.nan_to_num(now["parameters"])
    # Where the border or something in front cuts a mask, its other sides still move with it.
    left, top, width, height = (after.boxes[later] - now["box"]).T
    sides = [np.stack([x, y], 1) for x in (left, left + width) for y in (top, top + height)]
    shifts = [after.centres[later] - centres, *sides, velocity_at(fitted, centres, size)]
    turns = _axis(_sample_pixels(after, own.shape[1], size)[later]) / _axis(own)
    turns = np.sqrt(turns * after.areas[later] / now["area"])
    rival = terms_at(normalised(own, size)) @ fitted.mT
    found = align_regions(images, own, centres, now["area"], np.stack(shifts, 1), turns, rival)
    aligned = np.zeros_like(fitted)
    aligned[..., 1:3] = found.models[..., 1:] * size[::-1] / 2
    aligned[..., 0] = found.models[..., 0] - velocity_at(aligned, centres, size)
    is_thin = now["area"] / np.hypot(*now["box"][:, 2:].T) < THIN_CELLS * cell
    is_taken = is_thin | found.is_better
    records["parameters"][rows[is_taken]] = aligned[is_taken]
    records["aligned"][rows[is_taken]] = True


def _axis(pixels: NDArray[np.number]) -> NDArray[np.complex128]:
    """For samples (K, P, 2), the unit number whose angle is twice that of their long axis."""
    points = pixels @ np.array([1, 1j])
    return np.exp(1j * np.angle(np.square(points - points.mean(1, keepdims=True)).sum(1)))


def moment_matrices(records: Records) -> Doubles:
    index = np.zeros((6, 6), np.intp)
    index[_UPPER] = index[_UPPER[::-1]] = np.arange(21)
    return records["moments"][:, index]
