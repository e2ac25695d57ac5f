"""Our shortcuts through SAM 2 against transformers' own forward passes, on the real weights."""

import pytest
import torch

from napari_ltms.models import pretrained
from napari_ltms.models.recall import MemoryAttention
from napari_ltms.models.sam import PATCH, Sam
from napari_ltms.progress import finish
from napari_ltms.settings import ModelSettings

SIZE = 128
TOKENS = (SIZE // PATCH) ** 2


@pytest.fixture(scope="module")
def folder():
    return finish(pretrained.fetch_model(ModelSettings().sam))


@pytest.fixture(scope="module")
def plain(folder):
    from transformers import AutoConfig, Sam2VideoModel

    config = AutoConfig.from_pretrained(folder)
    config.memory_attention_rope_feat_sizes = [SIZE // PATCH] * 2
    model = Sam2VideoModel.from_pretrained(folder, config=config, dtype=torch.float32)
    return model.requires_grad_(False)


@pytest.mark.parametrize("memories", [1, 3])
def test_memory_attention_gives_the_same_tokens(plain, memories):
    random = torch.Generator().manual_seed(0)
    image, position = torch.randn(2, TOKENS, 256, generator=random)
    memory, when = torch.randn(2, memories * TOKENS, 64, generator=random)
    expected = plain.memory_attention(
        current_vision_features=image[:, None],
        current_vision_position_embeddings=position[:, None],
        memory=memory[:, None],
        memory_posision_embeddings=when[:, None],
    )
    grids = [(SIZE // PATCH,) * 2] * (1 + memories)
    found = MemoryAttention(plain.memory_attention)(image, position, memory, when, grids)
    torch.testing.assert_close(found, expected.reshape(found.shape), atol=1e-3, rtol=1e-3)


def test_the_encoder_gives_the_same_features(folder, plain, monkeypatch):
    monkeypatch.setattr(pretrained, "has_fast_bfloat16", lambda device: False)
    image = torch.rand(3, SIZE, SIZE, generator=torch.Generator().manual_seed(0))
    found = Sam(folder, torch.device("cpu"), SIZE).encode(image)
    levels = plain.vision_encoder(pretrained.standardise(image[None])).fpn_hidden_states
    decoder = plain.mask_decoder
    expected = [decoder.conv_s0(levels[0]), decoder.conv_s1(levels[1]), levels[2]]
    torch.testing.assert_close([*found.fine, found.coarse], expected, atol=1e-3, rtol=1e-3)
