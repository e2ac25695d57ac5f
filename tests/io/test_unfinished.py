"""Recordings that were stopped, cut or damaged give the frames that are whole."""

import re

import av
import numpy as np
import pytest
import tifffile
from PIL import Image

from napari_ltms.errors import FileError, InputWarning
from napari_ltms.io.video import open_video
from napari_ltms.video.clip import Clip
from tests.footage import moving_frames, write_movie

FRAMES = moving_frames(60)
GREY = FRAMES[:12, ..., 0].astype(np.uint16)
JPEG = {"codec": "mjpeg", "pixels": "yuvj420p"}
MOVIES = {
    "streamable.mp4": {"g": 12, "mux": {"movflags": "faststart"}},
    "fragmented.mp4": {"g": 12, "mux": {"movflags": "frag_keyframe+empty_moov"}},
    "b-frames.mkv": {"g": 12},
    "live.mkv": {"g": 12, "mux": {"live": "1"}},
    "b-frames.avi": {"g": 12},
    "mjpeg.avi": JPEG,
    "mpeg4.avi": {"codec": "mpeg4", "g": 12},
    "camera.mjpeg": JPEG,
    "bare.h264": {"g": 12, "bf": 0},
    "bare-b-frames.h264": {"g": 12},
    "camcorder.ts": {"g": 12},
}


def packets_of(path):
    with av.open(path) as container:
        return [(one.pos, one.size) for one in container.demux(video=0) if one.size]


