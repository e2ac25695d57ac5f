"""A study: the settings, region, zones and calibration that many videos share, as a JSON file."""

import json
from pathlib import Path
from typing import Any, Self

from pydantic import field_validator

from napari_ltms.errors import FileError, LtmsError
from napari_ltms.io.files import PathLike, existing, reading
from napari_ltms.io.output import staged
from napari_ltms.project.calibration import Calibration, set_calibration, stated_calibration
from napari_ltms.project.project import Project
from napari_ltms.project.provenance import last_run
from napari_ltms.project.zones import checked_zones, set_zones, zones_of
from napari_ltms.settings import FlowSettings, Polygon, SegmentSettings, Settings
from napari_ltms.video.clip import Clip

APPLIED = "study"
"""The key under which a project keeps what a study last gave it."""


class Study(Settings):
    """What `run_study` does to each video."""

    segment: SegmentSettings = SegmentSettings()
    """With the region to look in."""
    flow: FlowSettings = FlowSettings()
    """How flow is estimated."""
    channel: int | None = None
    """Of a stack, from 0."""
    plane: int | None = None
    """Of a stack, from 0."""
    calibration: Calibration = Calibration()
    """What it leaves out comes from each video's file."""
    zones: dict[str, Polygon] = {}  # noqa: RUF012 (pydantic copies it)
    """By name, as for `set_zones`."""
    frame_size: tuple[int, int] | None = None
    """The width and height for which the region, the zones and the pixel size hold."""

    @field_validator("zones", mode="before")
    @classmethod
    def _check_zones(cls, shapes: Any) -> Any:
        return checked_zones(shapes) if isinstance(shapes, dict) else shapes

    @classmethod
    def of_project(cls, project: Project) -> Self:
        """With the settings that Segment last ran with."""
        run, inputs = last_run(project, "Segment") or {}, project.inputs
        settings = SegmentSettings(**{k: run[k] for k in run.keys() & SegmentSettings.model_fields})
        return cls.of(
            settings, inputs.flow_settings, inputs.channel, inputs.plane, project.shape, project
        )

    @classmethod
    def of(
        cls,
        settings: SegmentSettings,
        flow: FlowSettings,
        channel: int | None,
        plane: int | None,
        shape: tuple[int, int, int],
        project: Project | None,
    ) -> Self:
        """From the choices for one video of `shape`. Its last frame stands for any video's."""
        start, stop = settings.frames
        frames = start, None if stop == shape[0] else stop
        return cls(
            segment=settings.model_copy(update={"frames": frames, "device": "auto"}),
            flow=flow,
            channel=channel,
            plane=plane,
            calibration=stated_calibration(project) if project else Calibration(),
            zones=zones_of(project) if project else {},
            frame_size=(shape[2], shape[1]),
        )

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a study from its JSON file."""
        with reading(file := existing(path), "a study"):
            fields = json.loads(file.read_bytes())
            try:
                return cls(**fields)
            except LtmsError as error:
                raise FileError(file, f"is not a valid study. {error}") from None

    def save(self, path: PathLike, overwrite: bool = False) -> Path:
        """Write it as JSON, and return the path."""
        if Path(path).suffix.lower() != ".json":
            raise FileError(path, "the name of a study ends in .json.")
        with staged(path, overwrite) as fresh:
            text = self.model_dump_json(indent=2, exclude={"segment": {"device"}})
            fresh.write_text(text + "\n", encoding="utf-8")
        return Path(path).expanduser()

    def require_fits(self, clip: Clip) -> None:
        has_places = self.zones or self.segment.roi or self.calibration.pixel_size
        if has_places and self.frame_size not in (None, size := clip.shape[:0:-1]):
            own, wanted = ("x".join(map(str, one or ())) for one in (size, self.frame_size))
            raise LtmsError(f"is {own}, but the study's zones, region and scale are for {wanted}.")

    def is_applied_to(self, project: Project) -> bool:
        return bool(project.value(APPLIED) == self._measuring())

    def apply(self, project: Project) -> None:
        """Give it what is new since the study was last applied. Its own corrections stay."""
        before, now = project.value(APPLIED) or Study()._measuring(), self._measuring()

        def merged(name: str, own: dict[str, Any]) -> dict[str, Any]:
            kept = {k: v for k, v in own.items() if k in now[name] or k not in before[name]}
            return kept | {k: v for k, v in now[name].items() if before[name].get(k) != v}

        stated = stated_calibration(project).model_dump(exclude_none=True)
        if before["calibration"] != now["calibration"]:
            others = {k: v for k, v in stated.items() if k not in before["calibration"]}
            set_calibration(project, Calibration(**others | now["calibration"]))
        set_zones(project, merged("zones", zones_of(project)))
        project.set_value(APPLIED, now, "Apply the study")

    def _measuring(self) -> dict[str, Any]:
        return self.model_dump(mode="json", include={"calibration", "zones"}, exclude_none=True)
