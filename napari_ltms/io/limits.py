"""The largest inputs accepted. Headers are checked against them before any pixel is read."""

from napari_ltms.errors import LtmsError

MAX_SIDE = 16_384
"""Pixels. The largest texture that common graphics cards show."""
MAX_PIXELS = 64 * 2**20
"""Pixels in a frame: twice 8K video."""
MAX_FRAMES = 2_000_000
"""Over 18 hours at 30 frames/s."""
MAX_ID = 65_535
"""Labels have 16 bits."""


class Unusable(LtmsError):
    """Content that cannot be used. `files.reading` adds the name of the file that holds it."""


def check_size(height: int, width: int, frames: int = 1) -> None:
    if min(height, width) < 1:
        raise Unusable(f"its frames have no pixels ({width}x{height}).")
    if max(height, width) > MAX_SIDE or height * width > MAX_PIXELS:
        raise Unusable(
            f"frames of {width}x{height} are over the limit of {MAX_SIDE} pixels a side "
            f"and {MAX_PIXELS >> 20} megapixels."
        )
    if frames < 1:
        raise Unusable("it has no frames.")
    if frames > MAX_FRAMES:
        raise Unusable(f"{frames} frames are over the limit of {MAX_FRAMES}.")


def choose(name: str, wanted: int | None, count: int, default: int = 0) -> int:
    if wanted is not None and not 0 <= wanted < count:
        raise Unusable(f"has no {name} {wanted}; it has {count}, counted from 0.")
    return default if wanted is None else wanted


def check_one_size(sizes: set[tuple[int, ...]]) -> None:
    """Sizes are (width, height)."""
    if len(sizes) > 1:
        listed = " and ".join(f"{width}x{height}" for width, height in sorted(sizes))
        raise Unusable(f"the frames have mixed sizes, {listed}.")
