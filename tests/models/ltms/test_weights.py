import pytest
import torch
from safetensors.torch import save_file

from napari_ltms.errors import FileError
from napari_ltms.models.ltms.model import MotionNetwork
from napari_ltms.models.ltms.weights import BUNDLED_WEIGHTS, load_network, save_network


def test_weights_come_back_with_their_own_size(tmp_path, tiny):
    network = MotionNetwork(tiny().network)
    save_network(network, tmp_path / "w")
    loaded = load_network(tmp_path / "w")
    assert loaded.config == network.config
    torch.testing.assert_close(loaded.state_dict(), network.state_dict())


def test_the_bundled_weights_are_under_ten_megabytes():
    assert BUNDLED_WEIGHTS.stat().st_size < 10e6


def not_finite(path):
    network = load_network()
    network.queries.data[0, 0] = torch.nan
    save_network(network, path)


def with_config(text):
    return lambda path: save_file({"a": torch.ones(1)}, path, text and {"ltms_network": text})


@pytest.mark.parametrize(
    "write",
    [
        lambda path: None,
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(BUNDLED_WEIGHTS.read_bytes()[:-9]),
        lambda path: torch.save({}, path),
        with_config(None),
        with_config("{}"),
        with_config("["),
        with_config('{"channels": [1000000]}'),
        not_finite,
    ],
)
def test_an_unusable_file_is_named_in_one_line(tmp_path, write):
    write(tmp_path / "mine.safetensors")
    with pytest.raises(FileError, match=r"^.*mine\.safetensors: .*\.$"):
        load_network(tmp_path / "mine.safetensors")
