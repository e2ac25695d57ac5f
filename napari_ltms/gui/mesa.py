"""Letting torch be imported in a process that draws with Mesa."""

import ctypes
import os
import sys
from importlib.util import find_spec
from pathlib import Path


def load_triton_apart_from_mesa() -> None:
    """Bind Triton's library to its own LLVM. Call this before work that imports torchvision.

    Torch imports Triton where it is installed. If Mesa has loaded another LLVM by then, Triton
    binds to that one and the process crashes. Loaded like this, it works for every plugin.
    """
    if sys.platform != "linux" or "triton" in sys.modules:
        return
    if hasattr(ctypes.CDLL(None), "LLVMContextCreate") and (triton := find_spec("triton")):
        for folder in triton.submodule_search_locations or ():
            for library in Path(folder).glob("_C/libtriton*.so"):
                ctypes.CDLL(library, os.RTLD_DEEPBIND)
