import struct

import cv2
import numpy as np
import pytest

from napari_ltms.errors import FileError
from napari_ltms.io.flow import as_flow, is_flow, open_flow
from napari_ltms.io.flow_files import write_flo

FLOW = (np.random.default_rng(0).integers(-640, 640, (11, 6, 9, 2)) / 64).astype(np.float32)
FLOW[:, 2, 3] = np.nan


def write_kitti(path, flow):
    stored = np.dstack([np.nan_to_num(flow) * 64 + 32768, np.isfinite(flow[..., 0])])
    cv2.imwrite(str(path), stored[..., ::-1].astype(np.uint16))


def write_pfm(path, flow, order="<"):
    header = f"PF\n9 6\n{'-' if order == '<' else ''}1.000000\n".encode()
    path.write_bytes(
        header + np.dstack([flow, flow[..., 0] * 0])[::-1].astype(order + "f4").tobytes()
    )


WRITERS = [
    (".flo", lambda path, flow: cv2.writeOpticalFlow(str(path), np.nan_to_num(flow, nan=1e10))),
    (".FLO", write_flo),
    (".png", write_kitti),
    (".pfm", write_pfm),
    (".pfm", lambda path, flow: write_pfm(path, flow, ">")),
    (".npy", lambda path, flow: np.save(path, flow.transpose(2, 0, 1)[None])),
    (".npz", lambda path, flow: np.savez(path, flow=flow)),
]


@pytest.mark.parametrize(("suffix", "write"), WRITERS)
def test_a_folder_of_fields(tmp_path, suffix, write):
    for index, field in enumerate(FLOW):
        write(tmp_path / f"{index}{suffix}", field)
    cv2.imwrite(str(tmp_path / "preview.png"), np.zeros((6, 9, 3), np.uint8))
    flow = open_flow(tmp_path)
    assert is_flow(tmp_path)
    assert flow.frame_names == [str(index) for index in range(len(FLOW))]
    assert np.array_equal(flow, FLOW, equal_nan=True)


@pytest.mark.parametrize("save", [np.save, np.savez, np.savez_compressed])
@pytest.mark.parametrize(
    "stored",
    [FLOW, FLOW.transpose(0, 3, 1, 2), np.asfortranarray(FLOW), FLOW.astype(">f8")],
    ids=["last", "first", "fortran", "double"],
)
def test_one_array_of_fields(tmp_path, save, stored):
    save(tmp_path / "flow", stored)
    flow = open_flow(next(tmp_path.iterdir()))
    assert np.array_equal(flow[::-1], FLOW[::-1], equal_nan=True)
    assert flow.fingerprint() == as_flow(stored).fingerprint()


def test_an_archive_with_an_array_for_each_field(tmp_path):
    np.savez(tmp_path / "flow.npz", *FLOW, rate=25)
    assert np.array_equal(open_flow(tmp_path / "flow.npz"), FLOW, equal_nan=True)


def test_what_is_not_flow(tmp_path):
    np.save(tmp_path / "pickle.npy", np.array([{}, {}]))
    np.save(tmp_path / "frames.npy", np.zeros((4, 6, 9, 3), np.uint8))
    cv2.imwrite(str(tmp_path / "deep.png"), np.full((6, 9, 3), 900, np.uint16))
    for path in [tmp_path, *tmp_path.iterdir()]:
        assert not is_flow(path)
        with pytest.raises(FileError):
            open_flow(path)[0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"PIEH" + struct.pack("<ii", 2**30, 2**30), "over the limit"),
        (b"PIEH" + struct.pack("<ii", -3, 4), "no pixels"),
        (b"PIEH" + struct.pack("<ii", 9, 6) + bytes(40), "has 52 of 444 bytes"),
        (b"hello", "not a .flo file"),
    ],
)
def test_bad_headers(tmp_path, content, cause):
    (tmp_path / "a.flo").write_bytes(content)
    with pytest.raises(FileError, match=cause):
        open_flow(tmp_path)


def test_mixed_sizes(tmp_path):
    write_flo(tmp_path / "0.flo", FLOW[0])
    write_flo(tmp_path / "1.flo", FLOW[1, :5])
    with pytest.raises(FileError, match=r"mixed sizes.*1\.flo"):
        open_flow(tmp_path)


def test_real_flows(real_data):
    folder = real_data / "flows"
    swan = open_flow(folder / "blackswan-raft")
    assert swan.shape == (20, 128, 224, 2)
    assert np.array_equal(swan[7], cv2.readOpticalFlow(str(folder / "blackswan-raft/00007.flo")))
    kitti = open_flow(folder / "kitti_flow_gt.png")[0]
    assert np.isfinite(kitti).mean() == pytest.approx(0.16, abs=0.005)
    middlebury = open_flow(folder / "middlebury_flow_gt.flo")[0]
    assert np.isnan(middlebury).any()
    assert np.nanmax(np.abs(middlebury)) < 20
