"""Finding frames whose stored masks are damaged, and making the project whole again."""

from typing import NamedTuple

from napari_ltms.project.checksum import unsealed
from napari_ltms.project.database import DamagedFramesError, name_frames
from napari_ltms.project.frame import Frame
from napari_ltms.project.history import frame_row, frame_spans
from napari_ltms.project.store import Store


class Repair(NamedTuple):
    restored: list[int]
    """Frames that were rebuilt from the history, exactly as they were."""
    emptied: list[int]
    """Frames whose masks are lost."""

    def __str__(self) -> str:
        outcomes = {"restored from the history": self.restored, "now empty": self.emptied}
        parts = [f"{name_frames(frames)} {text}" for text, frames in outcomes.items() if frames]
        return "; ".join(parts) or "no frame is damaged"


def damaged_frames(store: Store) -> list[int]:
    sql = "SELECT frame, state FROM frames WHERE frame BETWEEN ? AND ?"
    rows = (
        r for span in frame_spans(range(store.shape[0])) for r in store.database.query(sql, *span)
    )
    return [index for index, state in rows if unsealed(state) is None]


def repair(store: Store) -> Repair:
    """The caller holds the store's `writing` and `editing` locks."""
    result, frames = Repair([], []), {}
    with store.transaction():
        for index in damaged_frames(store):
            replayed = _replayed(store, index)
            if replayed is None:
                _drop_changes(store, index)
            (result.emptied if replayed is None else result.restored).append(index)
            frames[index] = replayed or store.blank
        store.database.insert("frames", [frame_row(*item) for item in frames.items()])
    store.adopt({index: frame.summary for index, frame in frames.items()})
    return result


def _replayed(store: Store, index: int) -> Frame | None:
    """A step that holds a frame's earlier version does not say what the frame became."""
    query, in_effect = store.database.query, "WHERE frame = ? AND step <= ?"
    if query(f"SELECT 1 FROM versions {in_effect}", index, store.position):
        return None
    frame = store.blank
    try:
        for (data,) in query(f"SELECT difference FROM changes {in_effect}", index, store.position):
            frame ^= store.decode(data, index)
    except DamagedFramesError:
        return None
    return frame


def _drop_changes(store: Store, index: int) -> None:
    """Differences from the lost masks would make false ones. Whole versions stay good."""
    query = store.database.query
    steps = [step for (step,) in query("SELECT step FROM versions WHERE frame = ?", index)]
    first = max((step for step in steps if step <= store.position), default=0)
    last = min((step for step in steps if step > store.position), default=len(store.step_names))
    query("DELETE FROM changes WHERE frame = ? AND step BETWEEN ? AND ?", index, first, last)
