"""Score Segment and Propagate on both halves of every set, and draw the worst cases.

python -m benchmarks.gate DATA [--sets NAME ...] [--half HALF] [--quality best] [--out DIR]
"""

import argparse
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import napari_ltms as ltms
from benchmarks.gate import propagation, sheets
from benchmarks.gate.cases import HALVES, all_cases

WORST = 5
"""Videos on a set's contact sheet."""


def arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", help="sets, videos or propagation; by default all")
    parser.add_argument("--half", choices=HALVES)
    parser.add_argument("--quality", choices=["fast", "best"], default="fast")
    parser.add_argument("--out", type=Path, help="keep the projects and the contact sheets here")
    parser.add_argument("--reuse", action="store_true", help="score projects already in --out")
    return parser.parse_args()


def score(case, project):
    """The scores of each half that this video has a part in."""
    results = {}
    for half, frames in case.parts(project.shape[0]).items():
        present = np.concatenate([project.summaries[frame].areas[:, 0] for frame in frames])
        results[half] = case.judge(project, frames) | {"ids": len(np.unique(present))}
    return results


def describe(scores):
    return ", ".join(f"{name} {np.mean(value):.1f}" for name, value in scores.items())


def run(options, folder):
    totals, rows = defaultdict(lambda: defaultdict(list)), defaultdict(list)
    for case in all_cases(options.data, folder):
        chosen = not options.sets or {case.set, case.name} & set(options.sets)
        if not chosen or (options.half and case.half not in (options.half, None)):
            continue
        video, path, start = case.video(), folder / f"{case.name}.ltms", time.process_time()
        if not (options.reuse and path.exists()):
            settings = ltms.SegmentSettings(quality=options.quality)
            ltms.segment(video, path, settings, overwrite=True)
        seconds = time.process_time() - start
        with ltms.Project.open(path) as project:
            results = score(case, project)
            overall = results[case.half or "whole"]
            print(f"  {case.name:22} {describe(overall)}; {seconds:.1f} CPU s", flush=True)
            title, truth = f"{case.name}: {describe(overall)}", case.truth and case.truth()
            picture = sheets.row(title, ltms.open_video(video), project.labels, truth)
        rows[case.set].append((np.mean(next(iter(overall.values()))), picture))
        for half, scores in (results | {"whole": overall}).items():
            for name, value in scores.items():
                totals[case.set, half][name].append(value)
    for name, pictures in rows.items():
        worst = sorted(pictures, key=lambda scored: scored[0])[:WORST]
        sheets.save(folder / f"worst-{name}.png", [picture for _, picture in worst])
        for half in (options.half,) if options.half else (*HALVES, "whole"):
            if scores := totals[name, half]:
                print(f"{name:12} {half:9} {describe(scores)}")


def run_propagation(options, folder):
    projects = folder if options.quality == "fast" else None
    for half in (options.half,) if options.half else HALVES:
        scores = propagation.measure(options.data, half, options.quality, projects)
        print(f"{'propagation':12} {half:9} {describe(scores)}")


def main():
    options = arguments()
    with TemporaryDirectory() as scratch:
        folder = options.out or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        run(options, folder)
        if not options.sets or "propagation" in options.sets:
            run_propagation(options, folder)


if __name__ == "__main__":
    main()
