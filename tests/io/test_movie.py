import zlib
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from napari_ltms.errors import FileError
from napari_ltms.io import cache, movie_index
from napari_ltms.io.video import open_video
from tests.footage import moving_frames, remux, straight_decode, write_movie

FRAMES = moving_frames(60)
QUIET = "log-level=none"
ENCODINGS = {
    "b-frames.mp4": {"g": 12, "bf": 3},
    "open-gop.mp4": {"g": 12, "x264-params": "open-gop=1:b-adapt=0:bframes=4"},
    "intra-refresh.mp4": {"g": 12, "bf": 0, "x264-params": "intra-refresh=1"},
    "interlaced.mp4": {"g": 12, "x264-params": "tff=1"},
    "fragmented.mp4": {"g": 12, "mux": {"movflags": "frag_keyframe+empty_moov"}},
    "ten-bit.mp4": {"g": 12, "pixels": "yuv420p10le"},
    "hevc.mov": {"codec": "libx265", "x265-params": f"keyint=12:min-keyint=12:{QUIET}"},
    "prores.mov": {"codec": "prores", "pixels": "yuv422p10le"},
    "b-frames.mkv": {"g": 12},
    "ffv1.mkv": {"codec": "ffv1"},
    "b-frames.avi": {"g": 12},
    "xvid.avi": {"codec": "mpeg4", "g": 12, "bf": 2},
    "mpeg4.avi": {"codec": "mpeg4", "g": 12},
    "mjpeg.avi": {"codec": "mjpeg", "pixels": "yuvj420p"},
    "raw.avi": {"codec": "rawvideo", "pixels": "bgr24"},
    "vp8.webm": {"codec": "libvpx", "g": 12, "auto-alt-ref": 1, "lag-in-frames": 16},
    "vp9.webm": {"codec": "libvpx-vp9", "g": 12, "cpu-used": 8},
    "animation.gif": {"codec": "gif", "pixels": "rgb8"},
    "camcorder.mts": {"g": 12},
    "mpeg2.mpg": {"codec": "mpeg2video", "g": 12, "bf": 2},
    "no-timestamps.h264": {"g": 12},
    "camera.mjpeg": {"codec": "mjpeg", "pixels": "yuvj420p"},
}


def assert_exact(path, length=None):
    expected = list(straight_decode(path))
    video = open_video(path)
    assert len(video) == len(expected) == (length or len(expected))
    frames = range(len(video))
    for index in [*np.random.default_rng(0).permutation(frames), *frames[::-1], *frames]:
        assert np.array_equal(video[index], expected[index]), index
    assert video.times is None or (video.times[0] == 0 and (np.diff(video.times) > 0).all())
    return video


@pytest.mark.parametrize("name", ENCODINGS)
def test_random_access_equals_a_straight_decode(tmp_path, name):
    video = assert_exact(write_movie(tmp_path / name, FRAMES, **ENCODINGS[name]), len(FRAMES))
    stated = None if name == "camera.mjpeg" else np.arange(len(FRAMES)) / 25
    assert video.times == pytest.approx(stated)


@pytest.mark.parametrize("name", ["a.png", "a.apng", "a.webp"])
def test_an_animated_image_is_a_video_and_a_still_one_is_not(tmp_path, name):
    first, *rest = map(Image.fromarray, FRAMES[:12])
    first.save(tmp_path / name, save_all=True, append_images=rest, duration=50, lossless=True)
    video = assert_exact(tmp_path / name)
    assert np.array_equal(video[:], FRAMES[:12])
    assert video.times == pytest.approx(np.arange(12) / 20)
    first.save(tmp_path / name)
    with pytest.raises(FileError, match=r"single image|not a video|one frame"):
        open_video(tmp_path / name)


def test_tags_that_are_not_utf8_do_not_matter(tmp_path):
    path = write_movie(tmp_path / "tagged.avi", FRAMES, codec="mpeg4")
    assert b"Lavf" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Lavf", "café".encode("latin-1")))
    assert len(open_video(path)) == len(FRAMES)


@pytest.fixture(scope="module")
def movie(tmp_path_factory):
    return write_movie(tmp_path_factory.mktemp("movie") / "plain.mp4", FRAMES, g=12, bf=3)


def test_odd_sizes(tmp_path):
    path = write_movie(tmp_path / "odd.mp4", moving_frames(9, (47, 63)), pixels="yuv444p")
    assert assert_exact(path).shape == (9, 47, 63, 3)


def test_variable_rate_and_a_late_start_give_true_times(tmp_path):
    stamps = 5000 + np.cumsum(np.random.default_rng(0).integers(10, 200, len(FRAMES)))
    video = assert_exact(write_movie(tmp_path / "vfr.mkv", FRAMES, stamps=stamps, g=12))
    assert video.times == pytest.approx((stamps - stamps[0]) / 1000)


def test_a_file_trimmed_without_encoding(movie, tmp_path):
    def shift(_, packet):
        by = int(5 / 25 / packet.time_base)
        packet.pts, packet.dts = packet.pts - by, packet.dts - by

    assert_exact(remux(movie, tmp_path / "trimmed.mp4", shift), len(FRAMES) - 5)


