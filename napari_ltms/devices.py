"""Choosing where torch computes, in which precision, and how much at once."""

import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager

import torch

from napari_ltms.errors import LtmsError, is_out_of_memory

GPU_SHARE = 0.5
"""Of a GPU's free memory, for one step. The rest is for the next step and for other programs."""


def available_devices() -> list[str]:
    """The devices of this machine, fastest first."""
    cuda = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    mps = ["mps"] if torch.backends.mps.is_available() else []
    return [*cuda, *mps, "cpu"]


def choose_device(name: str = "auto") -> torch.device:
    """The named device. `auto` is the fastest that works, with a warning if that is no GPU."""
    devices = available_devices()
    if name.lower() == "auto":
        return _first_that_works(devices)
    wanted = "cuda:0" if name.lower() == "cuda" else name.lower()
    if wanted not in devices:
        raise LtmsError(f"Device '{name}' is not available. Choose from: {', '.join(devices)}.")
    if fault := find_fault(wanted):
        raise LtmsError(f"Torch cannot run on '{name}' ({fault}). Choose another device.")
    return torch.device(wanted)


def find_fault(device: str) -> str | None:
    """Why torch cannot compute there. It also lists cards that it has no code or driver for."""
    try:
        ones = torch.ones(1, 1, 3, 3, device=device)
        torch.conv2d(ones, ones).item()
    except Exception as error:
        return str(error).partition("\n")[0] or type(error).__name__
    return None


def _first_that_works(devices: Sequence[str]) -> torch.device:
    faults = []
    for device in devices[:-1]:
        if (fault := find_fault(device)) is None:
            return torch.device(device)
        faults.append(f"{device} ({fault})")
    if faults:
        warnings.warn(f"Using the CPU: torch cannot run on {' or '.join(faults)}.", stacklevel=1)
    return torch.device("cpu")


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        with torch.cuda.device(device):
            return torch.cuda.is_bf16_supported(including_emulation=False)
    # Without the instructions, bfloat16 is emulated and far slower than float32.
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())


def mixed_precision(device: torch.device) -> AbstractContextManager[object]:
    """Run networks in bfloat16 where the hardware makes that faster."""
    return torch.autocast(device.type, torch.bfloat16, enabled=has_fast_bfloat16(device))


def batch_memory(device: torch.device) -> int:
    """The bytes that are worth filling with one batch. None on a CPU, which batches slow down."""
    if device.type == "cuda":
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return int(GPU_SHARE * (torch.cuda.mem_get_info(device)[0] + cached))
    if device.type == "mps":
        free = torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory()
        return int(GPU_SHARE * free)
    return 0


class Batcher:
    """Works in batches that fit a device. After running out of memory, they stay smaller."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._most_bytes = sys.maxsize

    def map[Item, Result](
        self,
        work: Callable[[Sequence[Item]], Iterable[Result]],
        items: Sequence[Item],
        item_bytes: int,
    ) -> list[Result]:
        """A result for each item. `work` takes several, and needs about `item_bytes` for each."""
        results: list[Result] = []
        while len(results) < len(items):
            room = min(batch_memory(self._device), self._most_bytes)
            batch = items[len(results) : len(results) + max(room // item_bytes, 1)]
            try:
                results += list(work(batch))
            except (MemoryError, RuntimeError) as error:
                if len(batch) == 1 or not is_out_of_memory(error):
                    raise
                self._most_bytes = len(batch) // 2 * item_bytes
        return results
