"""What tells the individuals of a video apart, learned on the video itself.

Two halves of one run show how much an individual varies. Two runs seen at the same time are
different individuals, and show how much those differ. Look-alikes thus give no evidence at all.
"""

import numpy as np
from scipy.linalg import eigh

from napari_ltms.arrays import Floats
from napari_ltms.link.detections import Indices

IMAGINED_PAIRS = 3
OWN_VARIATION = 0.3
"""Until the video says otherwise, an individual varies this much where two differ by 1."""

STEADY_FRAMES = 8
"""A run this long has a mean appearance twice as uncertain as that of an endless one."""

MOST_EVIDENCE = 8.0
"""Log-odds. The light changes, and people turn round."""


class AppearanceModel:
    def __init__(self, looks: list[Floats], first: Indices, last: Indices) -> None:
        """Each run's appearances (frames, D), which may be none, and its first and last frame."""
        counts = np.array([len(look) for look in looks])
        means = np.array([look.sum(0, np.float32) for look in looks]) / counts.clip(1)[:, None]
        steady = np.flatnonzero(counts >= STEADY_FRAMES)
        halves = [np.array_split(looks[run].astype(np.float32), 2) for run in steady]
        same = np.reshape([a.mean(0) - b.mean(0) for a, b in halves], (-1, means.shape[1]))
        steady = steady[np.argsort(first[steady])]
        pairs = [np.column_stack([steady[:-gap], steady[gap:]]) for gap in (1, 2, 3)]
        earlier, later = np.concatenate(pairs).T
        together = first[later] <= last[earlier]
        different = means[earlier[together]] - means[later[together]]
        ratios, axes = eigh(_covariance(different, 1.0), _covariance(same, OWN_VARIATION))
        self._means, self._between = means @ axes, (ratios - 1).clip(0)
        self._uncertainty = 1 + STEADY_FRAMES / (counts + 1e-6)

    def log_odds(self, earlier: Indices, later: Indices) -> Floats:
        """That each pair of runs shows one individual."""
        same = (self._uncertainty[earlier] + self._uncertainty[later])[:, None]
        different = same + 2 * self._between
        squared = (self._means[earlier] - self._means[later]) ** 2
        odds = (squared / different - squared / same + np.log(different / same)).sum(1) / 2
        return MOST_EVIDENCE * np.tanh(odds / MOST_EVIDENCE)


def _covariance(differences: Floats, imagined: float) -> Floats:
    prior = IMAGINED_PAIRS * imagined**2 * np.eye(differences.shape[1])
    return (differences.T @ differences / 2 + prior) / (len(differences) + IMAGINED_PAIRS)