def test_a_file_that_starts_between_keyframes(movie, tmp_path):
    assert_exact(remux(movie, tmp_path / "cut.ts", lambda number, _: number > 4), len(FRAMES) - 12)


def test_repeated_timestamps(tmp_path):
    def repeat(number, packet):
        packet.pts = packet.dts = number // 3 * 120

    source = write_movie(tmp_path / "source.mkv", FRAMES, g=10, bf=0)
    video = assert_exact(remux(source, tmp_path / "repeats.mkv", repeat), len(FRAMES))
    assert video.times == pytest.approx(np.arange(len(FRAMES)) / 25)


def test_recordings_joined_end_to_end_keep_their_rate(movie, tmp_path):
    (tmp_path / "joined.ts").write_bytes(remux(movie, tmp_path / "a.ts").read_bytes() * 2)
    video = assert_exact(tmp_path / "joined.ts", 2 * len(FRAMES))
    assert video.times == pytest.approx(np.arange(len(video)) / 25)


def test_an_avi_written_to_a_pipe_states_no_length(tmp_path):
    with (tmp_path / "piped.avi").open("wb") as file:
        pipe = SimpleNamespace(write=file.write)
        with av.open(pipe, "w", "avi") as container:
            stream = container.add_stream("mpeg4", 25, width=64, height=48)
            for frame in (*map(av.VideoFrame.from_ndarray, FRAMES), None):
                container.mux(stream.encode(frame))
    assert_exact(tmp_path / "piped.avi", len(FRAMES))


def test_timestamps_that_ignore_reordering(movie, tmp_path):
    def in_stored_order(number, packet):
        packet.pts = packet.dts = number * 512

    assert_exact(remux(movie, tmp_path / "naive.mp4", in_stored_order))


@pytest.mark.parametrize("degrees", [90, 180, -90])
@pytest.mark.parametrize("mirror", [False, True])
def test_rotation_tags_are_applied(movie, tmp_path, degrees, mirror):
    def turn(stream):
        stream.set_display_rotation(degrees, hflip=mirror)

    video = open_video(remux(movie, tmp_path / "turned.mp4", prepare=turn))
    expected = np.rot90(open_video(movie)[7], degrees // 90)[:, :: -1 if mirror else 1]
    assert np.array_equal(video[7], expected)
    height, width = expected.shape[0] // 2, expected.shape[1] // 2
    (small,) = video.frames_8bit(7, 8, (height, width))
    reduced = cv2.resize(expected, (width, height), interpolation=cv2.INTER_AREA)
    assert cv2.absdiff(small, reduced).mean() < 8


@pytest.mark.parametrize(("pixels", "dtype"), [("gray", np.uint8), ("gray16le", np.uint16)])
def test_grey_video_keeps_its_depth(tmp_path, pixels, dtype):
    path = write_movie(tmp_path / "grey.mkv", FRAMES[:5], "ffv1", pixels)
    video = open_video(path)
    assert video.dtype == dtype
    assert np.array_equal(video, list(straight_decode(path, pixels)))
    assert [frame.shape for frame in video.frames_8bit(3, 9, (24, 32))] == [(24, 32, 3)] * 2


def test_threads_share_a_video(movie):
    video, expected = open_video(movie), list(straight_decode(movie))

    def read(start):
        analysed = list(video.frames_8bit(start, start + 9))
        return np.array_equal(analysed, expected[start : start + 9]) and np.array_equal(
            video[start], expected[start]
        )

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(read, [50, 3, 27, 11, 44, 0, 35, 18]))


@pytest.mark.parametrize(
    ("name", "options", "interval"),
    [
        ("pi.h264", {}, 1 / 90),
        ("a.hevc", {"codec": "libx265", "x265-params": QUIET}, 1 / 90),
        ("a.hevc", {"codec": "libx265", "x265-params": f"{QUIET}:vui-timing-info=0"}, None),
        ("a.mjpeg", {"codec": "mjpeg", "pixels": "yuvj420p"}, None),
        ("a.mjpg", {"codec": "mjpeg", "pixels": "yuvj420p", "container": "mpjpeg"}, None),
    ],
)
def test_a_bare_stream_has_the_rate_it_states_or_no_times(tmp_path, name, options, interval):
    video = open_video(write_movie(tmp_path / name, FRAMES[:9], rate=90, **options))
    assert (len(video), video.frame_interval, video.notes) == (9, pytest.approx(interval), ())


