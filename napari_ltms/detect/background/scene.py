"""One view's background model at work: from a frame to its instances."""

from collections.abc import Sequence

import numpy as np

from napari_ltms.arrays import Floats, Image, Labels
from napari_ltms.detect.background.alignment import move, undo
from napari_ltms.detect.background.components import MOVED, UNCHANGED, Components
from napari_ltms.detect.background.model import UNKNOWN, BackgroundModel
from napari_ltms.detect.background.pixels import LEAST_NOISE, grow, label
from napari_ltms.detect.background.shadows import Shadows
from napari_ltms.detect.background.shapes import box_between, is_round, join_fragments, subjects_in
from napari_ltms.detect.background.subjects import SPECK, Subjects, plausibility

LEAST_SCORE = 0.1
"""What scores less is not worth handing on."""


class Scene:
    def __init__(self, model: BackgroundModel, samples: Sequence[Image]) -> None:
        """The samples, in order of time, teach what the subjects and their shadows are like."""
        self.model, self.subjects = model, Subjects()
        self._shadows = Shadows() if model.steady else None
        _, unsure = label((model.spread > 3 * LEAST_NOISE) & (model.spread < UNKNOWN))
        unsure_areas = np.bincount(unsure.ravel())
        doubts: list[float] = []
        lingering: list[float] = []
        novelties: list[float] = []
        roundness: list[bool] = []
        for index, sample in enumerate(samples):
            found = self.learn(sample, samples[index - 1], samples[(index + 1) % len(samples)])
            if (likely := plausibility(found) > 0.5).any():
                mass = found.area * found.contrast * likely
                novelties.append(found.novelty @ mass / mass.sum())
            if not (chosen := self.subjects.scores(found) > 0.5).any():
                continue
            mask = move(found.mask(chosen).view(np.uint8), undo(model.expect(sample).shift)) > 0
            area = found.area[chosen].sum()
            doubts.append(unsure_areas[np.setdiff1d(unsure[grow(mask, 2)], 0)].sum() / area)
            lingering.append(np.count_nonzero(mask & model.wiped) / area)
            labels = found.painted(np.arange(len(chosen)) + 1)
            roundness += [
                is_round(labels[box_between(found.starts[one], found.stops[one])] == one + 1)
                for one in np.flatnonzero(chosen & (found.area > self.subjects.area / 2))
            ]
        self.is_uncovered = bool(np.median(doubts or [0.0]) < 0.5)
        """False if subjects move on the spot, so that the scene beside them is never learnt."""
        self.holds_subjects = 2 * np.less(novelties, 0.7).sum() > len(samples)
        """Whether what changes mostly has the model's own outlines, as things in it would."""
        self.subjects_linger = bool(np.median(lingering or [0.0]) > 0.5)
        """Whether they are seen to stir on a plain ground, without ever leaving their places."""
        self._round = 2 * sum(roundness) > len(roundness)

    def learn(self, frame: Image, *others: Image) -> Components:
        """Learn from a frame, in which things move if they are not in the others."""
        found = self._components(frame)
        self.subjects.learn(found, np.all([found.change(other) > MOVED for other in others], 0))
        return found

    def instances(self, frame: Image, later: Image) -> tuple[Labels, Floats]:
        """A frame's labels, and their scores."""
        found = self._settled(frame, later)
        scores, usual = self.subjects.scores(found), self.subjects.areas(found)
        parts = (plausibility(found) > LEAST_SCORE) & (
            (scores > LEAST_SCORE) | (found.area > SPECK / 4 * usual)
        )
        owners = join_fragments(found, parts, usual, self._round)
        joined = found.painted((owners + 1) * parts)
        labels, kept = np.zeros_like(joined), []
        for owner in np.unique(owners[scores > LEAST_SCORE]):
            own = owners == owner
            start, stop = found.starts[own].min(0), found.stops[own].max(0)
            box, cut = box_between(start, stop), [*(start == 0), *(stop == labels.shape)]
            for shape in subjects_in(joined[box] == owner + 1, usual[owner], self._round, cut):
                # What a subject has closed over is its own, unless it was handed on before.
                if (free := shape & (labels[box] == 0)).any():
                    kept.append(scores[own].max())
                    labels[box][free] = len(kept)
        return labels, np.array(kept, np.float32)

    def _settled(self, frame: Image, later: Image) -> Components:
        """What stays put and is no subject becomes scenery: moved bedding, a dropping, a ghost."""
        found = self._components(frame)
        if not self.model.steady:
            return found
        stays = found.change(later) < UNCHANGED
        odd = (
            found.ghosts
            | self.subjects.unlike(found)
            | (found.area < 2 * SPECK * self.subjects.area)
        )
        if (stays & ~odd).any() and (found.share(self.model.absorbed())[stays] > 0.5).any():
            # What was taken for scenery may have gone again.
            odd |= found.change(self.model.original(frame)) < MOVED
        if (odd := odd & stays).any():
            self.model.absorb(frame, grow(found.mask(odd), 2) & ~found.mask(~odd))
            return self._components(frame)
        return found

    def _components(self, frame: Image) -> Components:
        return Components(frame, self.model.expect(frame), self._shadows)
