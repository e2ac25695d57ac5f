from itertools import product

import dask.array as da
import numpy as np
import pytest
import tifffile
import zarr
from hypothesis import given
from hypothesis.extra import numpy as hnp

from napari_ltms.errors import FileError, InputWarning, LtmsError
from napari_ltms.io.stacks import open_tiff
from napari_ltms.io.video import as_video, open_video
from napari_ltms.project.opening import open_clip
from tests.footage import moving_frames

STACK = np.random.default_rng(0).integers(0, 4000, (6, 3, 2, 20, 30), np.uint16)
"""T, Z, C, Y, X"""
LAPSE = STACK[:, 0, 0]
MICROMETRE = "\N{MICRO SIGN}m"


@given(hnp.basic_indices(LAPSE.shape, allow_newaxis=False) | hnp.integer_array_indices(LAPSE.shape))
def test_a_video_is_indexed_as_numpy_would(key):
    assert np.array_equal(as_video(LAPSE)[key], LAPSE[key])


@pytest.mark.parametrize(
    "options",
    [{}, {"compression": "lzw"}, {"byteorder": ">"}, {"bigtiff": True}, {"tile": (16, 16)}],
    ids=str,
)
@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_plain_tiff(tmp_path, options, dtype):
    tifffile.imwrite(tmp_path / "a.TIF", LAPSE.astype(dtype), **options)
    video = open_video(tmp_path / "a.TIF")
    assert (video.dtype, video.times, video.pixel_size) == (dtype, None, None)
    assert np.array_equal(video, LAPSE)


def test_tiff_written_a_frame_at_a_time(tmp_path):
    for frame in LAPSE:
        tifffile.imwrite(tmp_path / "a.tif", frame, append=True)
    assert np.array_equal(open_video(tmp_path / "a.tif"), LAPSE)


@pytest.mark.parametrize("planar", [False, True])
def test_colour_tiff(tmp_path, planar):
    frames = moving_frames(5)
    stored = np.moveaxis(frames, 3, 1) if planar else frames
    layout = "separate" if planar else "contig"
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="rgb", planarconfig=layout)
    assert np.array_equal(open_video(tmp_path / "a.tif"), frames)


def write_imagej(path, truncate=False):
    metadata = {"axes": "TZCYX", "finterval": 2, "tunit": "min", "unit": "micron"}
    tifffile.imwrite(
        path, STACK, imagej=True, resolution=(4, 4), metadata=metadata, truncate=truncate
    )


def write_ome(path):
    metadata = {"axes": "TZCYX", "TimeIncrement": 120_000, "TimeIncrementUnit": "ms"}
    tifffile.imwrite(path, STACK, metadata=metadata | {"PhysicalSizeX": 0.25}, compression="zlib")


def write_ome_zarr(path, version):
    axes = [{"name": "t", "type": "time", "unit": "minute"}, {"name": "c", "type": "channel"}]
    axes += [{"name": name, "type": "space", "unit": "micrometer"} for name in "zyx"]
    scale = {"type": "scale", "scale": [2, 1, 5, 0.25, 0.25]}
    datasets = [{"path": "s0", "coordinateTransformations": [scale]}]
    image = {"multiscales": [{"axes": axes, "datasets": datasets}]}
    attributes = {"ome": image} if version == 3 else image
    group = zarr.create_group(path, zarr_format=version, attributes=attributes)
    group.create_array("s0", data=STACK.swapaxes(1, 2))


WRITERS = {
    "imagej.tif": write_imagej,
    "first-page-only.tif": lambda path: write_imagej(path, truncate=True),
    "a.ome.tif": write_ome,
    "v2.zarr": lambda path: write_ome_zarr(path, 2),
    "v3.zarr": lambda path: write_ome_zarr(path, 3),
}


