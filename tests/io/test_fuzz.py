"""Damaged files must give arrays of the promised shape, or a FileError of one line."""

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_ltms.errors import FileError
from napari_ltms.io.flow import open_flow
from napari_ltms.io.masks.registry import open_masks
from napari_ltms.io.masks.request import Request
from napari_ltms.io.video import open_video
from tests.footage import moving_frames, write_movie
from tests.io.test_flow import FLOW, write_flo, write_kitti, write_pfm
from tests.io.test_masks import LABELS, write

EDITS = st.lists(
    st.tuples(
        st.floats(0, 1),
        st.integers(0, 4),
        st.binary(max_size=4)
        | st.sampled_from([b"-", b"9" * 12, b"null", b"\xff" * 4, b" ", b"\n"]),
    ),
    min_size=1,
    max_size=3,
)


def read_frames(frames):
    for frame in frames[:3] if len(frames) > 99 else frames:
        assert frame.shape == frames.shape[1:]
        assert frame.dtype == frames.dtype


def read_masks(path):
    stored = open_masks(path)
    for index in range(len(stored.places(Request(len(LABELS))))):
        assert stored.read(index).dtype == np.uint16


def saved(name, writer, *arguments):
    def make(folder):
        writer(folder / name, *arguments)
        return folder / name, folder / name

    return make


def exported(name, inside=""):
    return lambda folder: (path := write(name, folder), path / inside)


def read_flow(path):
    read_frames(open_flow(path))


def read_video(path):
    read_frames(open_video(path))


CASES = {
    "flo": (saved("a.flo", write_flo, FLOW[0, :2, :2]), read_flow),
    "pfm": (saved("a.pfm", write_pfm, FLOW[0]), read_flow),
    "kitti": (saved("a.png", write_kitti, FLOW[0]), read_flow),
    "npy": (saved("a.npy", np.save, FLOW[:2, :2, :3]), read_flow),
    "npz": (saved("a.npz", np.savez, FLOW[:2, :2, :3]), read_flow),
    "tiff video": (saved("a.tif", tifffile.imwrite, LABELS[:, :5, :5]), read_video),
    "mp4": (saved("a.mp4", write_movie, moving_frames(6)), read_video),
    "coco": (exported("coco"), read_masks),
    "youtube-vis": (exported("youtube-vis"), read_masks),
    "mots-text": (exported("mots-text"), read_masks),
    "tiff": (exported("tiff"), read_masks),
    "ctc": (exported("ctc", "res_track.txt"), read_masks),
    "davis": (exported("davis", "00001.png"), read_masks),
    "ome-zarr": (exported("ome-zarr", ".zattrs"), read_masks),
}


@pytest.mark.parametrize("name", CASES)
def test_damage_gives_one_line(tmp_path, name):
    make, read = CASES[name]
    path, file = make(tmp_path)
    whole = file.read_bytes()
    read(path)

    @settings(max_examples=settings().max_examples * 2)
    @given(EDITS, st.none() | st.floats(0, 1))
    def check(edits, cut):
        content = bytearray(whole)
        for place, length, replacement in edits:
            start = int(place * len(whole))
            content[start : start + length] = replacement
        file.write_bytes(content[: None if cut is None else int(cut * len(whole))])
        try:
            read(path)
        except FileError as error:
            assert str(error).startswith(str(tmp_path))  # noqa: PT017

    check()
