"""Which files of a folder are the masks, where frames and previews lie among them."""

import re
from collections import defaultdict
from pathlib import Path

from napari_ltms.io.files import files_with_suffix, numbers_in, visible_entries
from napari_ltms.io.limits import Unusable
from napari_ltms.io.masks.labelling import Labelling
from napari_ltms.io.masks.names import original_names
from napari_ltms.io.masks.pictures import open_picture
from napari_ltms.io.masks.request import ImportOptions, Request
from napari_ltms.io.video import IMAGE_SUFFIXES

MASK_SUFFIXES = (*IMAGE_SUFFIXES, ".npy")
MASK_WORD = re.compile("mask|label|(?<![a-z])(seg|gt)", re.IGNORECASE)
COPY_MARK = re.compile(r"( - Copy| copy( [0-9]+)?)?( ?\([0-9]+\))?$")
DEPTH = 3
"""Folders between the top of a tool's export and its annotations."""


def folders_under(folder: Path, depth: int = DEPTH) -> list[Path]:
    inner = [entry for entry in visible_entries(folder) if entry.is_dir()] if depth else []
    return [folder, *(found for entry in inner for found in folders_under(entry, depth - 1))]


def mask_files(folder: Path, request: Request) -> list[Path]:
    files = files_with_suffix(folder, IMAGE_SUFFIXES) or files_with_suffix(folder, MASK_SUFFIXES)
    stems = {file.stem for file in files}
    files = [f for f in files if (own := COPY_MARK.sub("", f.stem)) == f.stem or own not in stems]
    files = [file for file in files if re.search("[0-9]", file.stem)] or files
    series: dict[str, list[Path]] = defaultdict(list)
    for file, name in zip(files, original_names([file.stem for file in files]), strict=True):
        if not request.options.names or request.options.name_pattern().fullmatch(name):
            series[re.sub("[0-9]+", "#", name) + file.suffix.lower()].append(file)
    if len(series) > 1:
        # Files that are called masks displace those of the same frames that are not.
        called = {name for name in series if MASK_WORD.search(name)}
        covered = {numbers_in(file.stem) for name in called for file in series[name]}
        series = {
            name: one
            for name, one in series.items()
            if name in called or covered.isdisjoint(numbers_in(file.stem) for file in one)
        }
    if len(series) > 1:
        series = {name: one for name, one in series.items() if is_mask(one[0])} or series
    kept = {file for one in series.values() for file in one}
    return [file for file in files if file in kept] or files


def is_mask(file: Path) -> bool:
    try:
        Labelling(lambda _: open_picture(file), 1, ImportOptions()).read(0)
    except Unusable:
        return False
    return True