@pytest.mark.parametrize("name", WRITERS)
def test_axes_calibration_and_choices(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    video = open_video(path)
    assert (video.channels, video.planes, video.pixel_size, video.unit) == (2, 3, 0.25, MICROMETRE)
    assert video.times == pytest.approx(np.arange(6) * 120)
    assert np.array_equal(video, STACK[:, 1, 0])
    assert np.array_equal(open_video(path, channel=1, plane=2), STACK[:, 2, 1])
    with pytest.raises(FileError, match="no channel 2"):
        open_video(path, channel=2)


def write_plain_stack(path, more=""):
    """As ImageJ saves an imported image sequence."""
    about = f"ImageJ=1.54f\nimages=6\nslices=6\n{more}loop=false\n"
    tifffile.imwrite(path, LAPSE, description=about, metadata=None, byteorder=">")
    return path


def test_a_plain_imagej_stack_is_time_unless_its_slices_have_a_depth(tmp_path):
    assert np.array_equal(open_video(write_plain_stack(tmp_path / "a.tif")), LAPSE)
    with pytest.raises(FileError, match="6 planes"):
        open_video(write_plain_stack(tmp_path / "b.tif", "spacing=0.5\n"))


def test_plain_imagej_stacks_in_a_folder_are_the_planes_of_each_time(tmp_path):
    for frame in range(2):
        write_plain_stack(tmp_path / f"t{frame}.tif")
    assert np.array_equal(open_video(tmp_path), [LAPSE[3]] * 2)


def test_the_times_of_ome_planes_are_used(tmp_path):
    taken = np.array([0, 2, 4, 30, 32, 34])
    stamps = (1000 * taken[:, None] + np.arange(6) * 50.0).ravel().tolist()
    planes = {"DeltaT": stamps, "DeltaTUnit": ["ms"] * len(stamps)}
    tifffile.imwrite(tmp_path / "a.ome.tif", STACK, metadata={"axes": "TZCYX", "Plane": planes})
    assert open_video(tmp_path / "a.ome.tif").times == pytest.approx(taken)


@pytest.mark.parametrize(("axes", "cause"), [("CYX", "6 channels"), ("ZYX", "6 planes")])
def test_stacks_without_time_are_refused(tmp_path, axes, cause):
    tifffile.imwrite(tmp_path / "a.tif", LAPSE, imagej=True, metadata={"axes": axes})
    with pytest.raises(FileError, match=f"no time series: it has {cause}"):
        open_video(tmp_path / "a.tif")


def test_a_tiff_that_must_be_whole_is_refused_if_cut(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", LAPSE, imagej=True, metadata={"axes": "TYX"})
    path.write_bytes(path.read_bytes()[:4500])
    with pytest.raises(LtmsError, match="is truncated"):
        open_tiff(path)


def test_each_position_is_a_series_with_its_own_calibration(tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "a.ome.tif") as writer:
        for number in range(3):
            writer.write(STACK[:, number, 0], metadata={"axes": "TYX", "PhysicalSizeX": number + 1})
    with pytest.warns(InputWarning, match="3 series.*--series"):
        assert np.array_equal(open_video(path), LAPSE)
    video = open_video(path, series=2)
    assert (video.pixel_size, video.notes) == (3, ())
    assert np.array_equal(video, STACK[:, 2, 0])
    with pytest.raises(FileError, match="no series 3"):
        open_video(path, series=3)


def test_the_parts_of_a_recording_are_joined(tmp_path):
    about = {"axes": "TCYX", "TimeIncrement": 2}
    for position, part in product(range(2), range(3)):
        name = f"a_MMStack_Pos{position}{f'_{part}' * bool(part)}.ome.tif"
        frames = STACK[[slice(3), slice(3, 5), slice(5, 6)][part], position]
        tifffile.imwrite(tmp_path / name, frames, metadata=about)
    video = open_video(tmp_path, series=1, channel=1)
    assert np.array_equal(video, STACK[:, 1, 1])
    assert (video.series_count, video.frame_interval) == (2, 2)
    with pytest.warns(InputWarning, match="one of 3 parts"):
        assert len(open_video(tmp_path / "a_MMStack_Pos0.ome.tif")) == 3


def test_separate_time_lapses_are_joined_only_on_request(tmp_path):
    for part in range(2):
        frames = LAPSE[3 * part : 3 * part + 3]
        tifffile.imwrite(tmp_path / f"trial{part}.ome.tif", frames, metadata={"axes": "TYX"})
    with pytest.raises(FileError, match=r"time-lapse of its own.*--order name"):
        open_video(tmp_path)
    assert np.array_equal(open_video(tmp_path, order="name"), LAPSE)


@pytest.mark.parametrize(
    ("dots", "unit", "size"), [(20_000, "centimeter", 0.5), (300, "inch", None)]
)
def test_a_resolution_tag_is_a_pixel_size_unless_it_is_for_print(tmp_path, dots, unit, size):
    tifffile.imwrite(tmp_path / "a.tif", LAPSE, resolution=(dots, dots), resolutionunit=unit)
    assert open_video(tmp_path / "a.tif").pixel_size == size


def test_oblong_pixels_have_no_one_size(tmp_path):
    about = {"axes": "TYX", "PhysicalSizeX": 1, "PhysicalSizeY": 2}
    tifffile.imwrite(tmp_path / "a.ome.tif", LAPSE, metadata=about)
    with pytest.warns(InputWarning, match="not square"):
        assert open_video(tmp_path / "a.ome.tif").pixel_size is None


@pytest.mark.parametrize(
    "frames", [LAPSE[:3], moving_frames(4), np.asfortranarray(LAPSE), LAPSE.astype(">f4")]
)
def test_frames_in_numpy_files(tmp_path, frames):
    np.save(tmp_path / "a.npy", frames)
    np.savez_compressed(tmp_path / "a.npz", rate=25, frames=frames)
    (folder := tmp_path / "each").mkdir()
    for index, frame in enumerate(frames):
        np.save(folder / f"{index}.npy", frame)
    for name in ("a.npy", "a.npz", "each"):
        assert np.array_equal(open_clip(tmp_path / name).video, frames)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("a.nd2", "Nikon ND2.*bioio-nd2"), ("a.CZI", "Zeiss CZI.*bioio-czi"), ("a.cine", "Phantom")],
)
def test_a_makers_format_is_named(tmp_path, name, cause):
    (tmp_path / name).write_bytes(bytes(100))
    with pytest.raises(FileError, match=cause):
        open_video(tmp_path / name)


