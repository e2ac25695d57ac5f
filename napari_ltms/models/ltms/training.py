"""Training without labels: one run for each seed, of which the held-out loss picks the best."""

import csv
import hashlib
import time
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from statistics import fmean

import numpy as np
from safetensors.torch import save

from napari_ltms.io.files import spread
from napari_ltms.models.ltms.augment import Example
from napari_ltms.models.ltms.config import TrainSettings
from napari_ltms.models.ltms.model import MotionNetwork
from napari_ltms.models.ltms.run import Run
from napari_ltms.progress import Job, Progress

HELD_OUT_SHARE = 0.1
MOST_HELD_OUT = 100
CHECKPOINT_SECONDS = 60


def train_network(
    examples: Sequence[Example],
    folder: Path,
    settings: TrainSettings,
    start: MotionNetwork | None = None,
) -> Job[MotionNetwork]:
    """Train from `start`, or from scratch, with checkpoints and loss curves in `folder`.

    The same call again resumes. The last examples are held out, unless there is only one.
    """
    held = min(max(int(HELD_OUT_SHARE * len(examples)), 1), MOST_HELD_OUT)
    training, held_out = examples[:-held] or examples, examples[-held:]
    folder.mkdir(parents=True, exist_ok=True)
    key = _key(examples, settings, start)
    total = len(settings.seeds) * settings.steps
    results = []
    for number, seed in enumerate(settings.seeds):
        run = Run(settings, seed, start)
        with closing(_steps(run, training, folder / f"seed-{seed}-{key}.checkpoint")) as steps:
            for loss in steps:
                done = number * settings.steps + len(run.losses)
                yield Progress("Training", done, total, loss=loss)
        losses = []
        for example in held_out:
            losses.append(run.loss_on(example))
            yield Progress("Training", (number + 1) * settings.steps, total)
        results.append((fmean(losses), seed, run.network))
    _write_table(folder / "held-out.csv", ("seed", "loss"), [(s, loss) for loss, s, _ in results])
    return min(results, key=lambda result: result[0])[2]


def _steps(run: Run, examples: Sequence[Example], checkpoint: Path) -> Generator[float]:
    """The losses of the steps still to do. Saves regularly, at the end and when closed."""

    def record() -> None:
        run.save(checkpoint)
        curve = checkpoint.with_name(f"seed-{run.seed}.csv")
        _write_table(curve, ("step", "loss"), enumerate(run.losses, 1))

    if checkpoint.exists():
        run.restore(checkpoint)
    saved = time.monotonic()
    # Not `finally`: an error may strike half way through a step, and that state must not be kept.
    with suppress(GeneratorExit):
        while len(run.losses) < run.settings.steps:
            yield run.step(examples)
            if time.monotonic() - saved > CHECKPOINT_SECONDS:
                record()
                saved = time.monotonic()
    record()


def _key(examples: Sequence[Example], settings: TrainSettings, start: MotionNetwork | None) -> str:
    """Names a checkpoint, so that a run on other data or settings never resumes from it."""
    digest = hashlib.blake2b(str(len(examples)).encode(), digest_size=6)
    digest.update(settings.model_dump_json(exclude={"device", "seeds"}).encode())
    for index in spread(len(examples), 32):
        digest.update(np.ascontiguousarray(examples[index]).data)
    if start is not None:
        digest.update(save(start.state_dict()))
    return digest.hexdigest()


def _write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[float]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
