"""Kill a process that is editing a project, at random moments, and check what is left.

    python -m benchmarks.kills [KILLS]

The project must open, and be the result of the first n edits for some n: so no edit is half
there. That n must include every edit of many frames that returned, and every stroke older than
a second. Undoing the last edits must then lead back through the same states.
"""

import multiprocessing
import sys
import tempfile
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import numpy as np

from napari_ltms.project.project import Project

SHAPE = (12, 48, 64)
MAY_LOSE_S = 1.0


def plan(number):
    """Edit `number`: its labels, and for a stroke its frame and corner."""
    random = np.random.default_rng(number)
    # Long stretches of strokes alone, which nothing but the passing of time saves.
    if number % 400 > 60 or random.random() < 0.5:
        return number + 1, random.integers([SHAPE[0], 45, 61]).tolist()
    return random.integers(3, size=SHAPE) * (number + 1), None


def edit_for_ever(path, first, pipe):
    project = Project.create(path, SHAPE)
    for number in count(first):
        labels, stroke = plan(number)
        if stroke:
            project.paint(stroke[0], np.ones((3, 3), bool), labels, stroke[1:])
        else:
            with project.draft("Segment", "key") as draft:
                for frame in range(SHAPE[0]):
                    draft.write(frame, labels[frame])
                    if frame % 4 == 0:
                        draft.checkpoint(b"")
                draft.commit()
        pipe.send((time.monotonic(), stroke is None))
        time.sleep(0.004 if stroke else 0)


def states(first, edits):
    labels, painted = np.zeros(SHAPE, np.uint16), np.zeros(SHAPE, bool)
    yield labels.copy()
    for number in range(first, first + edits):
        new, stroke = plan(number)
        if stroke:
            box = np.s_[stroke[0], stroke[1] : stroke[1] + 3, stroke[2] : stroke[2] + 3]
            labels[box], painted[box] = new, True
        else:
            labels[~painted] = new[~painted]
        yield labels.copy()


def kill_and_check(folder, kills, seed):
    """Raises AssertionError at the first loss. Returns the number of edits found again."""
    random, found = np.random.default_rng(seed), 0
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["napari_ltms.project.project"])
    for kill in range(kills):
        path, first = Path(folder, f"{kill}.ltms"), int(random.integers(50)) * 400 + kill % 2 * 55
        receiver, sender = context.Pipe(duplex=False)
        process = context.Process(target=edit_for_ever, args=(path, first, sender))
        process.start()
        sender.close()
        done = [receiver.recv()]
        time.sleep(random.uniform(1.0, 1.5) if kill % 2 else random.uniform(0, 0.3))
        killed = time.monotonic()
        process.kill()
        process.join()
        with suppress(EOFError):
            while True:
                done.append(receiver.recv())
        owed = [n for n, (at, many) in enumerate(done, 1) if many or at < killed - MAY_LOSE_S]
        expected = list(states(first, len(done) + 1))
        with Project.open(path) as project:
            labels = np.asarray(project.labels)
            kept = [n for n, state in enumerate(expected) if np.array_equal(state, labels)]
            assert kept, f"kill {kill}: the labels are not those after any edit"
            assert kept[-1] >= max(owed, default=0), f"kill {kill}: an edit was lost"
            for state in expected[: kept[-1]][:-4:-1]:
                project.undo()
                assert np.array_equal(project.labels, state), f"kill {kill}: undo went astray"
        found += kept[-1]
    return found


if __name__ == "__main__":
    kills = int(sys.argv[1]) if sys.argv[1:] else 100
    with tempfile.TemporaryDirectory() as folder:
        print(f"{kills} kills lost none of {kill_and_check(folder, kills, seed=1)} committed edits")
