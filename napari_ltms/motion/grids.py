"""Taking a clip's frames to the graph's grid and device, and masks back to the video's size."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from napari_ltms.arrays import Floats, Image, Labels, Mask
from napari_ltms.errors import LtmsError
from napari_ltms.motion.camera import camera_flow
from napari_ltms.motion.volume import Volume
from napari_ltms.progress import Job, Progress
from napari_ltms.settings import Polygon
from napari_ltms.video.clip import Clip
from napari_ltms.video.filters import SNAP_REACH, snap_to_edges
from napari_ltms.video.resampling import resize
from napari_ltms.video.warp import fill_unknown, resize_flow

SMALL_GRID = 256
"""The graph works at half the working resolution, unless that is at most this."""

FLOWS_PER_STEP = 8
"""Estimated between two chances to cancel."""

FRAMES_PER_SNAP = 12
SNAP_MARGIN = round(4 * SNAP_REACH)
"""Pixels around the masks, beyond which no edge can draw an outline."""


def graph_grid(clip: Clip) -> tuple[int, int]:
    height, width = clip.grid
    return clip.grid if max(clip.grid) <= SMALL_GRID else ((height + 1) // 2, (width + 1) // 2)


def image_tensor(images: Image, device: torch.device, size: Sequence[int] | None = None) -> Tensor:
    """Frames (T, H, W, 3) as (T, 3, h, w), from 0 to 1."""
    if size is not None:
        images = np.stack([cv2.resize(i, size[::-1], interpolation=cv2.INTER_AREA) for i in images])
    return torch.from_numpy(images).to(device).permute(0, 3, 1, 2).contiguous() * (1 / 255)


def load_flow(clip: Clip, frames: range, progress: Progress) -> Job[list[Floats]]:
    """Each frame's flow on the working grid, with no unknown pixels."""
    fields: list[Floats] = []
    for start in frames[::FLOWS_PER_STEP]:
        fields += map(fill_unknown, clip.flow(start, min(start + FLOWS_PER_STEP, frames.stop)))
        yield progress
    return fields


def build_volume(
    fields: Sequence[Floats],
    images: Image | None,
    size: tuple[int, int],
    device: torch.device,
    region: Mask | None = None,
) -> Volume:
    """The graph's view of some frames. Outside `region`, everything moves with the camera."""
    forward = torch.from_numpy(np.stack([resize_flow(field, size) for field in fields]))
    forward = forward.to(device).permute(0, 3, 1, 2).contiguous()
    if region is not None:
        inside = torch.from_numpy(resize_labels(region.view(np.uint8), size) > 0).to(device)
        forward = forward.where(inside, camera_flow(forward))
    colours = None if images is None else image_tensor(images, device, size)
    return Volume(forward, colours)


def outline(belief: Tensor, images: Image | None, size: tuple[int, int]) -> Mask:
    """Where beliefs (T, 1, h, w) exceed a half at a greater size, along the edges of the images."""
    shares = resize(belief, size)
    masks = (shares[:, 0] > 0.5).cpu().numpy()
    if images is None:
        return masks
    for start in range(0, len(masks), FRAMES_PER_SNAP):
        some = slice(start, start + FRAMES_PER_SNAP)
        x, y, width, height = cv2.boundingRect(masks[some].view(np.uint8).max(0))
        if width == 0:
            continue
        rows = slice(max(y - SNAP_MARGIN, 0), y + height + SNAP_MARGIN)
        columns = slice(max(x - SNAP_MARGIN, 0), x + width + SNAP_MARGIN)
        colours = image_tensor(images[some, rows, columns], belief.device)
        snapped = snap_to_edges(shares[some, :, rows, columns], colours)
        masks[some, rows, columns] = (snapped[:, 0] > 0.5).cpu().numpy()
    return masks


def region_mask(polygons: Sequence[Polygon], shape: Sequence[int]) -> Mask | None:
    """A region of interest in a frame of (H, W), or None for no polygons."""
    if not polygons:
        return None
    region = np.zeros(shape, np.uint8)
    for polygon in polygons:
        corners = np.rint(np.array(polygon).reshape(-1, 2)).clip(-(2**24), 2**24).astype(np.int32)
        if len(corners) < 3:
            raise LtmsError("A region of interest needs at least three corners.")
        cv2.fillPoly(region, [corners], 1)
    if not region.any():
        raise LtmsError(f"The region of interest lies outside the {shape[1]}x{shape[0]} frame.")
    return region > 0


def resize_labels(labels: Labels, size: Sequence[int]) -> Labels:
    return cv2.resize(labels, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def enlarge_labels(labels: Labels, size: tuple[int, int]) -> Labels:
    """Labels at a greater size, their outlines smooth rather than stepped."""
    if labels.shape == size:
        return labels
    scale = np.divide(size, labels.shape)
    enlarged = np.zeros(size, np.uint16)
    x, y, width, height = cv2.boundingRect((labels > 0).view(np.uint8))
    if width == 0:
        return enlarged
    claims = np.zeros(size, np.uint8)
    for label, box in enumerate(ndimage.find_objects(labels[y : y + height, x : x + width]), 1):
        if box is None:
            continue
        low = np.maximum((y + box[0].start - 2, x + box[1].start - 2), 0)
        high = np.minimum((y + box[0].stop + 2, x + box[1].stop + 2), labels.shape)
        own = (labels[low[0] : high[0], low[1] : high[1]] == label) * np.uint8(255)
        start, stop = np.rint(low * scale).astype(int), np.rint(high * scale).astype(int)
        shift = (start + 0.5) / scale - 0.5 - low
        share = cv2.warpAffine(
            cv2.GaussianBlur(own, (3, 3), 0.55),
            np.array([[1 / scale[1], 0, shift[1]], [0, 1 / scale[0], shift[0]]]),
            (stop - start)[::-1].tolist(),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        target = np.s_[start[0] : stop[0], start[1] : stop[1]]
        # Just under a half, so that neighbours meet and thin parts survive.
        np.copyto(enlarged[target], label, where=share > np.maximum(claims[target], 118))
        np.maximum(claims[target], share, out=claims[target])
    return enlarged
