"""Whether a video file was written to its end, and which frames are whole if it was not."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream
from numpy.typing import NDArray

UNSTATED_AVI_FRAMES = 2**30
"""The length that FFmpeg leaves in the header until it closes the file."""
UNSTATED_RIFF_SIZE = 2**32 - 1
MATROSKA_SEGMENT = 0x18538067
PADDING = 256
"""Bytes."""
TRANSPORT_PACKETS = (188, 192, 204)
"""Bytes. A transport stream is a whole number of these."""
GAP = 1.5
"""Usual frame intervals. A longer step at the end of a cut file skips a frame that was lost."""


@dataclass(frozen=True)
class Cut:
    """How a file that was not finished ends."""

    in_packet: bool
    """Whether the last packet of the picture is only a part of one."""
    stated_frames: int | None = None
    stated_seconds: float | None = None


def find_cut(
    path: Path, container: InputContainer, stream: VideoStream, in_packet: bool
) -> Cut | None:
    """Call it when all the packets have been read."""
    name, size = container.format.name, path.stat().st_size
    frames = stream.frames if 0 < stream.frames != UNSTATED_AVI_FRAMES else None
    seconds = None
    with path.open("rb") as file:
        if name.startswith("mov"):
            entries = stream.index_entries
            ends = [entries[len(entries) - 1]] if len(entries) else []
            cut = any(last.pos + last.size > size for last in ends) or boxes_overrun(file, size)
        elif name.startswith("matroska"):
            cut = elements_overrun(file, size)
            seconds = container.duration / av.time_base if container.duration else None
        elif name == "mpegts":
            cut = all(size % length for length in TRANSPORT_PACKETS)
        else:
            cut = name == "avi" and chunks_overrun(file, size)
    return Cut(in_packet, frames, seconds) if cut or in_packet else None


def reads_past_its_end(codec_name: str, keyframe: bytes, packet: bytes) -> bool:
    """Whether a packet of H.264 or HEVC is cut: its picture then depends on the bytes after it."""

    def pictures(padding: bytes) -> list[bytes]:
        codec: Any = av.CodecContext.create(codec_name, "r")
        codec.thread_count = 1
        codec.options = {"flags": "+output_corrupt", "flags2": "+showall"}
        found = []
        for data in (keyframe, packet + padding * PADDING, None):
            with suppress(av.FFmpegError):
                found += codec.decode(av.Packet(data) if data else None)
        return [picture.to_ndarray(format="gray").tobytes() for picture in found]

    return pictures(b"\x55") != pictures(b"\xc3")


def boxes_overrun(file: BinaryIO, size: int) -> bool:
    """Whether a box of an MP4 or MOV file that holds frames goes past the end of the file."""
    place = 0
    while place + 8 <= size:
        file.seek(place)
        length, kind = int.from_bytes(file.read(4)), file.read(4)
        length = int.from_bytes(file.read(8)) if length == 1 else length
        if length < 8:
            break
        if (place := place + length) > size:
            return kind in (b"mdat", b"moof")
    return False


def chunks_overrun(file: BinaryIO, size: int) -> bool:
    """Likewise for AVI, which has a RIFF chunk for each gigabyte."""
    place = 0
    while file.seek(place) < size and file.read(4) == b"RIFF":
        length = int.from_bytes(file.read(4), "little")
        if length == UNSTATED_RIFF_SIZE:
            break
        place += 8 + length
    return place > size


def elements_overrun(file: BinaryIO, size: int) -> bool:
    """Likewise for Matroska, where a live recording leaves the size of its outer elements open."""
    while file.tell() < size:
        (kind, _), (coded, width) = read_ebml_number(file), read_ebml_number(file)
        if not kind or not coded:
            return True
        length = coded - (marker := 1 << 7 * width)
        if length != marker - 1 and file.seek(length, 1) >= size:
            return file.tell() > size
        if kind == MATROSKA_SEGMENT and length != marker - 1:
            break
    return False


def read_ebml_number(file: BinaryIO) -> tuple[int, int]:
    """Its value with the marker bit, or 0 if there is none, and its width in bytes."""
    first = file.read(1)
    width = 9 - int.from_bytes(first).bit_length()
    number = first + file.read(width - 1)
    return int.from_bytes(number) if len(number) == width <= 8 else 0, width


def whole_frames(cut: Cut, order: NDArray[np.int64], pts: NDArray[np.int64] | None) -> int:
    """How many frames come before the first that is lost.

    `order` is the packet of each frame. Frames that are stored out of order can outlast earlier
    ones; `pts`, the time of each frame, shows that where the file has it.
    """
    last = int(order.argmax())
    if pts is None:
        in_order = bool((np.diff(order) > 0).all())
        if cut.in_packet and not in_order and last == len(order) - 1:
            # A packet too short to decode has no known place: it may belong before those two.
            return max(last - 2, 0)
        return last + (not cut.in_packet and in_order)
    end = last if cut.in_packet else len(order)
    steps = np.diff(pts)
    if (np.diff(order) < 0).any():
        gaps = np.flatnonzero(steps > GAP * np.median(steps)) + 1
        return min([end, *gaps[gaps >= last].tolist()])
    return end
