"""How the individuals of a video move: at a velocity that slowly wanders.

This is the Ornstein-Uhlenbeck model, with its speed and persistence measured in the shot.
"""

import math
from dataclasses import dataclass

import numpy as np

from napari_ltms.arrays import Floats
from napari_ltms.link.detections import Indices

STEPS = 6
"""That a velocity is estimated from, each counting 0.6 of the one after it."""

NEAR_LAG, FAR_LAG = 2, 8
"""Frames between the steps whose correlation gives the persistence. Neighbours share an error."""

PLACE_ERROR = 0.25
"""Of a thing's size: how well its centre is known where it appears or vanishes."""

TAILS = 4
"""Degrees of freedom of the errors: animals dart and turn."""

LONGEST_WANDER = 60
"""Frames. What is hidden for longer is waiting, and strays no further."""

WAITING = 0.3
"""The chance that what is missing for that long has stayed where it was."""


def recent_velocity(places: Floats, frames: Indices) -> Floats:
    """At the last of these places, in pixels a frame. The frames may run backwards."""
    if len(places) < 2:
        return np.zeros(2)
    steps = np.diff(places, axis=0) / np.diff(frames)[:, None]
    weights = 0.6 ** np.arange(len(steps))[::-1]
    return weights @ steps / weights.sum()


@dataclass(frozen=True)
class State:
    """Where some tracks end, or begin."""

    frame: Indices
    place: Floats
    velocity: Floats
    size: Floats
    sure: Floats
    """From 0 to 1: how much of a past, or future, the velocity rests on."""

    def __getitem__(self, index: Indices) -> State:
        return State(*(values[index] for values in vars(self).values()))


@dataclass(frozen=True)
class MotionModel:
    variance: float
    """Of the velocity along one axis."""
    persistence: float
    """Frames in which a velocity is forgotten."""
    jitter: float
    """The variance of a measured velocity's error."""
    area: float
    """Of the view."""

    @classmethod
    def fit(cls, places: Floats, runs: Indices, area: float) -> MotionModel:
        """From places in consecutive frames. `runs` numbers the stretches that belong together."""
        steps = np.diff(places, axis=0)

        def covariance(lag: int) -> float:
            within = runs[lag + 1 :] == runs[: -lag - 1]
            products = (steps[lag:] * steps[: max(len(steps) - lag, 0)]).mean(1)[within]
            # A few imagined steps of one pixel keep a shot with no data workable.
            return float(products.sum() + 5 * 0.95**lag) / (len(products) + 5)

        near = max(covariance(NEAR_LAG), 1e-3)
        decay = np.log(near / np.clip(covariance(FAR_LAG), 0.1 * near, 0.98 * near))
        persistence = (FAR_LAG - NEAR_LAG) / decay
        variance = near * np.exp(NEAR_LAG / persistence)
        # A measured velocity is about two frames old.
        jitter = 0.1 * max(covariance(0) - variance, 0) + 4 * variance / persistence + 0.01
        return cls(variance, persistence, jitter, area)

    def log_odds(self, ends: State, starts: State, may_wait: Floats) -> Floats:
        """That each start continues each end, against its being something new, anywhere."""
        elapsed: Floats = np.minimum(starts.frame - ends.frame, LONGEST_WANDER)
        blur: Floats = np.square(PLACE_ERROR * np.maximum(ends.size, starts.size))
        distance: Floats = np.square(starts.place - ends.place).sum(1)
        waited: Floats = _log_student(distance / (4 * blur), 2) - np.log(4 * blur)
        waited += np.log(may_wait * elapsed * (WAITING / LONGEST_WANDER) + 1e-9)
        return np.logaddexp(self._went_on(ends, starts, elapsed, blur), waited) + np.log(self.area)

    def _went_on(self, ends: State, starts: State, elapsed: Floats, blur: Floats) -> Floats:
        """The log density of each start's place, and how much the end explains its velocity."""
        tau, variance = self.persistence, self.variance
        kept: Floats = np.exp(elapsed / -tau)
        carry: Floats = tau * (1 - kept)
        before: Floats = self.jitter + variance * (1 - ends.sure)
        after: Floats = self.jitter + variance * (1 - starts.sure)
        # The covariance of the errors in place (x) and velocity (v), along one axis.
        wander: Floats = 2 * tau * elapsed - carry * (2 * tau + carry)
        xx: Floats = variance * wander + np.square(carry) * before + blur
        xv: Floats = carry * (variance + kept * (before - variance))
        vv: Floats = variance + after + np.square(kept) * (before - variance)
        dx: Floats = starts.place - ends.place - carry[:, None] * ends.velocity
        dv: Floats = starts.velocity - kept[:, None] * ends.velocity
        determinant: Floats = xx * vv - np.square(xv)
        error: Floats = vv * np.vecdot(dx, dx) - 2 * xv * np.vecdot(dx, dv) + xx * np.vecdot(dv, dv)
        speed: Floats = np.square(starts.velocity).sum(1)
        anew: Floats = _log_student(speed / (variance + after), 2) - np.log(variance + after)
        return _log_student(error / determinant, 4) - np.log(determinant) - anew


def _log_student(squared: Floats, dimensions: int) -> Floats:
    """The log density of Student's t, but for a factor near 1."""
    scale = dimensions / 2 * math.log(2 * math.pi)
    return np.log1p(squared / TAILS) * -((TAILS + dimensions) / 2) - scale
