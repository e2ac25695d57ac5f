"""Turning a rough mask into prompts for SAM 2, and choosing among its answers."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor

from napari_ltms.arrays import Floats, Mask
from napari_ltms.models.sam import BOTTOM_RIGHT, POSITIVE, TOP_LEFT, Encoding, Sam

STRAY_SHARE = 0.05
"""Pieces smaller than this share of the largest would only stretch the box."""

AGREEMENT_WEIGHT = 2.0
"""Against SAM's own score. Motion knows which thing is meant, and SAM where its edges are."""


@dataclass(frozen=True)
class Answer:
    logits: Tensor
    quality: float
    agreement: float
    """The IoU with the rough mask."""


def ask(sam: Sam, encoding: Encoding, rough: Mask) -> Answer:
    """SAM's best reading of a rough, non-empty mask, on the grid of its answers.

    A box with points suits most things. Each is also tried alone: the box takes in
    a rider with the horse, and points leave out a shadow that stretched the box.
    """
    corners, points = _describe(rough)
    box = [TOP_LEFT, BOTTOM_RIGHT]
    prompts = [(np.concatenate([corners, points]), box + [POSITIVE] * len(points))]
    prompts += [(corners, box), (points, [POSITIVE] * len(points)), (points[:1], [POSITIVE])]
    answers = [
        sam.prompt(encoding, torch.from_numpy(4 * where)[None], torch.tensor([kinds]))
        for where, kinds in prompts
    ]
    logits = torch.cat([answer.logits[0] for answer in answers])
    quality = torch.cat([answer.quality[0] for answer in answers])
    masks, target = logits > 0, torch.from_numpy(rough).to(logits.device)
    agreement = (masks & target).sum((1, 2)) / (masks | target).sum((1, 2))
    best = int((quality + AGREEMENT_WEIGHT * agreement).argmax())
    return Answer(logits[best], float(quality[best]), float(agreement[best]))


def _describe(mask: Mask) -> tuple[Floats, Floats]:
    """The corners of a mask's box, and three points well inside it and far apart, as (x, y)."""
    _, pieces, statistics, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    areas = statistics[:, cv2.CC_STAT_AREA] * (np.arange(len(statistics)) > 0)
    body = (areas > STRAY_SHARE * areas.max())[pieces.astype(np.intp)].view(np.uint8)
    x, y, width, height = cv2.boundingRect(body)
    depth = cv2.distanceTransform(np.pad(body, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    places = np.argwhere(body)[:, ::-1]
    depths = depth[body > 0]
    points = [places[depths.argmax()]]
    for _ in range(2):
        apart = np.linalg.norm(places[:, None] - points, axis=2).min(1)
        points.append(places[(np.minimum(depths, 0.5 * depths.max()) * apart).argmax()])
    return np.array([[x, y], [x + width, y + height]], float), np.array(points) + 0.5
