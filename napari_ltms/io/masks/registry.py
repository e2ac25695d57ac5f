"""Every mask format: its writer, and which reader a path needs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from napari_ltms.io.files import PathLike, existing, files_with_suffix, reading
from napari_ltms.io.limits import Unusable
from napari_ltms.io.masks import coco, ctc, mots, png, volumes
from napari_ltms.io.masks.model import Masks, StoredMasks
from napari_ltms.io.video import IMAGE_SUFFIXES, TIFF_SUFFIXES, is_zarr


@dataclass(frozen=True)
class MaskFormat:
    label: str
    suffix: str
    """Empty for a plain folder."""
    write: Callable[[Masks, Path], Iterator[None]]
    """Yields once a frame."""


MASK_FORMATS = frozendict(
    {
        "davis": MaskFormat("DAVIS palette PNG", "", png.write_davis),
        "binary": MaskFormat("Black-and-white PNG for each object", "", png.write_binary),
        "tiff": MaskFormat("TIFF stack", ".tif", volumes.write_tiff),
        "ome-zarr": MaskFormat("OME-Zarr", ".zarr", volumes.write_zarr),
        "coco": MaskFormat("COCO RLE", ".json", coco.write_coco),
        "youtube-vis": MaskFormat("YouTube-VIS", ".json", coco.write_youtube_vis),
        "mots": MaskFormat("MOTS PNG (for CVAT)", "", mots.write_png),
        "mots-text": MaskFormat("MOTS text", ".txt", mots.write_text),
        "ctc": MaskFormat("Cell Tracking Challenge", "", ctc.write),
    }
)


def find_reader(path: Path) -> Callable[[Path], StoredMasks] | None:
    if not path.is_dir():
        readers = {
            **dict.fromkeys(IMAGE_SUFFIXES, png.read_images),
            **dict.fromkeys(TIFF_SUFFIXES, volumes.read_tiff),
            **{".json": coco.read_json, ".txt": mots.read_text},
        }
        return readers.get(path.suffix.lower())
    if is_zarr(path):
        return volumes.read_zarr
    if (path / "instances").is_dir():
        return mots.read_png
    if listing := ctc.track_file(path):
        return lambda folder: ctc.read(folder, listing)
    if files_with_suffix(path, IMAGE_SUFFIXES):
        return png.read_images
    return png.read_binary if any(path.glob(f"{png.OBJECT_FOLDER}*/")) else None


def is_masks(path: PathLike) -> bool:
    """Whether a path is laid out as one sequence of masks. A folder of frames is, too."""
    return find_reader(Path(path)) is not None


def open_masks(path: PathLike) -> StoredMasks:
    """Open masks in any of the formats, which is told from the layout."""
    found = existing(path)
    with reading(found, "masks"):
        reader = find_reader(found) or (png.read_binary if found.is_dir() else None)
        if reader is None:
            raise Unusable("is not a mask file (PNG, TIFF, Zarr, JSON or MOTS text).")
        stored = reader(found)
        if len(stored) == 0:
            raise Unusable("holds no masks.")
        return stored
