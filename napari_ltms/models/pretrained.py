"""Fetching pretrained models by name, or finding them in a local folder."""

from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from threading import Thread
from typing import Any

import huggingface_hub
import torch
from huggingface_hub.errors import (
    HFValidationError,
    LocalEntryNotFoundError,
    RepositoryNotFoundError,
)
from torch import Tensor
from tqdm import tqdm
lazy from transformers.utils import logging

from napari_ltms.devices import has_fast_bfloat16
from napari_ltms.errors import FileError, LtmsError
from napari_ltms.progress import Job, Progress

CONFIG, WEIGHTS = "config.json", "model.safetensors"
MEGABYTE = 10**6
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def standardise(images: Tensor) -> Tensor:
    """Images (T, 3, H, W), from 0 to 1, as both models expect them."""
    mean, std = (images.new_tensor(v)[:, None, None] for v in (IMAGENET_MEAN, IMAGENET_STD))
    return (images - mean) / std


def fetch_model(name: str) -> Job[Path]:
    """The folder of a model. The network is used only if the model is not on this machine."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        for file in (CONFIG, WEIGHTS):
            if not (folder / file).is_file():
                raise FileError(folder, f"holds no {file}, so it is not a model's folder.")
        return folder
    try:
        cached = [huggingface_hub.try_to_load_from_cache(name, file) for file in (CONFIG, WEIGHTS)]
    except HFValidationError:
        raise FileError(name, "is neither a folder nor the name of a Hugging Face model.") from None
    if all(isinstance(path, str) for path in cached):
        return Path(str(cached[0])).parent
    return (yield from _download(name))


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Keep its progress bars, and its remarks on the published configs, off the user's terminal."""
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


@quiet_transformers()
def load_model(kind: Any, folder: Path, device: torch.device, **options: Any) -> Any:
    """A transformers model for inference. Only safetensors are read, so no code runs."""
    dtype = torch.bfloat16 if has_fast_bfloat16(device) else torch.float32
    model, report = kind.from_pretrained(
        folder, dtype=dtype, use_safetensors=True, output_loading_info=True, **options
    )
    if report["missing_keys"]:
        raise FileError(folder, f"does not hold the weights of a {kind.__name__}.")
    return model.to(device).eval().requires_grad_(False)


def _download(name: str) -> Job[Path]:
    size = 0
    meters: list[tqdm] = []

    class Meter(tqdm):
        """A file may have two bars, for bytes received and bytes written. Either may lead."""

        def __init__(self, *args: Any, **options: Any) -> None:
            nonlocal size
            super().__init__(disable=True)
            self.n, size = options.get("initial", 0), options.get("total") or size
            meters.append(self)

        def update(self, count: float | None = 1) -> None:
            self.n += count or 0

    def download() -> None:
        try:
            for file in (CONFIG, WEIGHTS):
                meters.clear()
                path = huggingface_hub.hf_hub_download(name, file, tqdm_class=Meter)
            result.set_result(Path(path).parent)
        except Exception as error:
            result.set_exception(error)

    result: Future[Path] = Future()
    # A daemon, so that Cancel and closing the window need not wait for the download.
    Thread(target=download, daemon=True).start()
    while True:
        try:
            return result.result(timeout=0.2)
        except TimeoutError:
            if result.done():
                raise _offline(name) from None
            received = int(min(max([0, *(meter.n for meter in meters)]), size))
            total = -(-size // MEGABYTE)
            stage = f"Downloading {name} ({total} MB)" if total > 1 else f"Downloading {name}"
            yield Progress(stage, received // MEGABYTE, max(total, 1))
        except RepositoryNotFoundError:
            raise LtmsError(f"Hugging Face has no public model called '{name}'.") from None
        except LocalEntryNotFoundError:
            raise _offline(name) from None


def _offline(name: str) -> LtmsError:
    return LtmsError(
        f"The model {name} is not on this machine and cannot be downloaded. Connect once, or copy "
        f"{CONFIG} and {WEIGHTS} from https://huggingface.co/{name} into a folder and give that "
        "folder as the model. Quality 'fast' needs no download."
    )
