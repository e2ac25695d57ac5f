"""Stacks laid out as Micro-Manager writes them: a summary, the pages, and last their index."""

import json
import struct
from itertools import product

import numpy as np
import pytest

from napari_ltms.errors import InputWarning
from napari_ltms.io.video import open_video

STACK = np.random.default_rng(0).integers(0, 255, (2, 6, 2, 24, 32), np.uint8)
"""Position, T, C, Y, X"""
PIXELS_AT = 162
"""Bytes from the start of a page."""


def write(path, planes, positions, frames, closed=True):
    summary = {"MicroManagerVersion": "2.0", "Prefix": "a", "Interval_ms": 500, "PixelSize_um": 0.3}
    summary |= {"Frames": frames, "Channels": 2, "Slices": 1, "Positions": positions}
    text = json.dumps(summary).encode()
    marks = 54773648, 0, 483765892, 0, 99384722, 0, 2355492, len(text)
    content, index = bytearray(b"II*\0" + struct.pack("<9I", 40 + len(text), *marks) + text), []
    for plane in planes:
        position, time, channel = plane
        index.append((channel, 0, time, position, start := len(content)))
        end = start + PIXELS_AT + 768
        numbers = {256: 32, 257: 24, 258: 8, 259: 1, 262: 1, 273: start + PIXELS_AT, 277: 1}
        tags = [(tag, 4, 1, value) for tag, value in (numbers | {278: 24, 279: 768}).items()]
        tags += [(282, 5, 1, end), (283, 5, 1, end), (296, 3, 1, 1), (51123, 2, 12, end + 8)]
        content += struct.pack("<H", 13) + b"".join(struct.pack("<HHII", *tag) for tag in tags)
        content += struct.pack("<I", 0 if closed and plane == planes[-1] else end + 20)
        content += STACK[plane].tobytes() + struct.pack("<II", 1, 1) + b'{"a": 1234}\0'
    if closed:
        content[12:16] = struct.pack("<I", len(content))
        content += struct.pack("<II", 3453623, len(index)) + np.array(index, "<u4").tobytes()
    path.write_bytes(content)


def test_positions_in_parts(tmp_path):
    for position, (part, times) in product(range(2), {"": range(4), "_1": range(4, 6)}.items()):
        planes = list(product([position], times, range(2)))
        write(tmp_path / f"a_MMStack_Pos{position}{part}.ome.tif", planes, 2, 6)
    video = open_video(tmp_path, series=1, channel=1)
    assert np.array_equal(video, STACK[1, :, 1])
    assert (video.frame_interval, video.pixel_size, video.notes) == (0.5, pytest.approx(0.3), ())
    with pytest.warns(InputWarning, match="This is series 1"):
        assert np.array_equal(open_video(tmp_path / "a_MMStack_Pos1.ome.tif"), STACK[1, :, 0])


@pytest.mark.parametrize("closed", [True, False])
def test_stopped_or_crashed_between_two_channels(tmp_path, closed):
    planes = list(product([0], range(6), range(2)))[:-1]
    write(tmp_path / "a_MMStack.ome.tif", planes, 1, 8, closed)
    with pytest.warns(InputWarning, match="5 of its"):
        assert np.array_equal(open_video(tmp_path, channel=1), STACK[0, :5, 1])
