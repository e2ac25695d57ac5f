"""Going through the places where an id may be wrong, and deciding each with one key."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from qtpy.QtCore import QObject, Signal

from napari_ltms.gui.review.keys import with_key
from napari_ltms.gui.widgets import Button, Text, column, counted, row
from napari_ltms.gui.workspace import Workspace
from napari_ltms.jobs import decisions
from napari_ltms.measure.identity import IdentityDoubt, find_doubts
from napari_ltms.measure.positions import Positions
from napari_ltms.progress import Job

_TIPS = frozendict(
    {
        "doubt": "Go to the next crossing, gap, birth or death where an id may be wrong.",
        "accept": "Say that the ids are right here, and go to the next doubt.",
        "change": "Swap the two that cross, join two tracks, or split one at its gap.",
    }
)


class DoubtPanel(QObject):
    changed = Signal()

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self.doubts: list[IdentityDoubt] = []
        self.current: IdentityDoubt | None = None
        self._is_stale = True
        self._skipped = set[tuple[int, int, int]]()
        self._waiting: Callable[[], None] | None = None
        """What was asked for while the list was out of date."""
        self._finder = workspace.new_runner()
        self.question = Text()
        self.buttons = {
            action: Button(text, with_key(_TIPS[action], action), partial(self._when_fresh, act))
            for action, text, act in (
                ("doubt", "Next doubt", self._go_on),
                ("accept", "Accept", self._accept),
                ("change", "Change", self._change),
            )
        }
        self.widget = column(row(*self.buttons.values()), self.question)
        workspace.labels_changed.connect(self._outdate)
        workspace.jobs.busy_changed.connect(self._outdate)

    def forget(self) -> None:
        """Drop all that was about other masks."""
        self._finder.cancel()
        self.doubts, self._skipped, self._waiting, self._is_stale = [], set(), None, True
        self.leave()

    def leave(self) -> None:
        self._show(None)

    def refresh(self) -> None:
        document = self._workspace.document
        if self._is_stale and document and document.positions and not self._workspace.jobs.busy:
            self._finder.start(partial(_find, document.positions), self._take)

    def missing(self) -> dict[str, str | None]:
        """What each button lacks, given a project."""
        busy, doubt = self._workspace.busy_reason, self.current
        undecidable = busy or (None if doubt else "Press Next doubt first.")
        alone = "No other track fits here. Use Delete to remove this one, or Mother if it is born."
        unchangeable = alone if doubt and _remedy(doubt) is None else None
        return {"doubt": busy, "accept": undecidable, "change": undecidable or unchangeable}

    def _outdate(self, _: Sequence[int] | bool) -> None:
        self._is_stale = True
        self._finder.cancel()
        if self._waiting:
            self.refresh()

    def _when_fresh(self, act: Callable[[], None]) -> None:
        if self._is_stale:
            self._waiting = act
            self.refresh()
        else:
            act()

    def _take(self, doubts: list[IdentityDoubt]) -> None:
        self.doubts, self._is_stale = doubts, False
        place = self.current and _place(self.current)
        self._show(next((doubt for doubt in doubts if _place(doubt) == place), None))
        act, self._waiting = self._waiting, None
        if act:
            act()

    def _show(self, doubt: IdentityDoubt | None) -> None:
        self.current, remedy = doubt, _remedy(doubt) if doubt else None
        self._workspace.trails.point_at(doubt)
        self.buttons["doubt"].setText("Next doubt" + f" ({len(self.doubts)})" * bool(self.doubts))
        self.buttons["change"].setText(remedy or "Change")
        self.question.setText(str(doubt or ""))
        self.question.setVisible(doubt is not None)
        self.changed.emit()

    def _go_on(self) -> None:
        workspace = self._workspace
        if self.current:
            self._skipped.add(_place(self.current))
        doubt = next((one for one in self.doubts if _place(one) not in self._skipped), None)
        if doubt:
            workspace.show_frame(doubt.frame)
            workspace.choose(doubt.objects)
            workspace.trails.show()
            workspace.trails.zoom_to(doubt)
        else:
            self._skipped.clear()
            left = f"{counted(len(self.doubts), 'doubt')} skipped. Press again to start over."
            workspace.choose([])
            workspace.viewer.reset_view()
            workspace.say(left if self.doubts else "No doubts about the ids are left.")
        self._show(doubt)

    def _accept(self) -> None:
        if doubt := self.current:
            self._decide("Accept", decisions.accept, doubt)

    def _change(self) -> None:
        if (doubt := self.current) and (remedy := _remedy(doubt)):
            if remedy == "Join":
                self._decide(remedy, decisions.join, *doubt.objects)
            else:
                edit = decisions.swap if remedy == "Swap" else decisions.split_from
                self._decide(remedy, edit, *doubt.objects, doubt.frame)

    def _decide(self, title: str, decision: Callable[..., Job[Any]], *arguments: object) -> None:
        workspace, document, doubt = self._workspace, self._workspace.document, self.current
        assert doubt

        def go_on(_: object) -> None:
            ids = " and ".join(map(str, doubt.objects))
            workspace.say(f"{title} {ids} at frame {doubt.frame}: done. Ctrl+Z undoes it.")
            if workspace.document is document:
                self._when_fresh(self._go_on)

        self.leave()
        workspace.run(title, partial(decision, workspace.project, *arguments), go_on)


def _remedy(doubt: IdentityDoubt) -> str | None:
    if len(doubt.objects) == 2:
        return "Swap" if doubt.kind == "crossing" else "Join"
    return "Split" if doubt.kind == "gap" else None


def _place(doubt: IdentityDoubt) -> tuple[int, int, int]:
    """It stays the same when ids change."""
    return doubt.frame, round(doubt.x), round(doubt.y)


def _find(positions: Positions) -> Job[list[IdentityDoubt]]:
    return find_doubts(positions.snapshot())
