"""Every shortcut of the correcting loop, in one table."""

from typing import NamedTuple

from qtpy.QtWidgets import QDialog, QFormLayout, QLabel, QWidget


class Shortcut(NamedTuple):
    key: str
    does: str


SHORTCUTS = frozendict(
    {
        "doubt": Shortcut("N", "Next doubt about an id, worst first"),
        "accept": Shortcut("Y", "Accept the ids at this doubt"),
        "change": Shortcut("W", "Swap, join or split at this doubt"),
        "trails": Shortcut("T", "Show or hide ids and trails"),
        "jump": Shortcut("J", "Jump to the frame most worth fixing; again for the next"),
        "previous": Shortcut(",", "Previous keyframe"),
        "next": Shortcut(".", "Next keyframe"),
        "outline": Shortcut("O", "Switch between outlines and overlay"),
        "click": Shortcut("S", "Start or stop click to fix"),
        "add": Shortcut("A", "Add the clicked mask to the object"),
        "replace": Shortcut("R", "Replace the object, in this frame, by the clicked mask"),
        "clear": Shortcut("Q", "Clear the clicks"),
        "confirm": Shortcut("C", "Confirm this frame"),
        "confirm_objects": Shortcut("Shift+C", "Confirm the chosen objects in this frame"),
        "release": Shortcut("U", "Release this keyframe"),
        "propagate": Shortcut("G", "Propagate the corrections"),
        "help": Shortcut("H", "Show this list"),
    }
)

NAPARI_SHORTCUTS = (
    Shortcut("Left, Right", "Step through the frames"),
    Shortcut("P, E, F", "Brush, eraser, fill"),
    Shortcut("L", "Pick an object on the canvas"),
    Shortcut("M", "Start a new object"),
    Shortcut("[, ]", "Brush size"),
    Shortcut("Ctrl+Z", "Undo"),
    Shortcut("Ctrl+Shift+Z", "Redo"),
)
"""napari binds these itself."""


def with_key(tip: str, action: str) -> str:
    return f"{tip} Key: {SHORTCUTS[action].key}"


class ShortcutList(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Shortcuts, with the masks layer selected")
        layout = QFormLayout(self)
        layout.setHorizontalSpacing(18)
        for key, does in (*SHORTCUTS.values(), *NAPARI_SHORTCUTS):
            layout.addRow(f"<b>{key}</b>", QLabel(does))
