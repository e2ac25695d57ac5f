"""Sample videos: a bundled clip with exact flow and masks, and a real one fetched on demand."""

from pathlib import Path

lazy import pooch
lazy from napari_ltms.sample_data.lawn import render_lawn

from napari_ltms.errors import LtmsError
lazy from napari_ltms.models.scenes.render import Rendering

SAMPLE_VIDEO = Path(__file__).with_name("lawn.mp4")
SAMPLE_CREDIT = (
    "Rendered from photographs in scikit-image: grass by linolafett, Chelsea the cat by Stefan "
    "van der Walt and coffee by Rachel Michetti (all CC0), and Eileen Collins by NASA (public "
    "domain)."
)

CARS_URL = (
    "https://raw.githubusercontent.com/intel-iot-devkit/sample-videos/"
    "57978890822836f2b4743852f04f62fc511757e4/car-detection.mp4"
)
CARS_HASH = "sha256:d31e0ebf194cc16e50eea784e7c3b0b1bb7976a4fb9b3fec26cb92a6704cca34"
CARS_CREDIT = "car-detection.mp4 is from intel-iot-devkit/sample-videos, licensed CC BY 4.0."


def sample_truth() -> Rendering:
    """The bundled clip before compression, with its exact flow and masks, rendered afresh."""
    return render_lawn()


def fetch_cars() -> Path:
    """The path of car-detection.mp4, which is downloaded into the user's cache the first time."""
    folder = pooch.os_cache("napari-ltms") / "samples"
    try:
        return Path(pooch.retrieve(CARS_URL, CARS_HASH, "car-detection.mp4", folder))
    except (OSError, ValueError) as error:
        cause = "it arrived damaged" if isinstance(error, ValueError) else type(error).__name__
        raise LtmsError(
            f"Could not download {CARS_URL} ({cause}). Try again when online, or save it in "
            f"{folder} yourself."
        ) from error
