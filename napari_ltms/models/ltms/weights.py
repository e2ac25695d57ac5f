"""Weights files: safetensors, with the network's size in their metadata."""

from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save

from napari_ltms.errors import FileError, LtmsError
from napari_ltms.models.ltms.config import NetworkConfig
from napari_ltms.models.ltms.model import MotionNetwork

BUNDLED_WEIGHTS = Path(__file__).with_name("compact.safetensors")


def save_network(network: MotionNetwork, path: Path) -> None:
    tensors = {name: tensor.cpu() for name, tensor in network.state_dict().items()}
    path.write_bytes(save(tensors, {"ltms_network": network.config.model_dump_json()}))


def load_network(path: Path | None = None) -> MotionNetwork:
    """The network in a weights file, on the CPU. None gives the bundled one."""
    path = path or BUNDLED_WEIGHTS
    if not path.is_file():
        raise FileError(path, "no such file.")
    try:
        with safe_open(path, "pt") as file:
            config = NetworkConfig.model_validate_json((file.metadata() or {})["ltms_network"])
        network = MotionNetwork(config)
        network.load_state_dict(load_file(path))
    except (SafetensorError, KeyError, ValueError, RuntimeError, LtmsError) as error:
        raise FileError(path, "is not a weights file written by `ltms train`.") from error
    if not all(parameter.isfinite().all() for parameter in network.parameters()):
        raise FileError(path, "holds weights that are not finite numbers.")
    return network
