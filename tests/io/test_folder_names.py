"""Folders as cameras and microscopes name them. Each image's brightness says which it is."""

import os
import random
import shutil
from datetime import datetime, timedelta
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from napari_ltms.errors import FileError, InputWarning
from napari_ltms.io.files import frame_files
from napari_ltms.io.sequences.order import in_order
from napari_ltms.io.video import open_video

pytestmark = pytest.mark.filterwarnings("ignore::napari_ltms.errors.InputWarning")
EVENING = datetime(2023, 12, 31, 18)
HOURS = [EVENING + timedelta(hours=hour) for hour in range(20)]


def write(folder, names, values=None, suffix=".png"):
    for name, value in zip(names, values or range(len(names)), strict=True):
        Image.new("L", (12, 8), value).save(folder / f"{name}{suffix}")
    return folder


def shown(video):
    return video[:, 0, 0].tolist()


FORMATS = [
    *("%d-%m-%Y_%H%M", "%m-%d-%Y %H.%M.%S", "%d.%m.%Y %H-%M-%S", "IMG_%Y%m%d_%H%M%S"),
    *("%d%m%Y_%H%M%S", "%m%d%Y%H%M%S", "%d%b%Y_%Hh%Mm", "%b %d, %Y %I.%M %p", "%y%m%d_%H%M"),
    *("%d-%m-%y_%H-%M", "%d%m%y-%H%M%S", "%H-%M-%S_%d-%m-%Y", "%Y-%m-%dT%H-%M-%S.000Z"),
    *("Screenshot %Y-%m-%d at %-I.%M.%S\N{NARROW NO-BREAK SPACE}%p", "%-d_%-m_%Y_%-H_%-M_%-S"),
    *("cam1_%a_%d_%B_%Y_%H%M", "%d-%m-%Y-%H-%M-%S", "%Y-%m-%d_%I%p", "%a %b %d %H-%M-%S %Y"),
]


@pytest.mark.parametrize("form", FORMATS)
def test_dates_give_the_order_across_a_new_year(tmp_path, form):
    video = open_video(write(tmp_path, [moment.strftime(form) for moment in HOURS]))
    assert shown(video) == list(range(len(HOURS)))
    assert video.times is None or video.times == pytest.approx(np.arange(len(HOURS)) * 3600)


@given(
    st.datetimes(datetime(2001, 1, 1), datetime(2060, 1, 1)),
    st.lists(st.integers(1, 400_000), min_size=1, max_size=12),
    st.sampled_from(["%d-%m-%Y_%H%M%S", "%m.%d.%Y %I-%M-%S %p", "%Y%m%d%H%M%S", "%d%b%Y %H.%M.%S"]),
)
def test_dates_are_in_order_or_called_ambiguous(start, steps, form):
    moments = [start + timedelta(seconds=int(second)) for second in np.cumsum([0, *steps])]
    files = [Path(moment.strftime(form) + ".png") for moment in moments]
    try:
        assert in_order(sorted(files)).files == files
    except Exception as error:
        assert "more than one way" in str(error)  # noqa: PT017


IN_ORDER = {
    "decimals": [
        f"{1700000000.85 + step / 20:.2f}".rstrip("0") + "0" * (step == 3) for step in range(9)
    ],
    "short decimals": ["t0s", "t0.25s", "t0.5s", "t1s", "t1.05s", "t1.5s", "t10s"],
    "decimal commas": ["7,85", "7,9", "7,95", "8,0"],
    "no year": ["31-01_1800", "31-01_2300", "01-02_0000"],
    "counts after a dot": ["1.8", "1.9", "1.10", "1.11", "2.0"],
    "rollover": ["IMG_9997", "IMG_9998", "IMG_9999", "IMG_0001", "IMG_0002"],
    "rollover with deletions": ["DSC09990", "DSC09992", "DSC09995", "DSC00004", "DSC00005"],
    "16-bit rollover": ["f65534", "f65535", "f0", "f1", "f2"],
    "no rollover": ["0001", "0002", "0003", "5000", "9000"],
    "midnight": ["23-59-40", "23-59-50", "00-00-00", "00-00-10"],
    "noon": ["11.58 AM", "11.59 AM", "12.00 PM", "12.59 PM", "1.00 PM"],
    "minutes and seconds": ["12-01-58", "12-01-59", "12-02-00", "12-02-01"],
    "same second": [f"IMG_20240301_12000{s}{mark}" for s in range(3) for mark in ("", " (1)")],
    "bursts": [f"20240301_12000{s}{mark}" for s in range(3) for mark in ("", "(0)", "(1)")],
    "android bursts": [f"IMG_20240301_12000{s}{m}" for s in range(3) for m in ("", "_1", "_2")],
    "frames of each second": [f"20240301_12000{s}_{n}" for s in range(4) for n in range(3)],
    "downloads": ["shot", "shot (1)", "shot (2)", "shot (10)"],
    "uploads": ["f3a91b2c-frame_0", "09bc12de-frame_1", "a1234567-frame_2", "5e6f7a8b-frame_10"],
    "one letter": ["c001", "c002", "c003"],
    "snapshots": ["Series001", "Series002", "Series003"],
    "a moving stage": ["t1_z10", "t2_z10", "t3_z11", "t4_z11"],
    "two clips": [f"clip{clip}_{frame}" for clip in (1, 2) for frame in range(5)],
}


