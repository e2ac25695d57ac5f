"""Filming random scenes and estimating their flow, to make a training set on disk."""

from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from napari_ltms.io.output import staged
from napari_ltms.models.scenes.compose import film, random_scene, smear
from napari_ltms.models.scenes.render import Rendering, render
from napari_ltms.progress import Job, Progress
from napari_ltms.video.dis import DisFlow
from napari_ltms.video.warp import resize_flow

GRID = (64, 112)
OVERSAMPLING = 3
"""Scenes are rendered this much larger. Odd, so that exact flow is sampled at pixel centres."""

FLOWS_PER_SCENE = 6
SCENES_PER_SHARD = 50


def film_scene(
    seed: int, size: tuple[int, int], flows: int, objects: int | None = None
) -> tuple[Rendering, NDArray[np.float32]]:
    """A random scene, and the flow (flows, H, W, 2) that DIS finds in it. Odd seeds are rough."""
    number, rough = divmod(seed, 2)
    rng = np.random.default_rng([number, 1] if rough else number)
    scene = render(random_scene(size, flows + 1, rng, objects, bool(rough)), size, rng)
    frames = film(smear(scene, rng) if rough else scene.frames, rng)
    estimate = DisFlow()
    return scene, np.stack([estimate(*pair) for pair in pairwise(frames)])


def generate_corpus(folder: Path, scenes: int) -> Job[list[NDArray[np.float16]]]:
    """Scenes, each (2, T, 2, h, w): estimated flow, then exact flow. No masks are kept.

    They are mapped from shards in `folder`. Shards that are already there are not made again.
    """
    folder.mkdir(parents=True, exist_ok=True)
    corpus: list[NDArray[np.float16]] = []
    while len(corpus) < scenes:
        seeds = range(len(corpus), min(len(corpus) + SCENES_PER_SHARD, scenes))
        shard = folder / f"scenes-{seeds.start:06}-{seeds.stop:06}.npy"
        if not shard.exists():
            flows = []
            for seed in seeds:
                flows.append(_scene_flows(seed))
                yield Progress("Generating scenes", seed + 1, scenes)
            with staged(shard, overwrite=True) as fresh:
                np.save(fresh, np.array(flows, np.float16))
        corpus += list(np.load(shard, mmap_mode="r"))
    return corpus


def _scene_flows(seed: int) -> NDArray[np.float32]:
    size = (GRID[0] * OVERSAMPLING, GRID[1] * OVERSAMPLING)
    scene, estimated = film_scene(seed, size, FLOWS_PER_SCENE)
    centres = slice(OVERSAMPLING // 2, None, OVERSAMPLING)
    exact = scene.flow[:, centres, centres] / OVERSAMPLING
    return np.moveaxis(np.array([[resize_flow(flow, GRID) for flow in estimated], exact]), -1, 2)
