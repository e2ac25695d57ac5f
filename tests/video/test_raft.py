import numpy as np
import pooch
import pytest
import torch
from safetensors.torch import save_file
from torchvision.models.optical_flow import Raft_Large_Weights, raft_large, raft_small

from napari_ltms.errors import FileError, LtmsError
from napari_ltms.video import raft

CPU = torch.device("cpu")


def random_raft(build):
    torch.manual_seed(0)
    return build().eval()


def images(count, height, width):
    return np.random.default_rng(0).integers(0, 256, (2, count, height, width, 3), np.uint8)


@torch.no_grad()
def direct(model, first, second):
    """The call as torchvision documents it."""
    batches = (torch.tensor(batch).permute(0, 3, 1, 2) for batch in (first, second))
    flow = model(*Raft_Large_Weights.DEFAULT.transforms()(*batches))[-1]
    return flow.permute(0, 2, 3, 1).numpy()


def test_padded_and_batched_flow_equals_a_direct_call(tmp_path, monkeypatch):
    model = random_raft(raft_small)
    save_file(model.state_dict(), tmp_path / "small.safetensors")
    monkeypatch.setattr("napari_ltms.devices.batch_memory", lambda _: 10**7)  # two pairs
    pairs = images(3, 50, 131)
    flow = raft.RaftFlow(tmp_path / "small.safetensors", CPU).pairs(*pairs)
    padded = np.pad(pairs, [(0, 0), (0, 0), (0, 78), (0, 5), (0, 0)], "edge")
    assert flow.dtype == np.float32
    np.testing.assert_allclose(flow, direct(model, *padded)[:, :50, :131], atol=0.01)


def test_downloaded_weights_are_used_and_checked(tmp_path, monkeypatch):
    model = random_raft(raft_large)
    torch.save(model.state_dict(), tmp_path / "large.pth")
    digest = pooch.file_hash(tmp_path / "large.pth")[:8]
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "cache"))

    wrong = (tmp_path / "large.pth").rename(tmp_path / "large-00000000.pth")
    monkeypatch.setattr(raft, "DOWNLOAD_URL", wrong.as_uri())
    with pytest.raises(LtmsError, match="Could not download"):
        raft.RaftFlow(None, CPU)

    right = wrong.rename(tmp_path / f"large-{digest}.pth")
    monkeypatch.setattr(raft, "DOWNLOAD_URL", right.as_uri())
    pairs = images(1, 128, 128)
    flow = raft.RaftFlow(None, CPU).pairs(*pairs)
    np.testing.assert_allclose(flow, direct(model, *pairs), atol=0.01)


def test_a_weights_file_cannot_run_code(tmp_path):
    class Toucher:
        def __reduce__(self):
            return (tmp_path / "touched").touch, ()

    torch.save({"weight": Toucher()}, tmp_path / "raft.pth")
    with pytest.raises(FileError, match=r"raft\.pth: does not hold"):
        raft.RaftFlow(tmp_path / "raft.pth", CPU)
    assert not (tmp_path / "touched").exists()
