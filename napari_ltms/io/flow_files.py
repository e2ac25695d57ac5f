"""Files that hold one flow field: Middlebury `.flo`, KITTI PNG and `.pfm`."""

import re
import struct
from pathlib import Path

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from napari_ltms.io.limits import Unusable, check_size

FLO_HEADER = struct.Struct("<4sii")
FLO_TAG = b"PIEH"
FLO_UNKNOWN = 1e10
PNG_HEADER = struct.Struct(">8s8xIIBB")
PNG_TAG = b"\x89PNG\r\n\x1a\n"
PFM_HEADER = re.compile(rb"(P[Ff])\s+(\d{1,9})\s+(\d{1,9})\s+(-?)[\d.]+(?:[eE][-+]?\d+)?\r?\s")
HEADER_BYTES = 128


def read_header(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(HEADER_BYTES).ljust(HEADER_BYTES, b"\0")


def check_length(path: Path, expected: int) -> None:
    if (size := path.stat().st_size) < expected:
        raise Unusable(f"is truncated: it has {size} of {expected} bytes.")


def flo_size(path: Path) -> tuple[int, int]:
    tag, width, height = FLO_HEADER.unpack_from(read_header(path))
    if tag != FLO_TAG:
        raise Unusable("is not a .flo file: it does not start with PIEH.")
    check_size(height, width)
    check_length(path, FLO_HEADER.size + 8 * height * width)
    return height, width


def read_flo(path: Path) -> NDArray[np.float32]:
    height, width = flo_size(path)
    values = np.fromfile(path, "<f4", 2 * height * width, offset=FLO_HEADER.size)
    return values.reshape(height, width, 2)


def write_flo(path: Path, flow: NDArray[np.float32]) -> None:
    values = np.where(np.isnan(flow), FLO_UNKNOWN, flow).astype("<f4")
    path.write_bytes(FLO_HEADER.pack(FLO_TAG, flow.shape[1], flow.shape[0]) + values.tobytes())


def pfm_layout(path: Path) -> tuple[int, int, str, int]:
    """Height, width, dtype and the offset of the values."""
    header = PFM_HEADER.match(read_header(path))
    if header is None:
        raise Unusable("is not a .pfm file.")
    if header[1] == b"Pf":
        raise Unusable("has one channel, as depth and disparity do; flow has three.")
    width, height = int(header[2]), int(header[3])
    check_size(height, width)
    check_length(path, header.end() + 12 * height * width)
    return height, width, "<f4" if header[4] else ">f4", header.end()


def pfm_size(path: Path) -> tuple[int, int]:
    return pfm_layout(path)[:2]


def read_pfm(path: Path) -> NDArray[np.float32]:
    height, width, dtype, offset = pfm_layout(path)
    values = np.fromfile(path, dtype, 3 * height * width, offset=offset)
    return values.reshape(height, width, 3)[::-1, :, :2]


def kitti_size(path: Path) -> tuple[int, int]:
    tag, width, height, depth, colour_type = PNG_HEADER.unpack_from(read_header(path))
    if (tag, depth, colour_type) != (PNG_TAG, 16, 2):
        raise Unusable("is not KITTI flow, which is a 16-bit RGB PNG.")
    check_size(height, width)
    return height, width


def read_kitti(path: Path) -> NDArray[np.float32]:
    kitti_size(path)
    image = imagecodecs.png_decode(path.read_bytes())
    valid = image[..., 2:3]
    if ((valid > 1) & (valid < 65535)).any():
        raise Unusable("is not KITTI flow: its blue channel is not a mark of valid pixels.")
    return np.where(valid, (image[..., :2].astype(np.float32) - 32768) / 64, np.float32("nan"))