@pytest.mark.parametrize("name", MOVIES)
def test_a_cut_movie_gives_its_first_frames_exactly(tmp_path, name):
    path = write_movie(tmp_path / name, FRAMES, **MOVIES[name])
    whole = open_video(path)
    assert not whole.notes
    expected, content = whole[:], path.read_bytes()
    for packet in (24, 29, 30, 31, 58):
        place, size = packets_of(path)[packet]
        (cut := tmp_path / f"cut-{name}").write_bytes(content[: place + size // 2])
        with pytest.warns(InputWarning, match=f"cut-{name}: is unfinished.*missing"):
            video = open_video(cut)
        assert packet - 4 <= len(video) <= packet
        assert np.array_equal(video, expected[: len(video)])


def test_an_mp4_without_its_index_says_so(tmp_path):
    path = write_movie(tmp_path / "a.mp4", FRAMES)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(FileError, match="truncated or damaged: its index"):
        open_video(path)


def with_pillow(path):
    first, *others = map(Image.fromarray, GREY)
    first.save(path, save_all=True, append_images=others, compression="tiff_lzw")


def frame_by_frame(path, **options):
    with tifffile.TiffWriter(path) as writer:
        for frame in GREY:
            writer.write(frame, **options)


TIME = {"metadata": {"axes": "TYX"}}
STACKS = {
    "plain.tif": lambda path: tifffile.imwrite(path, GREY),
    "bare.tif": lambda path: tifffile.imwrite(path, GREY, metadata=None),
    "big.tif": lambda path: tifffile.imwrite(path, GREY, bigtiff=True, **TIME),
    "imagej.tif": lambda path: tifffile.imwrite(path, GREY, imagej=True, **TIME),
    "zipped.tif": lambda path: tifffile.imwrite(path, GREY, compression="zlib", **TIME),
    "a.ome.tif": lambda path: tifffile.imwrite(path, GREY, **TIME),
    "zipped.ome.tif": lambda path: tifffile.imwrite(path, GREY, compression="zlib", **TIME),
    "pillow.tif": with_pillow,
    "appended.tif": frame_by_frame,
    "contiguous.tif": lambda path: frame_by_frame(path, contiguous=True),
    "frames.npy": lambda path: np.save(path, GREY),
}


@pytest.mark.parametrize("name", STACKS)
def test_a_cut_stack_gives_its_first_frames_exactly(tmp_path, name):
    STACKS[name](path := tmp_path / name)
    assert not open_video(path).notes
    content = path.read_bytes()
    for share in (0.3, 0.41, 0.5, 0.67, 0.9):
        path.write_bytes(content[: int(share * len(content))])
        with pytest.warns(InputWarning, match="is unfinished.*missing"):
            video = open_video(path)
        assert abs(len(video) - share * len(GREY)) <= 1
        assert np.array_equal(video, GREY[: len(video)])


def test_a_cut_hyperstack_keeps_its_channels_and_calibration(tmp_path):
    stack = np.stack([GREY, 300 - GREY], axis=1)
    about = {"axes": "TCYX", "finterval": 2, "unit": "um"}
    tifffile.imwrite(
        path := tmp_path / "a.tif", stack, imagej=True, resolution=(4, 4), metadata=about
    )
    path.write_bytes(path.read_bytes()[: GREY[0].nbytes * 12])
    with pytest.warns(InputWarning, match="5 of its 12 frames are whole, with 7 missing"):
        video = open_video(path, channel=1)
    assert np.array_equal(video, stack[:5, 1])
    assert (video.frame_interval, video.pixel_size) == (2, 0.25)


def test_channels_whose_description_is_lost_are_not_taken_as_time(tmp_path):
    stack = np.stack([GREY, 300 - GREY], axis=1)
    tifffile.imwrite(path := tmp_path / "a.ome.tif", stack, metadata={"axes": "TCYX"})
    path.write_bytes(path.read_bytes()[: GREY[0].nbytes * 12])
    with pytest.raises(FileError, match="which of its pages are channels"):
        open_video(path)


def ome_xml(frames, channels, data):
    return (
        '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06">'
        '<Image ID="Image:0"><Pixels ID="Pixels:0" DimensionOrder="XYCZT" Type="uint16" '
        f'SizeX="64" SizeY="48" SizeZ="1" SizeC="{channels}" SizeT="{frames}" TimeIncrement="3">'
        f"{data}</Pixels></Image></OME>"
    )


def test_an_acquisition_stopped_between_two_channels(tmp_path):
    about = ome_xml(8, 2, '<TiffData IFD="0" PlaneCount="11"/>')
    tifffile.imwrite(path := tmp_path / "a.ome.tif", GREY[:11], description=about, metadata=None)
    with pytest.warns(InputWarning, match="5 of its 8 frames"):
        video = open_video(path, channel=1)
    assert np.array_equal(video, GREY[1:10:2])
    assert video.times.tolist() == [0, 3, 6, 9, 12]


def test_ome_files_that_describe_one_another(tmp_path):
    names = ["a_MMStack.ome.tif", "a_MMStack_1.ome.tif", "a_MMStack_2.ome.tif"]
    data = "".join(
        f'<TiffData FirstT="{4 * part}" IFD="0" PlaneCount="4">'
        f'<UUID FileName="{name}">urn:uuid:{part}</UUID></TiffData>'
        for part, name in enumerate(names)
    )
    for part, name in enumerate(names):
        options = {
            "description": ome_xml(12, 1, data),
            "metadata": None,
            "photometric": "minisblack",
        }
        tifffile.imwrite(tmp_path / name, GREY[4 * part : 4 * part + 4], **options)
    for path in (tmp_path, tmp_path / names[0], tmp_path / names[1]):
        assert np.array_equal(video := open_video(path), GREY)
        assert not video.notes
    (tmp_path / names[2]).unlink()
    with pytest.warns(InputWarning, match="8 of its 12 frames"):
        assert np.array_equal(open_video(tmp_path), GREY[:8])


def write_folder(folder):
    for index, frame in enumerate(GREY):
        Image.fromarray(frame).save(folder / f"{index}.png")
    return folder


@pytest.mark.parametrize("size", [0, 900])
def test_a_last_image_that_was_not_written_whole(tmp_path, size):
    last = write_folder(tmp_path) / "11.png"
    last.write_bytes(last.read_bytes()[:size])
    with pytest.warns(InputWarning, match=r"11 of its 12 frames.*11\.png"):
        assert np.array_equal(open_video(tmp_path), GREY[:11])


def assert_only_spoils(path, whole, spoilt, bad):
    video = open_video(path)
    assert len(video) == len(whole)
    with pytest.raises(FileError, match=rf"frame {bad}\b"):
        video[bad]
    sound = [index for index in range(len(whole)) if index not in spoilt]
    for index in [*sound, *sound[::-3]]:
        assert np.array_equal(video[index], whole[index]), index
    assert video.fingerprint()
    assert all(next(video.frames_8bit(index, index + 1)).any() for index in sound)


@pytest.mark.filterwarnings("ignore::napari_ltms.errors.InputWarning")
@pytest.mark.parametrize("bad", [0, 6])
def test_one_bad_image_or_page_spoils_no_other(tmp_path, bad):
    (write_folder(tmp_path) / f"{bad}.png").write_bytes(b"not an image")
    assert_only_spoils(tmp_path, GREY, [bad], bad)
    tifffile.imwrite(path := tmp_path / "a.tif", GREY, compression="zlib")
    with tifffile.TiffFile(path) as file:
        place = file.pages[bad].dataoffsets[0]
    content = path.read_bytes()
    path.write_bytes(content[:place] + bytes(50) + content[place + 50 :])
    assert_only_spoils(path, GREY, [bad], bad)


@pytest.mark.parametrize(
    ("name", "options", "bad", "spoilt"),
    [
        ("a.mp4", {"g": 12, "bf": 0}, 0, range(12)),
        ("a.mp4", {"g": 12, "bf": 0}, 28, range(28, 36)),
        ("a.avi", JPEG, 0, [0]),
        ("a.avi", JPEG, 30, [30]),
        ("a.avi", {"codec": "libvpx", "g": 12}, 28, range(28, 36)),
        ("a.mov", {"codec": "png", "pixels": "rgb24"}, 30, [30]),
    ],
)
def test_one_bad_packet_spoils_only_what_depends_on_it(tmp_path, name, options, bad, spoilt):
    path = write_movie(tmp_path / name, FRAMES, **options)
    whole, content = open_video(path)[:], path.read_bytes()
    place, size = packets_of(path)[bad]
    path.write_bytes(content[:place] + b"\xff" * size + content[place + size :])
    assert_only_spoils(path, whole, spoilt, bad)
    if len(spoilt) > 1:
        cause = f"depends on frame {bad}, where the damage is. The next keyframe is frame"
        with pytest.raises(FileError, match=re.escape(f"{cause} {spoilt[-1] + 1}")):
            open_video(path)[spoilt[-1]]


@pytest.mark.filterwarnings("ignore::napari_ltms.errors.InputWarning")
def test_a_survey_passes_over_a_bad_frame(tmp_path):
    (write_folder(tmp_path) / "6.png").write_bytes(b"not an image")
    assert list(dict(Clip(open_video(tmp_path)).sound_images([0, 6, 11]))) == [0, 11]


def test_a_cut_in_a_bare_hevc_stream(tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (6, 48, 64, 3), np.uint8)
    options = {"x265-params": "log-level=none:bframes=0"}
    path = write_movie(tmp_path / "a.hevc", noise, "libx265", **options)
    whole = open_video(path)[:]
    path.write_bytes(path.read_bytes()[: -packets_of(path)[-1][1] // 2])
    with pytest.warns(InputWarning, match="5 frames are whole"):
        assert np.array_equal(open_video(path), whole[:5])
