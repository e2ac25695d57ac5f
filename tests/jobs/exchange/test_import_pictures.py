"""Masks as plotting libraries, paint programs, codecs and microscopy tools save them."""

import cv2
import matplotlib.image
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import napari_ltms as ltms
from napari_ltms.io.masks.labelling import Labelling
from napari_ltms.io.masks.pictures import as_picture
from napari_ltms.io.masks.request import ImportOptions
from tests.footage import moving_frames, straight_decode, write_movie
from tests.jobs.exchange.importing import SIZE, save, square, two_squares

PHOTOS = moving_frames(6)


def labels_of(image, **options):
    return Labelling(lambda _: as_picture(image), 1, ImportOptions(**options)).read(0).astype(int)


def disc(x, y, radius, blur=0.0):
    """How much of each pixel it covers."""
    rows, columns = (np.indices((SIZE[0] * 4, SIZE[1] * 4)) + 0.5) / 4
    inside = np.hypot(columns - x, rows - y) < radius
    cover = inside.reshape(SIZE[0], 4, SIZE[1], 4).mean(axis=(1, 3))
    return cv2.GaussianBlur(cover, (0, 0), blur) if blur else cover


@pytest.mark.parametrize("colormap", ["viridis", "magma", "jet", "gray", "gray_r", "tab10"])
def test_one_object_saved_by_matplotlib(tmp_path, imported, colormap):
    for frame in range(6):
        matplotlib.image.imsave(
            tmp_path / f"{frame}.png", square(frame) * (frame > 0), cmap=colormap
        )
    assert imported(tmp_path).shows(lambda frame: square(frame) * (frame > 0))


@pytest.mark.parametrize("largest", [None, 2, 5])
def test_ids_survive_a_colour_map_that_is_stretched_frame_by_frame(tmp_path, imported, largest):
    def draw(frame):
        return two_squares(frame) * (two_squares(frame) != {0: 2, 3: 1, 5: 2}.get(frame))

    for frame in range(6):
        matplotlib.image.imsave(tmp_path / f"{frame}.png", draw(frame), vmin=0, vmax=largest)
    assert imported(tmp_path).shows(draw)


@pytest.mark.parametrize("ground", [(255, 255, 255), (0, 177, 64), (200, 200, 200)])
@pytest.mark.parametrize("as_palette", [False, True])
def test_paint_on_any_ground(tmp_path, imported, ground, as_palette):
    colours = np.array([ground, (0, 0, 0), (237, 28, 36)], np.uint8)

    def draw(frame):
        return square(frame) if frame == 3 else two_squares(frame)

    for frame in range(6):
        image = Image.fromarray(colours[draw(frame).astype(int)])
        (image.quantize(3) if as_palette else image).save(tmp_path / f"{frame}.png")
    assert imported(tmp_path).shows(draw)


def test_a_background_can_be_named():
    assert np.array_equal(labels_of(~square(0)), square(0))
    assert np.array_equal(labels_of(~square(0), background="black"), ~square(0))
    assert np.array_equal(labels_of(square(0) + np.uint8(1)), 2 * square(0))
    with pytest.raises(ltms.LtmsError, match="no colour"):
        labels_of(square(0), background="blurple")


@given(
    x=st.floats(20, 40),
    radius=st.floats(2, 14),
    blur=st.sampled_from([0, 0.5, 1, 2]),
    paint=st.sampled_from([(255,), (200,), (255, 0, 0), (30, 144, 255), (0, 0, 0, 255)]),
    is_on_white=st.booleans(),
)
def test_a_smoothed_object_of_any_size_is_one(x, radius, blur, paint, is_on_white):
    cover = disc(x, 24.3, radius, blur)
    ground = 255 * (is_on_white and len(paint) < 4)
    paint = 255 - np.array(paint) if ground else np.array(paint)
    image = np.rint(ground + cover[..., None] * (paint - ground)).astype(np.uint8)
    labels = labels_of(image.squeeze())
    assert labels.max() == 1
    assert labels[cover > 0.6 * cover.max()].all()
    assert not labels[cover < 0.4 * cover.max()].any()


@pytest.mark.parametrize("paints", [((255, 0, 0), (0, 90, 255)), ((255,), (128,))])
@pytest.mark.parametrize(("radius", "blur"), [(4, 0), (10, 0), (10, 1)])
def test_two_smoothed_objects_stay_two(paints, radius, blur):
    covers = disc(16.2, 24, radius, blur), disc(46.7, 20, radius, blur)
    image = sum(cover[..., None] * paint for cover, paint in zip(covers, paints, strict=True))
    labels = labels_of(np.rint(image).astype(np.uint8).squeeze())
    assert len(np.unique(labels)) == 3
    for cover in covers:
        assert len(np.unique(labels[cover > 0.6])) == 1
    assert not labels[sum(covers) < 0.4].any()


@pytest.mark.parametrize("ground", [0, 255])
@pytest.mark.parametrize("resampling", [Image.Resampling.BILINEAR, Image.Resampling.LANCZOS])
def test_resized_colours_make_no_new_objects(ground, resampling):
    truth = (disc(22, 24, 14) > 0.5) + np.uint8(2) * (disc(48, 22, 12) > 0.5)
    image = Image.fromarray(np.uint8([(ground,) * 3, (34, 177, 76), (237, 28, 36)])[truth])
    labels = labels_of(np.array(image.resize((160, 120), resampling)))
    assert labels.max() == 2
    assert (labels[::5, ::5] == truth[::2, ::2]).mean() > 0.96


