"""The command that trains the network."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import napari_ltms as ltms
from napari_ltms.cli import options
from napari_ltms.cli.display import progress_bar
from napari_ltms.models.ltms.config import PAPER_SIZE, TrainSettings
from napari_ltms.settings import FlowSettings

TRAIN = TrainSettings()


def train(
    output: Annotated[Path, Option("--output", "-o", help="The weights, a .safetensors file.")],
    inputs: Annotated[
        list[Path] | None, Argument(metavar="INPUT...", help="Videos or flows.")
    ] = None,
    steps: Annotated[int, Option(help="Steps of the optimiser.")] = TRAIN.steps,
    batch: Annotated[int, Option(help="Clips in a step.")] = TRAIN.batch,
    learning_rate: Annotated[float, Option(help="At its peak.")] = TRAIN.learning_rate,
    k: Annotated[int | None, Option("-k", help="Train for this K alone.")] = TRAIN.k,
    seeds: Annotated[
        list[int] | None,
        Option("--seed", help="If repeated, the run with the lowest held-out loss is kept."),
    ] = None,
    weights: Annotated[Path | None, Option(help="Start from these, not the bundled ones.")] = None,
    from_scratch: Annotated[bool, Option("--from-scratch", help="Start at random.")] = False,
    scenes: Annotated[int, Option(min=0, help="Generated scenes added to the inputs.")] = 0,
    reconstruction: Annotated[
        Literal["mixture", "paper"], Option(help="The reconstruction term.")
    ] = TRAIN.reconstruction,
    consistency: Annotated[
        Literal["difference", "product", "none"],
        Option(help="The paper's consistency term, its eq. 24, or neither."),
    ] = TRAIN.consistency,
    time_model: Annotated[
        Literal["spline", "linear"], Option(help="How motion varies in time.")
    ] = TRAIN.time_model,
    no_transformer: Annotated[
        bool, Option("--no-transformer", help="From scratch, with no transformer decoder.")
    ] = False,
    paper_size: Annotated[
        bool, Option("--paper-size", help="From scratch, at the size of the paper's network.")
    ] = False,
    flow_method: options.FlowMethod = options.FLOW.method,
    raft_weights: options.RaftWeights = None,
    resolution: options.Resolution = options.FLOW.resolution,
    channel: options.Channel = None,
    plane: options.Plane = None,
    series: options.Series = None,
    order: options.FileOrder = None,
    device: options.Device = TRAIN.device,
    overwrite: options.Overwrite = False,
) -> None:
    """Fine-tune the network on your own footage, with no labels.

    An interrupted run resumes when the same command is given again.
    """
    settings = TrainSettings(
        steps=steps,
        batch=batch,
        learning_rate=learning_rate,
        k=k,
        seeds=tuple(seeds or TRAIN.seeds),
        reconstruction=reconstruction,
        consistency=consistency,
        time_model=time_model,
        device=device,
    )
    if no_transformer or paper_size:
        network = PAPER_SIZE if paper_size else TRAIN.network
        network = network.model_copy(update={"decoder_layers": 0} if no_transformer else {})
        settings, from_scratch = settings.model_copy(update={"network": network}), True
    estimation = FlowSettings(method=flow_method, raft_weights=raft_weights, resolution=resolution)
    with progress_bar() as show:
        clips = [
            ltms.open_clip(path, None, estimation, channel, plane, series=series, order=order)
            for path in inputs or ()
        ]
        ltms.train(
            clips,
            output,
            settings,
            weights=weights,
            from_scratch=from_scratch,
            scenes=scenes,
            overwrite=overwrite,
            on_progress=show,
        )
    print(output)
