"""Segmenting one clip at 480p and at 1080p, and a click on an encoded 1080p frame.

python -m benchmarks.full_hd DATA
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np

import napari_ltms as ltms
from napari_ltms.pipeline.click import Clicker
from napari_ltms.pipeline.opening import open_clip
from napari_ltms.progress import finish
from napari_ltms.settings import ModelSettings


def rescaled(source, path, width, height):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 25, width=width, height=height)
        stream.options = {"preset": "veryfast"}
        for frame in ltms.open_video(source).frames_8bit(0, 80):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode(None))
    return path


def seconds(call, *arguments, **options):
    start = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - start


def main(data):
    source = data / "davis-train/videos/train.mp4"
    with TemporaryDirectory() as folder:
        small = rescaled(source, Path(folder, "small.mp4"), 854, 480)
        large = rescaled(source, Path(folder, "large.mp4"), 1920, 1080)
        output = Path(folder, "a.ltms")
        _, low, high = (
            seconds(ltms.segment, v, output, overwrite=True) for v in (small, small, large)
        )
        print(f"1080p takes {high / low:.2f} times as long as 480p")
        clicker = Clicker(open_clip(large), ModelSettings())
        finish(clicker.prepare(0))
        print(f"Encoding a frame: {seconds(finish, clicker.prepare(1)):.2f} s")
        clicks = [seconds(clicker.mask, 1, [(x, 600, True)]) for x in range(400, 1400, 100)]
        print(f"A click: {1000 * np.median(clicks):.0f} ms")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
