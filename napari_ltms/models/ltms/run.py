"""One training run: a network, its optimisers, and the checkpoint that lets it resume."""

import copy
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file

from napari_ltms.devices import choose_device, mixed_precision
from napari_ltms.errors import LtmsError
from napari_ltms.io.files import reading
from napari_ltms.io.output import staged
from napari_ltms.models.ltms.augment import Example, augmented_batch, stack_examples
from napari_ltms.models.ltms.config import MAX_SEGMENTS, TrainSettings
from napari_ltms.models.ltms.features import remove_camera
from napari_ltms.models.ltms.model import MotionNetwork
from napari_ltms.models.ltms.objective import training_loss

USUAL_K = 4
OTHER_K_SHARE = 0.15

WARM_UP = 30
"""Steps over which the learning rate rises."""

DECAY_SHARE = 0.8
"""The last part of a run, over which it falls to zero. Long, since small batches are noisy."""

CONSISTENCY_RAMP = 200
"""Steps over which the consistency term comes in, when training from scratch."""


class Run:
    """Each step depends only on the seed and its own number, so resuming changes nothing."""

    def __init__(self, settings: TrainSettings, seed: int, start: MotionNetwork | None) -> None:
        self.settings = settings
        self.seed = seed
        self.device = choose_device(settings.device)
        self.losses: list[float] = []
        self._from_scratch = start is None
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(seed)
            self.network = copy.deepcopy(start) if start else MotionNetwork(settings.network)
        self.network.to(self.device)
        named = dict(self.network.named_parameters())
        kernels = [n for n in named if n.startswith("unet.") and n.endswith(".weight")]
        self._optimisers = [
            torch.optim.Muon(
                [named.pop(name) for name in kernels],
                weight_decay=0.02,
                momentum=0.9,
                adjust_lr_fn="match_rms_adamw",
            ),
            torch.optim.Adam(named.values(), betas=(0.9, 0.98)),
        ]

    def step(self, examples: Sequence[Example]) -> float:
        """Fit the motion models to the present masks, then improve the network with them fixed."""
        settings, done = self.settings, len(self.losses)
        rng = np.random.default_rng([self.seed, done])
        chosen = [examples[i] for i in rng.integers(len(examples), size=settings.batch).tolist()]
        shown, target = augmented_batch(chosen, rng, self.device)
        other_k = int(rng.integers(2, MAX_SEGMENTS + 1))
        k = settings.k or (other_k if rng.random() < OTHER_K_SHARE else USUAL_K)
        with mixed_precision(self.device):
            logits = self.network(shown, k)
        ramp = min(done / CONSISTENCY_RAMP, 1) if self._from_scratch else 1
        loss = training_loss(logits, target, settings, ramp)

        self.network.zero_grad()
        loss.backward()
        if not torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0).isfinite():
            raise LtmsError(f"Training diverged at step {done + 1}. Lower the learning rate.")
        decay = (1 - done / settings.steps) / DECAY_SHARE
        rate = settings.learning_rate * min((done + 1) / WARM_UP, 1, decay)
        for optimiser, share in zip(self._optimisers, (1, 0.5), strict=True):
            optimiser.param_groups[0]["lr"] = share * rate
            optimiser.step()
        self.losses.append(loss.item())
        return self.losses[-1]

    @torch.no_grad()
    def loss_on(self, example: Example) -> float:
        shown, target = stack_examples([example], self.device)
        with mixed_precision(self.device):
            logits = self.network(shown, self.settings.k or USUAL_K)
        return training_loss(logits, remove_camera(target), self.settings).item()

    def save(self, path: Path) -> None:
        tensors = {f"network/{name}": value for name, value in self.network.state_dict().items()}
        for number, optimiser in enumerate(self._optimisers):
            for index, state in optimiser.state_dict()["state"].items():
                tensors |= {f"{number}/{index}/{name}": value for name, value in state.items()}
        tensors["losses/"] = torch.tensor(self.losses)
        with staged(path, overwrite=True) as partial:
            save_file(tensors, partial)

    def restore(self, path: Path) -> None:
        with reading(path, "a checkpoint"):
            tensors = load_file(path)
            self.losses = tensors["losses/"].tolist()
            self.network.load_state_dict(_under("network/", tensors))
            for number, optimiser in enumerate(self._optimisers):
                saved = optimiser.state_dict()
                indices = saved["param_groups"][0]["params"]
                saved["state"] = {
                    i: state for i in indices if (state := _under(f"{number}/{i}/", tensors))
                }
                optimiser.load_state_dict(saved)


def _under(prefix: str, tensors: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    return {name.removeprefix(prefix): t for name, t in tensors.items() if name.startswith(prefix)}
