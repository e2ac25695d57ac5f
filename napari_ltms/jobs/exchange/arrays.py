"""The motion models and the flows that they reconstruct, as a folder of NumPy files."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from napari_ltms.jobs.exchange.formats import ExportOptions
from napari_ltms.measure.analysis import CAMERA, Analysis
from napari_ltms.progress import Job
from napari_ltms.settings import Model

type Arrays = dict[str, NDArray[Any]]

_FLOWS = ("labels", "measured", "composite", "residual")


def model_arrays(analysis: Analysis, model: Model, spacing: int) -> Job[dict[int, Arrays]]:
    """For the camera (0) and each object. Parameters are (N, 12), in pixels a frame."""
    yield from analysis.update()
    motion, models = analysis.motion(), {}
    for label in (CAMERA, *analysis.project.objects):
        curve = motion.curve(label, model, spacing)
        arrays: Arrays = {
            "frames": np.array(curve.frames, np.intp),
            "parameters": curve.thetas,
            "control_frames": curve.control_frames,
            "control_points": curve.control_thetas,
            "residual": curve.residual,
        }
        # The curves are shared with the plots.
        models[label] = {name: values.copy() for name, values in arrays.items()}
    return models


def write_arrays(analysis: Analysis, folder: Path, options: ExportOptions) -> Job[Iterator[None]]:
    """Fit, and give the steps that write. One frame is in memory at a time."""
    splines = yield from model_arrays(analysis, "spline", options.spacing)
    own = yield from model_arrays(analysis, "frame", options.spacing)
    frames = options.frames or range(analysis.project.shape[0])

    def write() -> Iterator[None]:
        folder.mkdir()
        named: dict[str, Any] = {
            f"{name}_{label}": values
            for label, arrays in splines.items()
            for name, values in (arrays | {"frame_parameters": own[label]["parameters"]}).items()
        }
        np.savez(folder / "models.npz", ids=list(splines), **named)
        np.save(folder / "frames.npy", np.array(frames))
        with ExitStack() as stack:
            files = {n: stack.enter_context((folder / f"{n}.npy").open("wb")) for n in _FLOWS}
            for frame in frames:
                flows = analysis.reconstruct(frame, options.model, options.spacing)
                for name, file in files.items():
                    values = np.ascontiguousarray(getattr(flows, name))
                    if frame == frames[0]:
                        header = npy.header_data_from_array_1_0(values)
                        header["shape"] = len(frames), *values.shape
                        npy.write_array_header_1_0(file, header)
                    file.write(values.tobytes())
                yield

    return write()
