"""Small videos and masks, made afresh for the tests of reading and writing."""

from fractions import Fraction

import av
import cv2
import numpy as np


def moving_frames(count=40, size=(48, 64), seed=0):
    """A textured square that crosses a textured background; no two frames are alike."""
    random = np.random.default_rng(seed)
    background = cv2.resize(random.integers(0, 160, (12, 16, 3), np.uint8), size[::-1])
    square = cv2.resize(random.integers(120, 256, (5, 5, 3), np.uint8), (16, 16))
    frames = np.repeat(background[None], count, axis=0)
    for index, frame in enumerate(frames):
        top, left = 4 + index // 40 % 20, 2 + index % 40
        frame[top : top + 16, left : left + 16] = square
    return frames


def write_movie(
    path, frames, codec="libx264", pixels="yuv420p", stamps=None, mux=None, rate=25, **options
):
    """`stamps` gives each frame's time in milliseconds; the default is a steady `rate`."""
    kind = options.pop("container", None)
    with av.open(str(path), "w", kind, options=mux or {}) as container:
        stream = container.add_stream(codec, rate, {key: str(one) for key, one in options.items()})
        stream.codec_context.height, stream.codec_context.width, stream.codec_context.pix_fmt = (
            *frames.shape[1:3],
            pixels,
        )
        tick = Fraction(1, rate if stamps is None else 1000)
        stream.codec_context.time_base = tick
        for index, frame in enumerate(frames):
            picture = av.VideoFrame.from_ndarray(frame, "rgb24")
            picture.pts, picture.time_base = index if stamps is None else int(stamps[index]), tick
            container.mux(stream.encode(picture))
        container.mux(stream.encode(None))
    return path


def remux(source, path, change=lambda number, packet: True, prepare=lambda stream: None):
    """Copy a video's packets without decoding them, but for those that `change` refuses."""
    with av.open(str(source)) as old, av.open(str(path), "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        prepare(stream)
        for number, packet in enumerate(old.demux(video=0)):
            if packet.size and change(number, packet) is not False:
                packet.stream = stream
                new.mux(packet)
    return path


def straight_decode(path, pixels="rgb24"):
    with av.open(str(path)) as container:
        for frame in container.decode(video=0):
            yield np.rot90(frame.to_ndarray(format=pixels), frame.rotation // 90)


def moving_labels(count=8, size=(48, 64)):
    """Object 1 moves; 2 vanishes and returns; 7 is in a corner; frame 3 is empty."""
    labels = np.zeros((count, *size), np.uint16)
    for index, frame in enumerate(labels):
        frame[4:20, 2 + index : 18 + index] = 1
        frame[30:40, 20:45] = 2 * (index not in (4, 5))
        frame[-3:, -5:] = 7 * (index > 0)
    labels[3] = 0
    return labels
