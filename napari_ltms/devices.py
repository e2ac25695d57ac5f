"""Choosing where torch computes, and in which precision."""

from contextlib import AbstractContextManager

import torch

from napari_ltms.errors import LtmsError


def available_devices() -> list[str]:
    """The devices of this machine, fastest first."""
    cuda = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    mps = ["mps"] if torch.backends.mps.is_available() else []
    return [*cuda, *mps, "cpu"]


def choose_device(name: str = "auto") -> torch.device:
    devices = available_devices()
    wanted = {"auto": devices[0], "cuda": "cuda:0"}.get(name.lower(), name.lower())
    if wanted not in devices:
        raise LtmsError(f"Device '{name}' is not available. Choose from: {', '.join(devices)}.")
    return torch.device(wanted)


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    # Without the instructions, bfloat16 is emulated and far slower than float32.
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())


def mixed_precision(device: torch.device) -> AbstractContextManager[object]:
    """Run networks in bfloat16 where the hardware makes that faster."""
    return torch.autocast(device.type, torch.bfloat16, enabled=has_fast_bfloat16(device))
