"""Link alone, on a long shot of look-alike animals whose masks are given.

python -m benchmarks.linking [--frames 100000] [--count 20]
"""

import argparse
import resource
import time

import cv2
import numpy as np

from benchmarks.gate.generated import look_alikes
from napari_ltms.instances import Instances
from napari_ltms.link.footage import Footage
from napari_ltms.link.linker import Knowledge, Linker
from napari_ltms.link.shot import Shot
from napari_ltms.link.tracklets import TrackletBuilder

SIZE = (336, 448)
FLOOR, BODY = 175, 55


def follow(frames, count) -> tuple[Shot, float]:
    builder, seconds = TrackletBuilder(np.ones(SIZE, np.uint8)), 0
    for frame, (image, truth) in enumerate(look_alikes(0, count, frames, SIZE)):
        found, labels = cv2.connectedComponents((truth > 0).view(np.uint8), ltype=cv2.CV_16U)
        start = time.process_time()
        builder.add(Instances(frame, labels, np.ones(found - 1)), image)
        seconds += time.process_time() - start
    return builder.shot(), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=100_000)
    parser.add_argument("--count", type=int, default=20)
    options = parser.parse_args()
    shot, following = follow(options.frames, options.count)

    def image(frame):
        """Drawn again from the masks, in place of decoding a video."""
        return cv2.merge(
            [
                cv2.convertScaleAbs(
                    (shot.labels(frame) > 0).view(np.uint8), None, BODY - FLOOR, FLOOR
                )
            ]
            * 3
        )

    start = time.process_time()
    linker = Linker(shot, Footage(image, SIZE), Knowledge())
    for _ in linker.link():
        pass
    settling = time.process_time() - start
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{options.frames} frames, {len(linker.doubts)} links, {linker.count} ids")
    print(f"Tracklets {following:.1f} s, settling {settling:.1f} s of CPU; {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