def test_a_crowd_of_colours_is_no_photograph():
    cells = np.arange(1, 1201).reshape(30, 40).repeat(3, axis=0).repeat(3, axis=1)
    colours = np.random.default_rng(0).integers(0, 256, (1201, 3), np.uint8)
    colours[0] = 0
    assert len(np.unique(labels_of(colours[np.pad(cells, 2)]))) == 1201


@pytest.mark.parametrize("crf", [18, 35])
@pytest.mark.parametrize("paint", [(255, 255, 255), (0, 255, 0)])
def test_a_compressed_matte_and_its_frames(tmp_path, imported, crf, paint):
    truth = np.array([disc(14 + 5 * frame, 24, 9) > 0.5 for frame in range(6)])
    movie = write_movie(tmp_path / "matte.mp4", truth[..., None] * np.uint8(paint), crf=crf)
    for frame, image in enumerate(straight_decode(movie)):
        save(tmp_path / "png" / f"{frame}.png", image)
        save(tmp_path / "jpeg" / f"{frame}.jpg", image)
    for path in (movie, tmp_path / "png", tmp_path / "jpeg"):
        labels = imported(path).labels
        assert labels.max() == 1
        assert np.count_nonzero(labels != truth) < 0.1 * truth.sum()


def test_other_kinds_of_one_object():
    soft = disc(30, 24, 8, 1)
    halo = np.uint8(252) * square(1) + np.uint8(2) * square(1, 20)
    cutout = np.dstack([np.random.default_rng(0).integers(0, 256, (*SIZE, 3)), 255 * square(1)])
    assert np.array_equal(labels_of(halo), square(1))
    assert np.array_equal(
        labels_of(square(1)[..., None] * np.uint8([30, 144, 255, 100])), square(1)
    )
    assert np.array_equal(labels_of(cutout.astype(np.uint8)), square(1))
    for image in (soft, (soft * 65535).astype(np.uint16)):
        assert np.count_nonzero(labels_of(image) != (soft > 0.5)) <= 4


@pytest.mark.parametrize("ids", [(1, 2), (1, 255), (3, 250), (128, 255), (100, 200), (254, 255)])
@pytest.mark.parametrize("side", [1, 2, 10])
def test_grey_ids_stay_ids(ids, side):
    image = np.uint8(ids[0]) * square(0, 8, side) + np.uint8(ids[1]) * square(5, 30, side)
    assert np.array_equal(labels_of(image), image)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("side", [2, 4])
def test_small_cells_that_touch_stay_ids(dtype, side):
    ids = np.arange(1, 241).reshape(15, 16)
    for order in (ids, np.random.default_rng(0).permuted(ids)):
        image = order.repeat(side, axis=0).repeat(side, axis=1).astype(dtype)
        assert np.array_equal(labels_of(image), image)


def test_photographs_are_refused_unless_the_person_insists():
    noise = np.random.default_rng(0).normal(0, 1, SIZE)
    arena = np.where(square(0), 230, 60 + 7 * noise).astype(np.uint8)
    cells = (6 + 2 * noise + disc(30, 24, 9, 1) * (150 + 20 * noise)).clip(0, 255).astype(np.uint8)
    deep = (900 + 40 * noise).astype(np.uint16)
    for image in (PHOTOS[0], PHOTOS[0, ..., 0], arena, cells, 255 - cells, deep):
        with pytest.raises(ltms.LtmsError, match=r"photograph.*--values"):
            labels_of(image)
    assert np.array_equal(labels_of(arena, values="one-object"), square(0))
    assert np.array_equal(labels_of(arena, values="ids"), arena)


def test_flies_on_black_are_a_photograph(real_data):
    with pytest.raises(ltms.LtmsError, match="photograph"):
        labels_of(ltms.open_video(real_data / "animals" / "flies.mp4")[5])


def test_ids_in_a_jpeg_are_refused(tmp_path, imported):
    with pytest.raises(ltms.FileError, match="with loss"):
        imported(save(tmp_path / "1.jpg", two_squares(1)))


@pytest.mark.parametrize("ending", ["_cp_masks.tif", "_mask.png", ".png"])
def test_masks_among_their_frames(tmp_path, imported, ending):
    for frame, photo in enumerate(PHOTOS):
        save(tmp_path / f"img{frame:03d}.tif", photo[..., 0])
        if frame in (1, 4):
            save(tmp_path / f"img{frame:03d}{ending}", two_squares(frame).astype(np.uint16))
    save(tmp_path / "cover.jpg", PHOTOS[0])
    assert imported(tmp_path).shows(two_squares, [1, 4])


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("length", [3, 4])
@pytest.mark.parametrize("dtype", [np.uint8, np.int32])
def test_three_or_four_frames_are_not_a_colour_image(tmp_path, imported, length, dtype):
    labels = np.array([two_squares(frame) for frame in range(length)], dtype)
    tifffile.imwrite(tmp_path / "a.tif", labels, photometric="rgb", planarconfig="separate")
    np.save(tmp_path / "a.npy", labels[:, None])
    for name in ("a.tif", "a.npy"):
        assert imported(tmp_path / name, length=length).shows(two_squares, range(length))


def test_colour_tiffs(tmp_path, imported):
    colours = np.uint8([(0, 0, 0), (10, 0, 255), (255, 200, 0)])
    frames = colours[[two_squares(frame) for frame in range(6)]]
    tifffile.imwrite(tmp_path / "stack.tif", frames)
    tifffile.imwrite(tmp_path / "2.tif", frames[2])
    assert imported(tmp_path / "stack.tif").shows(two_squares)
    assert imported(tmp_path / "2.tif").shows(two_squares, [2])
