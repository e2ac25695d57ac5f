"""The names that tools give to masks lead to the right frames, or to a message."""

from hashlib import sha256

import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_ltms.io.limits import Unusable
from napari_ltms.io.masks.placing import place
from napari_ltms.io.masks.request import ImportOptions, Request


def frames_of(names, /, length=12, frame_names=None, title="clip", **options):
    request = Request(length, None, frame_names, title, ImportOptions(**options))
    return [one.frame for _, one in sorted(place(names, request, None).items())]


def named(pattern, frames):
    hashes = (sha256(bytes([frame])).hexdigest()[:32] for frame in frames)
    return [pattern.format(frame, h=hashed) for frame, hashed in zip(frames, hashes, strict=True)]


@pytest.mark.parametrize(
    "pattern",
    [
        "clip_mp4-{:04d}_jpg.rf.{h}",
        "VID_20240105_1201_mov-{}_png.rf.{h}",
        "frame_{:04d}_png.rf.{h}",
        "{h:.8}-frame_{:04d}",
        "{h:.8}__{:03d}",
        "frame_{}_obj_1",
        "{:05d}_obj_2",
        "object_1_{:05d}",
        "cam2_t{:03d}_c1",
        "mouse1_{}",
        "{:05d}_v2",
        "img_{:03d}_cp_masks",
        "2024-01-05_{:06d}.jpg",
        "clip.mp4_{}",
    ],
)
@given(frames=st.lists(st.integers(0, 11), min_size=1, unique=True) | st.permutations(range(12)))
def test_any_frames_in_any_order(pattern, frames):
    assert frames_of(named(pattern, frames)) == frames


@pytest.mark.parametrize(
    ("names", "frames"),
    [
        (["frame_0000_obj_1", "frame_0000_obj_2"], [0, 0]),
        (["frame_3_1", "frame_3_2"], [3, 3]),
        (["00004_mouse1", "00004_mouse2"], [4, 4]),
        (["mask_t003_cell1", "mask_t003_cell2"], [3, 3]),
        (["0003_1", "0003_2", "0004_1"], [3, 3, 4]),
        (["0003_mouse", "0003_rat2"], [3, 3]),
        (["exp_001_frame_5", "exp_001_frame_9"], [5, 9]),
    ],
)
def test_an_objects_number_is_not_a_frames(names, frames):
    assert frames_of(names) == frames


def test_objects_on_frames_that_are_not_counted_from_zero():
    names = [f"{frame:04d}_{label}" for frame in (101, 102) for label in (1, 2)]
    assert frames_of(names, 4, [f"{n:04d}" for n in range(100, 104)]) == [1, 1, 2, 2]
    assert frames_of(names, 2) == [0, 0, 1, 1]


def test_the_videos_own_name_counts_no_frames():
    assert frames_of(["trial_007_3", "trial_007_5"], title="trial 007") == [3, 5]


@pytest.mark.parametrize("pattern", ["{h:.8}-{}", "{}_jpg.rf.{h}", "{}_cp_masks", "mask_{}"])
def test_frames_named_by_the_time_of_day(pattern):
    times = [f"cam_12-{minute}-{second}" for minute in (58, 59) for second in (10, 30, 50)]
    names = [pattern.format(times[frame], h=f"a{9 - frame}" * 16) for frame in (4, 1)]
    assert frames_of(names, 6, times) == [4, 1]


def test_a_whole_sequence_named_by_the_time_of_day_is_taken_in_order():
    assert frames_of(["120001_033", "120000_967", "120001_000"], 3) == [2, 0, 1]


def test_doubt_is_settled_by_a_pattern():
    names = ["00003_1", "00003_2"]
    with pytest.raises(Unusable, match="--names"):
        frames_of(names)
    assert frames_of(names, names="{frame}_{object}") == [3, 3]
    assert frames_of(names, names="*_{frame}") == [1, 2]


def test_masks_counted_from_one_or_for_every_fifth_frame():
    with pytest.raises(Unusable, match="--first-frame"):
        frames_of(["1", "12"])
    assert frames_of(["1", "12"], first_frame=1) == [0, 11]
    assert frames_of(["clip_mp4-0", "clip_mp4-2"], frame_step=5) == [0, 10]