@pytest.mark.parametrize("kind", IN_ORDER)
def test_names_that_settle_the_order(tmp_path, kind):
    names = IN_ORDER[kind]
    assert shown(open_video(write(tmp_path, names))) == list(range(len(names)))
    assert [file.stem for file in frame_files(tmp_path, [".png"])] == names


@pytest.mark.parametrize(
    ("names", "interval"),
    [
        ([moment.strftime("%d-%m-%Y_%H%M") for moment in HOURS], 3600),
        (IN_ORDER["decimals"], 0.05),
        (IN_ORDER["same second"], None),
        ([f"20240301_{count:06}" for count in range(4)], None),
        ([f"20240301_1200{second:02}" for second in (0, 1, 3, 4, 6)], None),
    ],
)
def test_names_give_times_only_if_their_clock_is_fine_enough(tmp_path, names, interval):
    assert open_video(write(tmp_path, names)).frame_interval == pytest.approx(interval)


def test_a_true_copy_among_photographs_of_one_second_is_left_out(tmp_path):
    write(tmp_path, names := IN_ORDER["same second"])
    shutil.copy(tmp_path / f"{names[0]}.png", tmp_path / f"{names[0]} (2).png")
    with pytest.warns(InputWarning, match=r"\(2\)\.png: left out"):
        assert open_video(tmp_path).frame_names == names


def test_ambiguous_dates_name_the_option(tmp_path):
    write(tmp_path, ["01-02-2024", "02-01-2024", "03-01-2024"])
    with pytest.raises(FileError, match="--order day-first or --order month-first"):
        open_video(tmp_path)
    assert shown(open_video(tmp_path, order="day-first")) == [1, 2, 0]
    assert shown(open_video(tmp_path, order="month-first")) == [0, 1, 2]


def test_random_names_need_an_order(tmp_path):
    names = [f"{random.Random(seed).getrandbits(128):032x}" for seed in range(6)]
    write(tmp_path, names)
    with pytest.raises(FileError, match=r"random.*--order modified"):
        open_video(tmp_path)
    for second, name in enumerate(names):
        os.utime(tmp_path / f"{name}.png", (second, second))
    assert shown(open_video(tmp_path, order="modified")) == list(range(6))


def test_two_cards_in_one_folder_are_no_copies(tmp_path):
    write(tmp_path, [f"IMG_000{n}{mark}" for mark in ("", " (1)") for n in range(4)])
    with pytest.raises(FileError, match="named as copies, but are other pictures"):
        open_video(tmp_path)


def photograph(folder, names, seconds):
    for name, second in zip(names, seconds, strict=True):
        exif = Image.Exif()
        moment = (EVENING + timedelta(seconds=second)).strftime("%Y:%m:%d %H:%M:%S")
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = moment
        Image.new("L", (12, 8), names.index(name)).save(folder / f"{name}.jpg", exif=exif)
    return folder


@pytest.mark.parametrize(
    "names",
    [
        ["IMG_5000", "IMG_5001", "IMG_0001", "IMG_0002"],
        ["IMG_0001", "IMG_0002", "IMG_0001 (1)", "IMG_0002 (1)"],
    ],
)
def test_the_cameras_clock_orders_a_broken_count(tmp_path, names):
    video = open_video(photograph(tmp_path, names, [0, 10, 20, 40]))
    assert (video.frame_names, video.times.tolist()) == (names, [0, 10, 20, 40])