@pytest.mark.parametrize("full", [False, True])
def test_ycgco_colours(tmp_path, full):
    red, green, blue = np.moveaxis(FRAMES[0] if full else FRAMES[0] * (219 / 255) + 16, 2, 0) / 4
    planes = [red + 2 * green + blue, 128 + 2 * green - red - blue, 128 + 2 * (red - blue)]
    options = {"qp": "0", "x264-params": f"colormatrix=YCgCo:fullrange={'on' if full else 'off'}"}
    with av.open(path := tmp_path / "a.mp4", "w") as container:
        stream = container.add_stream(
            "libx264", 25, options, width=64, height=48, pix_fmt="yuv444p"
        )
        picture = av.VideoFrame.from_ndarray(np.round(planes).astype(np.uint8), "yuv444p")
        for pts in range(2):
            picture.pts = pts
            container.mux(stream.encode(picture))
        container.mux(stream.encode(None))
    video = open_video(path)
    assert cv2.absdiff(video[1], FRAMES[0]).max() <= 2
    assert next(video.frames_8bit(0, 1, (24, 32))).shape == (24, 32, 3)


def test_bad_files_are_refused_with_the_cause(movie, tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "text.mp4").write_text("not a video")
    (tmp_path / "playlist.mp4").write_text("ffconcat version 1.0\nfile one.mp4\nfile one.mp4\n")
    (tmp_path / "huge.y4m").write_bytes(b"YUV4MPEG2 W20000 H100 F25:1\nFRAME\n")
    write_movie(tmp_path / "one.mp4", FRAMES[:1])
    causes = {"empty.mp4": "is empty", "one.mp4": "one frame", "absent.mp4": "no such file"}
    causes |= {"text.mp4": "not a video", "playlist.mp4": "not a video", "huge.y4m": "limit"}
    for name, cause in causes.items():
        with pytest.raises(FileError, match=f"{name}: .*{cause}"):
            open_video(tmp_path / name)


def test_damage_spoils_only_the_frames_that_depend_on_it(movie, tmp_path):
    with av.open(movie) as container:
        packet = list(container.demux(video=0))[25]
    content = bytearray(movie.read_bytes())
    content[packet.pos : packet.pos + packet.size] = b"\xff" * packet.size
    (tmp_path / "damaged.mp4").write_bytes(content)
    video, whole = open_video(tmp_path / "damaged.mp4"), open_video(movie)
    with pytest.raises(FileError, match="frame 33 cannot be decoded"):
        video[33]
    assert all(np.array_equal(video[index], whole[index]) for index in (50, 3))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_sound_that_outlasts_the_picture(tmp_path, name):
    path = write_movie(tmp_path / f"silent-{name}", FRAMES, g=12)
    with av.open(path) as old, av.open(tmp_path / name, "w") as new:
        sound = new.add_stream("aac", 8000, layout="mono")
        picture = new.add_stream_from_template(old.streams.video[0])
        for packet in (packet for packet in old.demux(video=0) if packet.size):
            packet.stream = picture
            new.mux(packet)
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 48_000), np.float32), "fltp", "mono")
        silence.sample_rate, silence.pts = 8000, 0
        new.mux([*sound.encode(silence), *sound.encode(None)])
    assert_exact(tmp_path / name, len(FRAMES))


def test_a_change_of_size_is_refused(tmp_path):
    parts = [
        write_movie(tmp_path / f"{n}.h264", moving_frames(9, (48, 64 * n))).read_bytes()
        for n in (1, 2)
    ]
    (tmp_path / "joined.h264").write_bytes(b"".join(parts))
    with pytest.raises(FileError, match="mixed sizes, 64x48 and 128x48"):
        open_video(tmp_path / "joined.h264")


def test_a_slow_index_is_kept_within_bounds_and_cleared(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "cache_folder", lambda: tmp_path / "cache")
    monkeypatch.setattr(cache, "KEPT_INDEXES", 2)
    monkeypatch.setattr(movie_index, "LONG", 5)
    for length in (8, 9, 10):
        open_video(path := write_movie(tmp_path / f"{length}.avi", FRAMES[:length]))
    assert len(list(tmp_path.glob("cache/*/*"))) == 2
    monkeypatch.setattr(movie_index, "decoded_order", None)
    assert_exact(path, 10)
    cache.clear_cache()
    assert cache.cache_bytes() == 0


@pytest.mark.parametrize(
    ("name", "first", "length"),
    [("vfr", 0, 600), ("start", 0, 600), ("rot", 0, 600), ("trim", 60, 540)],
)
def test_numbered_videos_show_their_own_number(real_data, name, first, length):
    video = open_video(real_data / "videos" / f"numbered-{name}.mp4")
    assert len(video) == length
    for index in [length - 1, 0, *np.random.default_rng(0).integers(0, length, 12)]:
        frame = np.rot90(video[index], -1) if name == "rot" else video[index]
        bits = frame[5, 20::40, 0] > 127
        assert bits @ (1 << np.arange(16)) == first + index


@pytest.mark.parametrize("name", ["car-detection.mp4", "flower.webm", "friday.mp4"])
def test_real_videos_equal_a_straight_decode(real_data, name):
    path = real_data / "videos" / name
    checksums = [zlib.crc32(frame.copy()) for frame in straight_decode(path)]
    video = open_video(path)
    assert len(video) == len(checksums)
    for index in [-1, *np.random.default_rng(0).integers(0, len(video), 8)]:
        assert zlib.crc32(video[index]) == checksums[index]
