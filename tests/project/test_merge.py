import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from napari_ltms.project.merge import Scope, merge
from napari_ltms.project.project import Project

SIZE = (3, 5)
labels, masks = arrays(np.uint16, SIZE, elements=st.integers(0, 3)), arrays(bool, SIZE)


@given(labels, labels, masks, masks, masks, st.frozensets(st.integers(1, 3)))
def test_only_confident_changes_in_scope_are_made(
    tmp_path_factory, current, proposed, region, sure, drawn, spared
):
    with Project.create(tmp_path_factory.mktemp("merge") / "a.ltms", (2, *SIZE)) as project:
        with project.draft("Segment") as draft:
            for frame in (0, 1):
                draft.write(frame, current)
            draft.commit()
        project.paint(0, drawn, current)
        with project.draft("Job") as draft:
            for frame in (0, 1):
                merge(draft, frame, proposed, Scope(range(1), region, spared), sure * 0.6 + 0.2)
            draft.commit()
        assert np.array_equal(project.labels[1], current)
        for pixel, found in np.ndenumerate(project.labels[0]):
            is_open = (
                region[pixel]
                and not drawn[pixel]
                and not {current[pixel], proposed[pixel]} & spared
            )
            assert found == (proposed if is_open and sure[pixel] else current)[pixel]
