"""What a user may know of the individuals, as a form. None of it is required."""

from typing import Any

from qtpy.QtWidgets import QLineEdit, QWidget

from napari_ltms.errors import LtmsError
from napari_ltms.gui.widgets import check_box, form, lay_out, optional_number, tooltip
from napari_ltms.io.limits import MAX_ID

_MOST = 10**9


class IndividualsForm(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.count = optional_number("There are exactly this many individuals.", "Unknown", MAX_ID)
        self.count_per_region = QLineEdit(placeholderText="Such as 1, or 2 2 3")
        self.count_per_region.setToolTip(
            tooltip(
                "For wells or tubes: how many are in each shape of the Region layer, in the order "
                "drawn. They never leave it. One number stands for all."
            )
        )
        self.min_size, self.max_size = (
            optional_number(f"The {which} area of one individual.", "Any", _MOST, " px")
            for which in ("least", "greatest")
        )
        tip = "What is seen in fewer frames is dropped."
        self.min_duration = optional_number(tip, "Any", _MOST, " frames")
        tip = "Each daughter gets a new id, and her mother is recorded."
        self.divisions = check_box("They divide, as cells do", tip)
        rows = form(
            ("Count", self.count),
            ("In each region", self.count_per_region),
            ("Least size", self.min_size),
            ("Greatest size", self.max_size),
            ("Least duration", self.min_duration),
            ("", self.divisions),
        )
        lay_out(self, rows)

    def stated(self) -> dict[str, Any]:
        """The fields of `LinkSettings` that the user has filled in."""
        values = self._filled()
        if "count_per_region" in values:
            values["count_per_region"] = _counts(values["count_per_region"])
        return values

    def count_filled(self) -> int:
        return len(self._filled())

    def _filled(self) -> dict[str, Any]:
        values = {
            "count": self.count.value(),
            "count_per_region": self.count_per_region.text().strip(),
            "min_size": self.min_size.value(),
            "max_size": self.max_size.value(),
            "min_duration": self.min_duration.value(),
            "divisions": self.divisions.isChecked(),
        }
        return {name: value for name, value in values.items() if value}


def _counts(text: str) -> tuple[int, ...]:
    words = text.replace(",", " ").split()
    if not all(word.isdecimal() and int(word) for word in words):
        raise LtmsError("The counts in each region are whole numbers from 1, such as 2 2 3.")
    return tuple(map(int, words))
