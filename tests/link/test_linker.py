import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_ltms.link.matching import best_matching, margins
from tests.link.scenes import AWAY, SIZE, draw, link, score
from tests.staging import ids, line


def chain(*parts):
    return np.concatenate(parts, dtype=float)


CROSSING = [line((20, 36), (120, 44), 50), line((120, 38), (20, 42), 50)]


def test_look_alikes_keep_their_ids_through_a_crossing_which_is_marked_as_a_link():
    video, truth = draw(CROSSING)
    linker, found = link(video, truth)
    assert linker.count == 2
    assert score(found, truth) > 93
    assert ((found > 0) == (truth > 0)).all()
    assert [abs(d.frame - 25) < 4 and abs(d.x - 70) < 8 for d in linker.doubts] == [True, True]


def test_things_that_start_together_are_split_with_hindsight():
    together = [line((20, 37), (60, 37), 30), line((20, 43), (60, 43), 30)]
    apart = [line((61, 36), (100, 15), 30), line((61, 44), (100, 65), 30)]
    video, truth = draw(list(map(chain, together, apart, strict=True)))
    assert score(link(video, truth)[1], truth) > 95


def test_appearance_outweighs_motion_where_two_turn_back_behind_a_wall():
    paths = [
        chain(line((x, 40), (stop, 40), 25), [AWAY] * 30, line((stop, 40), (x, 40), 25))
        for x, stop in ((15, 55), (125, 85))
    ]
    video, truth = draw(paths, greys=(20, 120))
    assert score(link(video, truth)[1], truth) == 100


def test_what_leaves_does_not_lend_its_id_to_what_comes_in_at_the_same_place():
    trips = [line((-9, y), (149, y), 30) for y in (15, 30, 45, 60, 70)]
    trips.append(trips[-1][::-1])
    starts = [0, 10, 20, 30, 40, 67]
    paths = [
        chain([AWAY] * (s + 1), t, [AWAY] * (70 - s)) for s, t in zip(starts, trips, strict=True)
    ]
    video, truth = draw(paths)
    assert link(video, truth)[0].count == 6


def test_an_animal_that_turns_at_the_edge_of_the_view_keeps_its_id():
    there = line((70, 40), (139, 40), 25)
    video, truth = draw([chain(there, there[::-1], there, there[::-1])])
    assert link(video, truth)[0].count == 1


def test_the_halves_of_a_thing_behind_a_pole_are_one():
    video, truth = draw([line((25, 40), (115, 40), 90)], axes=(20, 9))
    video[:, :, 68:73], truth[:, :, 68:73] = 120, 0
    linker, found = link(video, truth)
    assert linker.count == 1
    assert (found == truth).mean() > 0.999


def test_companions_stay_two():
    video, truth = draw([line((20, y), (120, y), 80) for y in (34, 45)])
    assert score(link(video, truth)[1], truth) == 100


def test_a_missed_thing_is_filled_in_but_a_hidden_one_is_not():
    video, truth = draw([line((20, 40), (120, 40), 60)])
    video[40:44], truth[40:44] = 190, 0
    seen = truth.copy()
    seen[15:19] = 0
    assert score(link(video, seen)[1], truth) == 100


def test_a_thing_found_by_its_motion_is_shown_while_it_rests_before_that():
    video, truth = draw([chain([(20, 40)] * 80, line((21, 40), (70, 40), 20))])
    seen = truth * (np.arange(100) >= 80)[:, None, None]
    assert score(link(video, seen)[1], truth) == 100


def test_bedding_is_dropped_and_a_resting_animal_is_kept():
    paths = [line((20, 20), (120, 20), 60), [(30, 60)] * 60, chain([AWAY] * 20, [(90, 60)] * 40)]
    video, truth = draw(paths, greys=(50, 50, 250))
    found = link(video, truth, seen_moving=False)[1]
    assert score(found, truth * (truth < 3)) == 100


def test_a_count_splits_a_pair_that_never_parts():
    video, truth = draw([line((20 + x, 40), (100 + x, 40), 40) for x in (0, 15)])
    assert link(video, truth)[0].count == 1
    assert score(link(video, truth, counts=np.array([0, 2]))[1], truth) == 100


def test_a_count_joins_what_leaves_and_returns_and_drops_the_least_likely():
    trip = line((70, 20), (150, 20), 25)
    stray = chain([AWAY] * 5, line((20, 60), (40, 60), 14), [AWAY] * 61)
    video, truth = draw([chain(trip, [AWAY] * 30, trip - (80, 0)), stray])
    assert link(video, truth)[0].count == 3
    assert score(link(video, truth, counts=np.array([0, 1]))[1], truth * (truth == 1)) == 100


def test_ids_never_leave_their_wells():
    regions = np.repeat([1, 2], SIZE[1] // 2)[None].repeat(SIZE[0], 0)
    towards = [line((20, 40), (60, 40), 15), line((120, 40), (80, 40), 15)]
    video, truth = draw([chain(path, [AWAY] * 8, path[::-1]) for path in towards])
    found = link(video, truth, regions, counts=np.array([0, 1, 1]))[1]
    assert score(found, truth) == 100


@pytest.mark.parametrize(
    ("known", "kept"),
    [({}, 3), ({"least_frames": 20}, 2), ({"least_area": 60}, 2), ({"greatest_area": 60}, 1)],
)
def test_sizes_and_durations_select(known, kept):
    brief = chain(line((20, 40), (50, 40), 15), [AWAY] * 25)
    video, truth = draw([line((20, 12), (120, 12), 40), brief])
    small = draw([line((120, 68), (20, 68), 40)], axes=(3, 3))
    assert link(np.minimum(video, small[0]), truth + small[1], **known)[0].count == kept


def test_daughters_get_new_ids_and_their_parent():
    mother = line((40, 40), (60, 40), 20)
    video, truth = draw([chain(mother, line((60, 40), (80, y), 20)) for y in (10, 70)])
    linker, found = link(video, truth, divisions=True)
    assert (ids(found[0]), ids(found[-1])) == ([1], [2, 3])
    assert linker.parents == {2: 1, 3: 1}


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(1, 25), st.sampled_from([None, 1, 3]), st.booleans())
def test_any_masks_that_are_right_keep_their_pixels(seed, frames, count, divisions):
    random = np.random.default_rng(seed)
    paths = random.uniform(0, 80, (5, 1, 2)) + random.normal(0, 5, (5, frames, 2)).cumsum(1)
    paths[random.random((5, frames)) < 0.2] = AWAY
    video, truth = draw(paths)
    known = {"divisions": divisions} if count is None else {"counts": np.array([0, count])}
    linker, found = link(video, truth, masks_are_right=True, **known)
    assert not found[truth == 0].any()
    assert found.max() <= linker.count <= (count or np.inf)
    assert count or found[truth > 0].all()


def test_the_margin_is_the_loss_of_the_best_swap():
    rows, columns = np.array([0, 0, 1, 1, 2]), np.array([0, 1, 0, 1, 2])
    gains = np.array([5.0, 4.0, 3.5, 3.0, -1.0])
    chosen = best_matching(rows, columns, gains)
    assert chosen.tolist() == [0, 3]
    assert margins(rows, columns, gains, chosen).tolist() == [0.5, 0.5]
