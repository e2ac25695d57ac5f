"""How right and how quick the summary is, on generated masks.

python -m benchmarks.summary

Errors are in percent of the truth. Each outline is drawn anew in each frame, with noise.
"""

import subprocess
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

import napari_ltms as ltms

SIZE = (240, 320)
LEFT = {"left": (0, 0, 140, 240)}
CORNERS = 24
SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Walker:
    """An oval on a circle about the middle of the picture."""

    frames: int
    speed: float
    """Pixels a frame."""
    radius: float = 80
    length: float = 30
    noise: float = 1
    """The standard deviation of each corner of its outline, in pixels."""

    def centres(self, times):
        return complex(160, 120) + self.radius * np.exp(1j * self.speed * times / self.radius)

    def masks(self):
        random, around = np.random.default_rng(0), np.exp(2j * np.pi * np.arange(CORNERS) / CORNERS)
        oval = self.length * (around.real / 4 + 0.5j * around.imag)
        masks = np.zeros((self.frames, *SIZE), np.uint8)
        for mask, centre in zip(masks, self.centres(np.arange(self.frames)), strict=True):
            outline = oval + around * random.normal(0, self.noise, CORNERS)
            corners = centre + outline * (centre - complex(160, 120)) / self.radius
            points = np.rint(corners.view(float).reshape(-1, 2) * 2**SUBPIXEL_BITS)
            cv2.fillPoly(mask, [points.astype(np.int32)], 1, shift=SUBPIXEL_BITS)
        return masks


def circler(frames):
    return Walker(frames, speed=2)


def rester(frames):
    return Walker(frames, speed=0)


def project_of(labels, path, inputs=None):
    """An open project that holds these masks, and has no video."""
    project = ltms.Project.create(path, (len(labels), *labels[0].shape), inputs)
    with project.draft("Truth") as draft:
        for frame in range(len(labels)):
            draft.write(frame, labels[frame])
        draft.commit()
    return project


def errors(walker, folder):
    with project_of(walker.masks(), folder / "walker.ltms") as project:
        found = {name: values[0] for name, values in ltms.summary(project, zones=LEFT).items()}
    project.file.unlink()
    inside = np.mean(walker.centres(np.arange(-0.5, walker.frames - 0.5, 0.01)).real < 140)
    speed = walker.speed or np.nan
    return {
        "distance": found["distance (px)"] / (walker.frames - 1) / speed - 1,
        "speed": found["mean_speed (px/frame)"] / speed - 1,
        "zone": found["time_in_left (frames)"] / walker.frames / (inside or np.nan) - 1,
        "travelled": found["distance (px)"],
        "moving": found["time_moving (frames)"] / walker.frames,
    }


class Crowd:
    """Twenty discs of 30 px at 480p. Half of them circle, and the others rest."""

    def __len__(self):
        return 10_000

    def __getitem__(self, frame):
        mask, random = np.zeros((480, 854), np.uint16), np.random.default_rng(frame)
        for label in range(20):
            centre = complex(85 + 170 * (label % 5), 60 + 120 * (label // 5))
            centre += 40 * np.exp(1j * frame * (label % 2) * label / 200)
            place = np.rint(random.normal((centre.real, centre.imag), 0.3)).astype(int)
            cv2.circle(mask, place.tolist(), 15, label + 1, -1)
        return mask


def time_crowd(folder):
    project_of(Crowd(), path := folder / "crowd.ltms").close()
    for format, options in (("summary", {"zones": LEFT}), ("paths", {}), ("occupancy", {})):
        start = time.process_time()
        ltms.export(path, format, folder / format, **options)
        print(
            f"{format} of 10,000 frames of 20 objects: {time.process_time() - start:.1f} s of CPU"
        )
    timed = "import time, napari_ltms.cli.main as cli; cli.run(None); print(time.process_time())"
    command = ["export", path, "-f", "summary", "-o", folder / "s.csv", "--zone", "a=0,0,400,480"]
    printed = subprocess.check_output([sys.executable, "-c", timed, *command], text=True)
    print(f"summary from the command line: {float(printed.split()[-1]):.1f} s of CPU")


def main():
    with TemporaryDirectory() as name:
        folder = Path(name)
        for length, noise in ((12, 0.5), (30, 1), (30, 2), (60, 3)):
            subject = Walker(1000, 0, length=length, noise=noise)
            rest = errors(subject, folder)
            print(f"{length} px, noise {noise}: at rest, moving for {rest['moving']:.1%}")
            for speed, radius in ((0.5, 80), (2, 80), (6, 80), (2, 25), (6, 25)):
                found = errors(replace(subject, speed=speed, radius=radius), folder)
                shown = [f"{key} {found[key]:+.1%}" for key in ("distance", "speed", "zone")]
                share = rest["travelled"] / found["travelled"]
                print(f"  {speed} px/frame, radius {radius}:", *shown, f"rest/walk {share:.2%}")
        time_crowd(folder)


if __name__ == "__main__":
    main()
