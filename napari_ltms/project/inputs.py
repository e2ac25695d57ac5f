"""Where a project's video and flow are, and what is known of them without opening them."""

import json
import os
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from napari_ltms.settings import FlowSettings, Order


class InputFile(BaseModel):
    model_config = ConfigDict(frozen=True)

    path: Path | None = None
    """None for an array that came from memory."""
    fingerprint: str = ""
    relative: Path | None = None
    """The path from the project's folder, for when both move together."""

    def seen_from(self, folder: Path) -> InputFile:
        if self.path is None or self.path.anchor != folder.anchor:
            return self
        return self.model_copy(update={"relative": Path(os.path.relpath(self.path, folder))})


class Inputs(BaseModel):
    model_config = ConfigDict(frozen=True)

    video: InputFile | None = None
    flow: InputFile | None = None
    """Imported flow; None when flow is estimated by `flow_settings`."""
    flow_settings: FlowSettings = FlowSettings()
    channel: int | None = None
    plane: int | None = None
    series: int | None = None
    order: Order | None = None
    times: tuple[float, ...] | None = None
    """Seconds, for each frame."""
    frame_names: tuple[str, ...] | None = None
    pixel_size: float | None = None
    unit: str | None = None

    def seen_from(self, folder: Path) -> Inputs:
        sources = {"video": self.video, "flow": self.flow}
        return self.model_copy(update={k: s.seen_from(folder) for k, s in sources.items() if s})

    def to_json(self) -> str:
        return json.dumps(self.model_dump(), default=Path.as_posix)
