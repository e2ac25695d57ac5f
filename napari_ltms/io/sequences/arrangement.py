"""From the files of a folder to the frames of one series, channel and plane."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from napari_ltms.io.limits import Unusable, choose
from napari_ltms.io.sequences import axes
from napari_ltms.io.sequences.order import Taken, in_order
from napari_ltms.io.sequences.strays import without_strays
from napari_ltms.settings import Order


@dataclass(frozen=True)
class Choice:
    """What a user asked for of a recording that holds several videos, or does not say enough."""

    channel: int | None = None
    plane: int | None = None
    series: int | None = None
    order: Order | None = None


@dataclass
class Arrangement:
    files: list[Path]
    times: NDArray[np.float64] | None = None
    notes: list[str] = field(default_factory=list)
    picks: dict[str, tuple[int, int]] = field(default_factory=dict)
    """For each of series, channel and plane that the names hold: the one taken, of how many."""

    def pick(self, axis: str, groups: axes.Groups, wanted: int | None) -> None:
        if len(groups) == 1:
            (self.files,) = groups.values()
            return
        number = choose(axis, wanted, len(groups), len(groups) // 2 if axis == "plane" else 0)
        name, self.files = list(groups.items())[number]
        self.picks[axis] = number, len(groups)
        most = max(map(len, groups.values()))
        if axis != "series" and len(self.files) < most:
            self.notes.append(f"has {len(self.files)} frames of {name}, and {most} of another.")


def arrange(
    files: list[Path],
    choice: Choice,
    taken: Taken,
    runs_on: Callable[[Sequence[Path], int], bool],
) -> Arrangement:
    """`runs_on` tells if pictures are one sequence although their names count in rounds."""
    found = Arrangement(without_strays(files, choice.order, taken))
    if len(found.files) < 2:
        return found
    kept = set(found.files)
    strays = [file for file in files if file not in kept and any(map(str.isdigit, file.stem))]
    found.pick("series", axes.split_series(found.files), choice.series)
    found.pick("channel", axes.split_by(found.files, axes.CHANNELS), choice.channel)
    found.pick("plane", axes.split_by(found.files, axes.PLANES), choice.plane)
    if choice.order is None:
        axes.check_is_time(found.files)
    # A channel that was asked for, and that no label gives, can be one of several sequences.
    wanted = None if "channel" in found.picks else choice.channel
    before, sequences = found.files, axes.side_by_side(found.files)
    if len(sequences) > 1 and wanted is None:
        raise several_sequences(sequences, " or choose one with --channel, counted from 0")
    kept = {file for sequence in sequences.values() for file in sequence}
    strays += [file for file in before if file not in kept]
    found.pick("channel", sequences, wanted)
    ordered = in_order(found.files, choice.order, taken)
    is_open = choice.order is None and ordered.times is None
    if is_open and (counters := axes.two_counters(ordered.files)):
        groups, inner = counters
        if not runs_on(ordered.files, inner):
            if wanted is None or "channel" in found.picks:
                raise Unusable(
                    f"its names count two things, as in {ordered.files[-1].name}, and do not say "
                    f"which is time. Choose one of the {len(groups)} sequences with --channel, "
                    "counted from 0, or take all the files as frames with --order name."
                )
            found.pick("channel", groups, wanted)
            ordered = in_order(found.files, None, taken)
    found.files, found.times = ordered.files, ordered.times
    found.notes += ordered.notes
    if strays:
        more = f" and {len(strays) - 1} more" * (len(strays) > 1)
        found.notes.append(f"{strays[0].name}{more}: left out, as a copy or as no frame.")
    return found


def one_sequence(files: list[Path]) -> list[Path]:
    """For flow fields and masks, which have no channels or planes to choose from."""
    if len(files := without_strays(files)) < 2:
        return files
    sequences = axes.side_by_side(files)
    if len(sequences) > 1:
        raise several_sequences(sequences)
    (files,) = sequences.values()
    return in_order(files).files


def several_sequences(sequences: axes.Groups, remedy: str = "") -> Unusable:
    count = "two" if len(sequences) == 2 else len(sequences)
    names = " and ".join(list(sequences)[:4])
    return Unusable(f"holds {count} sequences, {names}. Give each its own folder{remedy}.")