def test_an_absurd_size_is_refused_unread(tmp_path):
    zarr.create_array(tmp_path / "a.zarr", shape=(5, 10**6, 10**6), chunks=(1, 9, 9), dtype="u1")
    with pytest.raises(FileError, match="over the limit"):
        open_video(tmp_path / "a.zarr")


def test_arrays_stay_lazy_and_lose_their_alpha():
    endless = da.ones((100_000, 500, 500, 4), dtype=np.uint8, chunks=(1000, 500, 500, 4))[:, :9, :9]
    assert as_video(endless)[77].shape == (9, 9, 3)
    with pytest.raises(LtmsError, match="no time series"):
        as_video(np.zeros((20, 30, 3)))


def test_intensities_are_mapped_once_for_the_video():
    frames = np.stack([LAPSE[0], LAPSE[0] / 2]).astype(np.float32)
    frames[0, 0, 0] = np.nan
    bright, dim = as_video(frames).frames_8bit(0, 2)
    assert bright.max() == 255
    assert np.abs(bright[1:] / 2 - dim[1:]).max() <= 1


def test_real_stacks(real_data):
    path = real_data / "microscopy" / "cancer_cell_migration_crop.tif"
    assert np.array_equal(open_video(path), tifffile.imread(path))
    with pytest.raises(FileError, match="3 channels and no time axis"):
        open_video(real_data / "microscopy" / "imagej_3channel_not_timelapse.tif")
