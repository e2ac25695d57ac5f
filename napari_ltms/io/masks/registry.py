"""Every mask format: its writer, and which reader a path needs."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from napari_ltms.io.files import PathLike, existing, files_with_suffix, reading, visible_entries
from napari_ltms.io.limits import Unusable
from napari_ltms.io.masks import coco, ctc, documents, mots, png, volumes, yolo
from napari_ltms.io.masks.archives import read_archive
from napari_ltms.io.masks.folders import MASK_SUFFIXES, folders_under
from napari_ltms.io.masks.model import Masks, StoredMasks
from napari_ltms.io.masks.request import Request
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
        "mots-text": MaskFormat("MOTS text (KITTI, from frame 0)", ".txt", mots.write_text),
        "mots-challenge": MaskFormat(
            "MOTS text (MOTSChallenge, from frame 1)", ".txt", partial(mots.write_text, first=1)
        ),
        "ctc": MaskFormat("Cell Tracking Challenge", "", ctc.write),
    }
)


type Reader = Callable[[Path, Request], StoredMasks]

MATTE_SUFFIXES = (".mp4", ".mov", ".avi", ".mkv", ".webm", ".gif")
MASK_FOLDERS = ("segmentationobject", "segmentationclass", "tra", "masks", "annotations", "labels")
"""Where data sets keep their masks, with those that tell objects apart first."""
CVAT_MARK = "labelmap.txt"
UNREAD = frozendict(
    {
        ".roi": "ImageJ ROIs. In Fiji, fill them into a label image and save that as TIFF.",
        ".xml": "XML annotations. From CVAT, export COCO 1.0 or MOTS PNG.",
    }
)


def read_json(path: Path, request: Request) -> StoredMasks:
    return documents.read(path, [path], request)


def read_text(path: Path, request: Request) -> StoredMasks:
    return yolo.read(path, [path], request) if yolo.is_yolo(path) else mots.read_text(path, request)


def find_reader(path: Path) -> Reader | None:
    """For a path that is laid out as one sequence of masks."""
    if not path.is_dir():
        readers: dict[str, Reader] = {
            **dict.fromkeys(IMAGE_SUFFIXES, png.read_images),
            **dict.fromkeys(TIFF_SUFFIXES, volumes.read_tiff),
            **{".json": read_json, ".txt": read_text, ".npy": volumes.read_array},
        }
        return readers.get(path.suffix.lower())
    if is_zarr(path):
        return volumes.read_zarr
    if (path / "instances").is_dir():
        return mots.read_png
    if listing := ctc.track_file(path):
        return lambda folder, request: ctc.read(folder, listing, request)
    # Annotations often lie beside the frames that they describe.
    if files := documents.labelme_files(path):
        return lambda folder, request: documents.read(folder, files, request)
    if files := yolo.label_files(path):
        return lambda folder, request: yolo.read(folder, files, request)
    if files_with_suffix(path, MASK_SUFFIXES):
        if files := documents.coco_files(path):
            return lambda folder, request: documents.read(folder, files, request)
        return png.read_images
    return png.read_binary if any(path.glob(f"{png.OBJECT_FOLDER}*/")) else None


def is_masks(path: PathLike) -> bool:
    """Whether a path is laid out as one sequence of masks. A folder of frames is, too."""
    return find_reader(Path(path)) is not None


def read_data_set(folder: Path, request: Request, is_wrapped: bool) -> StoredMasks:
    """A tool's whole export: the masks lie further down, perhaps dealt out to train and test."""
    folders = folders_under(folder)
    if files := [file for one in folders for file in documents.coco_files(one)]:
        return documents.read(folder, files, request)
    if files := [file for one in folders for file in yolo.label_files(one)]:
        return yolo.read(folder, files, request)
    inner = [entry for entry in visible_entries(folder) if entry.is_dir()]
    named = {entry.name.casefold(): entry for entry in inner}
    if chosen := next((named[name] for name in MASK_FOLDERS if name in named), None):
        stored = read_path(chosen, request, is_wrapped=True)
        return replace(stored, lists_unlabelled=True) if (folder / CVAT_MARK).exists() else stored
    if len(inner) == 1 and (is_wrapped or find_reader(inner[0]) is not png.read_images):
        return read_path(inner[0], request, is_wrapped=True)
    if not inner and (files := [entry for entry in visible_entries(folder) if is_masks(entry)]):
        if len(files) > 1:
            raise Unusable(f"holds {files[0].name}, {files[1].name} and more. Give one file.")
        return read_path(files[0], request)
    if not inner:
        check_known(visible_entries(folder))
    return png.read_binary(folder, request)


def check_known(files: Iterable[Path]) -> None:
    for file in files:
        if advice := UNREAD.get(file.suffix.lower()):
            raise Unusable(f"holds {advice}")


def read_path(path: Path, request: Request, is_wrapped: bool = False) -> StoredMasks:
    """`is_wrapped` says that a lone folder inside is packaging, and no object's name."""
    if reader := find_reader(path):
        return reader(path, request)
    if path.is_dir():
        entries = visible_entries(path)
        if is_wrapped and len(entries) == 1:
            return read_path(entries[0], request, is_wrapped)
        return read_data_set(path, request, is_wrapped)
    if path.suffix.lower() == ".zip" and not is_wrapped:
        return read_archive(path, lambda folder: read_path(folder, request, is_wrapped=True))
    if path.suffix.lower() in MATTE_SUFFIXES:
        return volumes.read_matte(path, request)
    check_known([path])
    raise Unusable("is not a mask file (an image, TIFF, Zarr, NumPy, JSON, text, zip or video).")


def open_masks(path: PathLike, request: Request | None = None) -> StoredMasks:
    """Open masks in any of the formats, which is told from the layout."""
    found = existing(path)
    with reading(found, "masks"):
        stored = read_path(found, request or Request())
        if len(stored) == 0:
            raise Unusable("holds no masks.")
        return stored
