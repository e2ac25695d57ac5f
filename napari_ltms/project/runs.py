"""Run-length coded images. Edits combine runs, so they cost by outline and not by area."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Values = NDArray[np.uint64]
type Indices = NDArray[np.intp]

_RECORD = np.dtype([("length", "<u4"), ("value", "<u8")])


@dataclass(frozen=True, eq=False)
class Runs:
    """An image in row-major order: run i holds `values[i]` from pixel `starts[i]` on."""

    starts: Indices
    values: Values
    shape: tuple[int, int]

    @classmethod
    def empty(cls, shape: tuple[int, int]) -> Runs:
        return cls(np.zeros(1, np.intp), np.zeros(1, np.uint64), shape)

    @classmethod
    def encode(cls, image: NDArray[Any]) -> Runs:
        flat = image.ravel()
        starts = np.flatnonzero(_differs_from_previous(flat))
        return cls(starts, flat[starts].astype(np.uint64), (image.shape[0], image.shape[1]))

    @classmethod
    def encode_patch(
        cls, patch: NDArray[Any], origin: tuple[int, int], shape: tuple[int, int]
    ) -> Runs:
        """An image that is zero but for `patch`, whose corner lies at (row, column) `origin`."""
        top, left = origin
        band = np.zeros((patch.shape[0] + 2, shape[1]), patch.dtype)
        band[1:-1, left : left + patch.shape[1]] = patch
        # The blank rows above and below stand for the rest of the image, where it has any.
        above, below = top > 0, top + patch.shape[0] < shape[0]
        runs = cls.encode(band[1 - above : len(band) - 1 + below])
        starts = runs.starts + (top - above) * shape[1]
        starts[0] = 0
        return cls(starts, runs.values, shape)

    @property
    def lengths(self) -> Indices:
        return np.concatenate([self.starts[1:], [self.shape[0] * self.shape[1]]]) - self.starts

    def with_values(self, values: NDArray[Any]) -> Runs:
        """The same runs holding other values; neighbours that became equal are joined."""
        keep = _differs_from_previous(values)
        return Runs(self.starts[keep], values[keep].astype(np.uint64, copy=False), self.shape)

    def mapped(self, mapping: Mapping[int, int]) -> Runs:
        """With each value that is in `mapping` replaced."""
        return self.with_values(map_ids(self.values, mapping))

    def at(self, pixels: Indices) -> Values:
        return self.values[np.searchsorted(self.starts, pixels, "right") - 1]

    def split_by(self, other: Runs) -> tuple[Runs, Values]:
        """This image cut wherever either changes, and the other's value on each piece."""
        starts = np.sort(np.concatenate([self.starts, other.starts]), kind="stable")
        starts = starts[_differs_from_previous(starts)]
        return Runs(starts, self.at(starts), self.shape), other.at(starts)

    def decode(self) -> NDArray[np.uint16]:
        """The low 16 bits of the image."""
        return self.decode_rows(0, self.shape[0])

    def decode_rows(self, top: int, bottom: int) -> NDArray[np.uint16]:
        height, width = self.shape
        borders = np.append(self.starts, height * width).clip(top * width, bottom * width)
        return np.repeat(self.values.astype(np.uint16), np.diff(borders)).reshape(-1, width)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Runs)
            and self.starts.tobytes() == other.starts.tobytes()
            and self.values.tobytes() == other.values.tobytes()
        )

    def digest(self) -> int:
        content = self.starts.astype("<u4").tobytes() + self.values.astype("<u8").tobytes()
        return int.from_bytes(blake2b(content, digest_size=8).digest(), "little", signed=True)

    def to_bytes(self) -> bytes:
        records = np.empty(len(self.starts), _RECORD)
        records["length"], records["value"] = self.lengths, self.values
        # Most bytes of a record are zero; grouping them by position lets zlib skip along.
        planes = records.view(np.uint8).reshape(-1, _RECORD.itemsize).T
        return zlib.compress(planes.tobytes(), 1)

    @classmethod
    def from_bytes(cls, data: bytes, shape: tuple[int, int]) -> Runs:
        """Raises ValueError or zlib.error unless `data` is an image of this shape."""
        pixels = shape[0] * shape[1]
        inflater = zlib.decompressobj()
        planes = np.frombuffer(inflater.decompress(data, pixels * _RECORD.itemsize + 1), np.uint8)
        records = planes.reshape(_RECORD.itemsize, -1).T.copy().view(_RECORD).ravel()
        lengths = records["length"].astype(np.intp)
        if not inflater.eof or lengths.sum() != pixels:
            raise ValueError("the runs do not fill the frame")
        return cls(np.cumsum(lengths) - lengths, records["value"].astype(np.uint64), shape)


def map_ids(ids: Values, mapping: Mapping[int, int]) -> Values:
    """Costs by the ids that are there, however long `mapping` is."""
    present, places = distinct_ids(ids)
    return np.array([mapping.get(i, i) for i in present.tolist()], np.uint64)[places]


def distinct_ids(ids: Values) -> tuple[NDArray[np.uint16], Indices]:
    """The ids that occur, rising, and the place of each of `ids` among them."""
    short = ids.astype(np.uint16)
    ordered = np.sort(short, kind="stable")
    present = ordered[_differs_from_previous(ordered)]
    places = np.empty(int(present[-1]) + 1, np.intp)
    places[present] = np.arange(len(present))
    return present, places[short]


def _differs_from_previous(values: NDArray[Any]) -> NDArray[np.bool_]:
    differs = np.empty(len(values), np.bool_)
    differs[0] = True
    np.not_equal(values[1:], values[:-1], out=differs[1:])
    return differs
