"""Sets of object ids, from which new ones are taken."""

import json
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from napari_ltms.errors import LtmsError
from napari_ltms.io.limits import MAX_ID


class IdSet:
    def __init__(self, ranges: Iterable[tuple[int, int]] = ()) -> None:
        self._holds = np.zeros(MAX_ID + 1, np.bool_)
        for first, stop in ranges:
            self._holds[first:stop] = True

    def add(self, ids: ArrayLike) -> None:
        self._holds[np.asarray(ids, np.intp)] = True

    def __or__(self, other: IdSet) -> IdSet:
        union = IdSet()
        union._holds = self._holds | other._holds
        return union

    def lowest_free(self) -> int:
        label = int(np.argmin(self._holds))
        if self._holds[label]:
            raise LtmsError(f"This project has used all {MAX_ID} object ids.")
        return label

    def to_json(self) -> str:
        """As half-open ranges."""
        edges = np.flatnonzero(np.diff(self._holds, prepend=False, append=False))
        return json.dumps(edges.reshape(-1, 2).tolist())
