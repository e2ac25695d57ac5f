import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from napari_ltms.gui.review.presence import lane_ids, object_counts, peak_per_column
from napari_ltms.project.objects import ObjectInfo

LENGTH = 12


@given(
    st.lists(st.sets(st.integers(0, LENGTH - 1), min_size=1), max_size=6), st.integers(1, LENGTH)
)
def test_lanes_are_as_few_as_can_be_and_hide_nothing(presences, columns):
    objects = [
        ObjectInfo(label, "", "", np.array(sorted(frames)), np.ones(len(frames)))
        for label, frames in enumerate(presences, 1)
    ]
    needed = max(sum(frame in found.span for found in objects) for frame in range(LENGTH))
    lanes = lane_ids(objects, LENGTH, LENGTH, most_lanes=3)
    assert (lanes is None) == (needed > 3)
    if lanes is not None:
        assert len(lanes) == needed
        for found in objects:
            assert np.nonzero(lanes == found.id)[1].tolist() == found.frames.tolist()
        occupied = lane_ids(objects, LENGTH, columns, most_lanes=3).any(axis=0)
        assert (occupied == (peak_per_column(object_counts(objects, LENGTH), columns) > 0)).all()