def test_a_clock_that_was_reset_does_not_shuffle_a_count(tmp_path):
    names = [f"IMG_000{count}" for count in range(4)]
    with pytest.warns(InputWarning, match="--order taken"):
        video = open_video(photograph(tmp_path, names, [500, 510, 0, 10]))
    assert (video.frame_names, video.times) == (names, None)


MICROSCOPES = {
    "Leica": "Series001_t{t:02}_z{z}_ch{c:02}",
    "Leica with positions": "Mark_and_Find_001_Position{s:03}_t{t:02}_ch{c:02}",
    "Zeiss": "Experiment-12_s{s}t{t:02}z{z}c{c}_ORG",
    "Nikon": "samplet{t:02}xy{s}c{c}z{z}",
    "Olympus": "s_C{c:03}Z{z:03}T{t:03}",
    "MetaMorph": "exp_w{c}{dye}_s{s}_t{t}",
    "Micro-Manager 1.4": "img_{t:09}_{word}_{z:03}",
    "Micro-Manager 2": "img_channel{c:03}_position{s:03}_time{t:09}_z{z:03}",
    "ImageJ": "C{c}-movie{t:04}",
    "Opera": "r01c{s:02}f01p{z:02}-ch{c}sk{t}fk1fl1",
    "Prairie": "TSeries-001_Cycle00001_Ch{c}_{t:06}",
    "Yokogawa": "plate_T{t:04}F001L01A0{c}Z01C0{c}",
    "Cytation": "A1_02_{c}_1_{dye}_{t:03}",
    "dyes": "B{s}_{dye}_{t:03}",
    "a running count": "img{n:04}_ch{c}",
}


@pytest.mark.parametrize("maker", MICROSCOPES)
def test_channels_planes_and_positions_are_not_time(tmp_path, maker):
    form = MICROSCOPES[maker]
    series, planes = (range(n if "{" + axis in form else 1) for axis, n in (("s", 2), ("z", 3)))
    for n, (t, s, z, c) in enumerate(product(range(4), series, planes, range(2))):
        words = {"dye": ("Cy5", "DAPI")[c], "word": ("Nuclei", "Tubulin")[c]}
        name = form.format(t=t + 8, s=s + 1, z=z + 1, c=c + 1, n=n, **words)
        value = t + 4 * c + 8 * z + 24 * s
        tifffile.imwrite(tmp_path / f"{name}.tif", np.full((8, 12), value, np.uint8))
    video = open_video(tmp_path)
    assert (video.channels, video.planes, video.series_count) == (2, len(planes), len(series))
    assert shown(video) == [t + 8 * (len(planes) // 2) for t in range(4)]
    assert any("--series" in note for note in video.notes) == (len(series) > 1)
    last = open_video(tmp_path, channel=1, plane=planes[-1], series=series[-1])
    assert shown(last) == [t + 4 + 8 * planes[-1] + 24 * series[-1] for t in range(4)]


@pytest.mark.parametrize(
    "form", ["img_{t}_{c}", "{c}_{t}", "t{t}_{c}", "t{t}_{word}", "{word}_{t}"]
)
def test_channels_with_no_label_name_the_option(tmp_path, form):
    pairs = [*product(range(5), range(2)), (5, 0)][: 10 if form.startswith("{c}") else 11]
    names = [form.format(t=t, c=c, word=("actin", "nuclei")[c]) for t, c in pairs]
    write(tmp_path, names, [t + 100 * c for t, c in pairs])
    with pytest.raises(FileError, match="--channel"):
        open_video(tmp_path)
    assert shown(open_video(tmp_path, channel=1)) == list(range(100, 105))


@pytest.mark.parametrize(("form", "cause"), [("a_ch0{}", "channels"), ("a_t0_z{}", "planes")])
def test_one_time_point_is_no_video(tmp_path, form, cause):
    write(tmp_path, [form.format(number) for number in range(3)])
    with pytest.raises(FileError, match=f"no time series.*{cause}.*--order name"):
        open_video(tmp_path)
    assert shown(open_video(tmp_path, order="name")) == [0, 1, 2]
