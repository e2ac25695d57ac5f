"""How far the reported speeds are from the truth, on generated subjects and on real fish.

python -m benchmarks.speeds [--fish DATA/animals/zebrafish.avi] [--only WORD]

Errors are in percent of the true speed. `speed` and `distance` are from the tracks table: the mean
over the frames, and the total. `frame` is the median error of one frame's velocity. `theta` is the
error of the mean of the spline's two translation terms, which are the velocity only for a subject
that neither turns nor bends.
"""

import argparse
from dataclasses import replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

import napari_ltms as ltms
from benchmarks.subjects import FRAME_RATE, Swimmer
from napari_ltms.project.opening import new_project

SIZES = {"480p": (480, 854), "1080p": (1080, 1920), "4K": (2160, 3840)}
DROPPED = tuple(frame for frame in range(24) if frame not in (3, 8, 9, 14, 18, 19, 20))
FISH, FISH_FRAMES = 8, 200


def cases():
    grid = product(SIZES, (8, 60, 300), (0.5, 6, 30))
    for index, (size, length, speed) in enumerate(grid):
        moments = tuple(range(18 if speed == 30 else 24))
        # Only along its long side does the smallest frame hold the longest, fastest subject.
        heading = 12 + 180 * (index % 2) if speed == 30 else 20 + 77 * index
        rigid = Swimmer(length, speed, SIZES[size], moments, heading=heading, middle=(0.5, 0.45))
        name = f"{size}, {length} px at {speed}"
        yield name, replace(rigid, texture=20 * (index % 2))
        dropped = tuple(frame for frame in DROPPED if frame in moments)
        yield f"{name}, dropped frames", replace(rigid, moments=dropped)
        yield f"{name}, bending", replace(rigid, bend=0.06)
    for length, speed in ((8, 0.5), (60, 0.5), (60, 6), (300, 6)):
        plain, name = Swimmer(length, speed), f"{length} px at {speed}"
        frames = plain.moments
        twice, converted = [f // 2 * 2 for f in frames], [f * 4 // 5 * 1.25 for f in frames]
        yield f"{name}, each frame twice", replace(plain, moments=twice, stamps=frames)
        yield f"{name}, 24 frames/s as 30", replace(plain, moments=converted, stamps=frames)
        yield f"{name}, turning", replace(plain, turn=speed)
        for texture, look in ((0, "blank"), (20, "textured")):
            plain = replace(plain, texture=texture)
            yield f"{name}, {look}, entering", replace(plain, middle=(0, 0.5))
            long = tuple(range(int(1.6 * length / speed) + 8))
            yield f"{name}, {look}, behind a pole", replace(plain, pole=length / 3, moments=long)


def errors(swimmer, folder):
    """Of speed, distance, one frame's velocity and the translation terms, as shares."""
    project, clip = swimmer.project(folder / "swimmer.ltms")
    with project:
        track, curves = ltms.tracks(project, source=clip), ltms.curves(project, source=clip)
    project.file.unlink()
    times = track["time (s)"] * FRAME_RATE
    truth = swimmer.speed * swimmer.pose(times + 0.5)[1]
    velocity = (track["velocity_x (px/s)"] + 1j * track["velocity_y (px/s)"]) / FRAME_RATE
    thetas = (curves["theta1 (px/frame)"] + 1j * curves["theta4 (px/frame)"])[curves["id"] == 1]
    is_rigid = not (swimmer.bend or swimmer.turn)
    return {
        "speed": track["speed (px/s)"].mean() / FRAME_RATE / swimmer.speed - 1,
        "distance": track["distance (px)"][-1] / np.ptp(times) / swimmer.speed - 1,
        "frame": np.median(abs(velocity - truth)) / swimmer.speed,
        "theta": abs(thetas.mean() - truth.mean()) / swimmer.speed if is_rigid else np.nan,
    }


def fish_masks(video):
    """The eight largest dark patches of each frame, each taking the id of the nearest before."""
    floor = np.median([video[frame][..., 1] for frame in range(0, len(video), 25)], 0)
    places = None
    for frame in range(FISH_FRAMES):
        dark = (floor - video[frame][..., 1] > 30).astype(np.uint8)
        count, patches, stats, centres = cv2.connectedComponentsWithStats(dark)
        largest = 1 + np.argsort(-stats[1:, cv2.CC_STAT_AREA])[:FISH]
        largest = largest[stats[largest, cv2.CC_STAT_AREA] > 100]
        if places is None:
            places = np.resize(centres[largest], (FISH, 2))
        distances = np.linalg.norm(places[:, None] - centres[largest], axis=2)
        fish, found = linear_sum_assignment(distances)
        places[fish] = centres[largest[found]]
        ids = np.zeros(count, np.uint8)
        ids[largest[found]] = fish + 1
        yield ids[patches]


def report_fish(path, folder):
    clip = ltms.open_clip(path)
    with new_project(clip, folder / "fish.ltms") as project:
        with project.draft("Threshold") as draft:
            for frame, labels in enumerate(fish_masks(clip.video)):
                draft.write(frame, labels)
            draft.commit()
        track = ltms.tracks(project, source=clip)
    steps = np.hypot(np.diff(track["x (px)"]), np.diff(track["y (px)"]))
    is_step = (np.diff(track["id"]) == 0) & (np.diff(track["frame"]) == 1)
    centroid = steps / np.where(is_step, np.diff(track["time (s)"]), np.nan)
    reported = track["speed (px/s)"][:-1]
    groups = {f"Fish {fish}": track["id"][1:] == fish for fish in range(1, FISH + 1)}
    for name, is_chosen in (groups | {"All": True}).items():
        rows = is_step & is_chosen
        mean, median = (of(reported[rows]) / of(centroid[rows]) - 1 for of in (np.mean, np.median))
        print(f"{name}, against its centroid's speed: mean {mean:+.1%}, median {median:+.1%}")


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.speeds", description=__doc__)
    parser.add_argument("--fish", type=Path, help="idtracker.ai's video of eight zebrafish")
    parser.add_argument("--only", default="", help="the cases whose names hold this")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        print(f"{'':48}   speed distance    frame    theta")
        for name, swimmer in cases():
            if options.only in name:
                found = errors(swimmer, Path(folder)).values()
                print(f"{name:48}", *(f"{100 * error:8.1f}" for error in found), flush=True)
        if options.fish:
            report_fish(options.fish, Path(folder))


if __name__ == "__main__":
    main()
