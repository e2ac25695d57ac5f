"""A video with its masks drawn on it."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from napari_ltms.io.masks.model import Labels, Masks
from napari_ltms.io.masks.outlines import crop
from napari_ltms.io.masks.rle import Region, encode_regions
from napari_ltms.io.palette import object_colours
from napari_ltms.io.video import Video

OPACITY = 0.4
TICK = Fraction(1, 90_000)
"""Seconds. Divides the frame period of every usual rate."""
LONGEST_INTERVAL = 1.0
"""Seconds. A time-lapse that is slower than this plays at `PLAIN_RATE` instead."""
PLAIN_RATE = 10
TRAIL = 30
"""Frames."""
FONT = cv2.FONT_HERSHEY_SIMPLEX


def draw(image: NDArray[np.uint8], labels: Labels, colours: NDArray[np.uint8]) -> None:
    """Tint each object and outline it, in place."""
    x, y, width, height = cv2.boundingRect((labels != 0).view(np.uint8))
    box = np.s_[max(y - 1, 0) : y + height + 1, max(x - 1, 0) : x + width + 1]
    part, ids = image[box], labels[box]
    colour = colours.take(ids, axis=0)
    tinted = cv2.addWeighted(part, 1 - OPACITY, colour, OPACITY, 0)
    outline = cv2.morphologyEx(ids, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) != 0
    cv2.copyTo(colour, outline.view(np.uint8), tinted)
    cv2.copyTo(tinted, (ids != 0).view(np.uint8), part)


class Trails:
    """Each object's id, and the path of its centre, frame after frame. A gap ends a trail."""

    def __init__(self, colours: NDArray[np.uint8], height: int) -> None:
        self._colours = colours
        self._paths: dict[int, list[tuple[int, int]]] = {}
        self._stroke = max(round(height / 480), 1)
        self._letter_height = max(height // 32, 10)

    def draw(self, image: NDArray[np.uint8], labels: Labels) -> None:
        regions = list(encode_regions(labels))
        self._paths = {
            one.label: [*self._paths.get(one.label, [])[-TRAIL:], centre_of(labels, one)]
            for one in regions
        }
        for label, path in self._paths.items():
            colour = self._colours[label].tolist()
            cv2.polylines(image, [np.array(path)], False, colour, self._stroke, cv2.LINE_AA)
        for region in regions:
            self._write_id(image, region)

    def _write_id(self, image: NDArray[np.uint8], region: Region) -> None:
        """On a tag above the object, so that it hides no small one."""
        text, margin = str(region.label), self._stroke
        scale = cv2.getFontScaleFromHeight(FONT, self._letter_height, margin)
        (width, height), _ = cv2.getTextSize(text, FONT, scale, margin)
        left, top, box_width, _ = region.box
        x = max(min(round(left + (box_width - width) / 2), image.shape[1] - width - margin), margin)
        y = max(round(top) - 3 * margin, height + margin)
        corners = (x - margin, y - height - margin), (x + width + margin, y + margin)
        cv2.rectangle(image, *corners, (0, 0, 0), cv2.FILLED)
        colour = self._colours[region.label].tolist()
        cv2.putText(image, text, (x, y), FONT, scale, colour, margin, cv2.LINE_AA)


def centre_of(labels: Labels, region: Region) -> tuple[int, int]:
    mask, (x, y) = crop(labels, region)
    moments = cv2.moments(mask.view(np.uint8))
    return x + round(moments["m10"] / region.area), y + round(moments["m01"] / region.area)


def write_overlay(
    video: Video, masks: Masks, path: Path, colours: NDArray[np.uint8] | None = None
) -> Iterator[None]:
    """H.264 in MP4, each frame at its true time."""
    length, height, width = masks.labels.shape
    times, interval = masks.times, masks.interval
    if times is None or interval is None or interval > LONGEST_INTERVAL:
        times, interval = np.arange(length) / PLAIN_RATE, 1 / PLAIN_RATE
    colours = object_colours() if colours is None else colours
    trails = Trails(colours, height)
    with av.open(path, "w", format="mp4") as container:
        rate = Fraction(1 / interval).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, {"preset": "veryfast", "crf": "20"})
        assert isinstance(stream, av.VideoStream)
        # Players need 4:2:0, and that needs even sides.
        stream.codec_context.height, stream.codec_context.width = (
            height + height % 2,
            width + width % 2,
        )
        stream.time_base = stream.codec_context.time_base = TICK
        # The conversion from RGB uses BT.601, where players would assume BT.709 of large frames.
        stream.codec_context.colorspace = 6
        stream.codec_context.thread_type = "AUTO"
        tick = -1
        for index, image in enumerate(video.frames_8bit(0, length)):
            draw(image, labels := masks.frame(index), colours)
            trails.draw(image, labels)
            even = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
            picture = av.VideoFrame.from_ndarray(np.asarray(even, np.uint8), "rgb24")
            tick = max(round(times[index] / TICK), tick + 1)
            picture.pts, picture.time_base = tick, TICK
            container.mux(stream.encode(picture))
            yield
        container.mux(stream.encode(None))
