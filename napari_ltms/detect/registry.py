"""The detectors of each method. The first that suits a window takes it."""

from collections.abc import Callable, Mapping

from napari_ltms.detect.background.detector import BackgroundDetector
from napari_ltms.detect.contract import Detector, Search
from napari_ltms.detect.motion import MotionDetector
from napari_ltms.detect.primary import GovosDetector

DETECTORS: Mapping[str, tuple[Callable[[Search], Detector], ...]] = frozendict(
    ltms=(BackgroundDetector, MotionDetector),
    direct=(BackgroundDetector, MotionDetector),
    govos=(GovosDetector,),
)


def detectors_for(search: Search) -> list[Detector]:
    """Only the last of a method's detectors makes raw segments."""
    kinds = DETECTORS[search.settings.method]
    return [kind(search) for kind in (kinds[-1:] if search.settings.raw else kinds)]
