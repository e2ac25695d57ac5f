"""Any order of edits, drafts, undo, redo and reopening agrees with plain arrays."""

import tempfile
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

import napari_ltms as ltms
from napari_ltms.project.project import Project

T, H, W = SHAPE = (3, 5, 6)
frames = st.integers(0, T - 1)
randoms = st.integers(0, 1000).map(np.random.default_rng)


@dataclass
class Plain:
    labels: np.ndarray = field(default_factory=lambda: np.zeros(SHAPE, int))
    asserted: np.ndarray = field(default_factory=lambda: np.zeros(SHAPE, bool))
    confirmed: set = field(default_factory=set)
    names: dict = field(default_factory=dict)

    @property
    def fixed(self):
        return self.asserted | np.isin(range(T), list(self.confirmed))[:, None, None]

    def under(self, proposals):
        labels = self.labels.copy()
        for frame, proposal in proposals.items():
            labels[frame] = np.where(self.fixed[frame], labels[frame], proposal)
        return labels


class Editing(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.project = Project.create(Path(self.folder.name, "a.ltms"), SHAPE)
        self.states, self.at = [Plain()], 0
        self.draft, self.proposals, self.used = None, {}, {0}

    def teardown(self):
        self.project.close()
        self.folder.cleanup()

    @property
    def now(self):
        return self.states[self.at]

    def step(self):
        self.states[self.at + 1 :] = [deepcopy(self.now)]
        self.at += 1
        return self.now

    def has_objects(self, count):
        return self.draft is None and len(self.project.objects) >= count

    @rule(random=randoms, dabs=st.integers(1, 3))
    def stroke(self, random, dabs):
        gesture, new = object(), deepcopy(self.now)
        for _ in range(dabs):
            frame, top, left, label = random.integers([T, H - 1, W - 1, 4]).tolist()
            where = random.random((random.integers(1, H - top + 1), 2)) < 0.7
            self.project.paint(frame, where, label, (top, left), gesture=gesture)
            box = np.s_[frame, top : top + len(where), left : left + 2]
            changes = where & ((new.labels[box] != label) | ~new.asserted[box])
            if changes.any() and new is not self.now:
                new = self.step()
            new.labels[box][where], new.asserted[box][where] = label, True
            self.used |= {label} if where.any() else set()

    @rule(frame=frames)
    def confirm(self, frame):
        self.project.confirm(frame)
        if frame not in self.now.confirmed:
            seen = self.now.under(self.proposals)[frame]
            self.step().confirmed.add(frame)
            self.now.labels[frame] = seen

    @precondition(lambda self: self.draft is None)
    @rule(random=randoms, frame=frames)
    def import_frame(self, random, frame):
        labels = random.integers(4, size=(H, W))
        with self.project.draft("Import", role="person") as draft:
            draft.write(frame, labels)
            draft.rename(1, name := f"import {len(self.states)} {self.at}")
            draft.commit()
        self.step().confirmed.add(frame)
        self.now.labels[frame], self.now.asserted[frame], self.now.names[1] = labels, False, name
        self.used |= set(labels.flat)

    @rule(random=randoms, frame=frames)
    def propose(self, random, frame):
        self.draft = self.draft or self.project.draft("Segment", "key")
        self.proposals[frame] = random.integers(4, size=(H, W))
        self.draft.write(frame, self.proposals[frame])
        self.draft.checkpoint(b"state")

    @precondition(lambda self: self.draft)
    @rule(keep=st.booleans())
    def end_draft(self, keep):
        labels = self.now.under(self.proposals)
        self.draft.commit() if keep else self.draft.discard()
        if keep and (labels != self.now.labels).any():
            self.step().labels = labels
            self.used |= set(labels.flat)
        self.draft, self.proposals = None, {}

    @precondition(lambda self: self.has_objects(2))
    @rule(random=randoms, kind=st.sampled_from(["merge", "swap", "delete"]))
    def edit_objects(self, random, kind):
        a, b = random.choice(list(self.project.objects), 2, replace=False).tolist()
        is_a, is_b = self.now.labels == a, self.now.labels == b
        now = self.step()
        if kind == "merge":
            ltms.merge(self.project, [b], into=a)
            now.labels[is_b] = a
        elif kind == "swap":
            ltms.swap(self.project, a, b)
            now.labels[is_a], now.labels[is_b] = b, a
        else:
            ltms.delete(self.project, [a])
            now.labels[is_a], now.asserted[is_a] = 0, False

    @precondition(lambda self: self.has_objects(1))
    @rule(start=frames)
    def split(self, start):
        label = max(self.project.objects)
        mine = self.now.labels == label
        if mine[:start].any() and mine[start:].any():
            part = ltms.split_from(self.project, label, start)
            assert part not in self.used
            self.used.add(part)
            self.step().labels[start:][mine[start:]] = part

    @rule(label=st.integers(1, 3), name=st.text(min_size=1, max_size=3))
    def rename(self, label, name):
        self.project.rename(label, name)
        if self.now.names.get(label) != name:
            self.step().names[label] = name

    @rule(count=st.integers(1, 3), forward=st.booleans())
    def undo_or_redo(self, count, forward):
        for _ in range(count):
            if self.draft and not forward and self.at <= self.draft.began_at:
                return
            change = self.project.redo() if forward else self.project.undo()
            before, target = self.now, self.at + (1 if forward else -1)
            assert (change is not None) == (0 <= target < len(self.states))
            if change:
                self.at = target
                differs = (before.labels != self.now.labels).any((1, 2))
                assert set(np.flatnonzero(differs)) <= set(change.frames)

    @rule()
    def reopen(self):
        self.project.close()
        self.project = Project.open(self.project.file)
        np.testing.assert_array_equal(self.project.labels, self.now.labels)
        if self.draft:
            self.draft = self.project.draft("Segment", "key")
            assert self.draft.state == b"state"

    @invariant()
    def agrees(self):
        labels = self.now.under(self.proposals)
        np.testing.assert_array_equal(self.project.labels, labels)
        fixed = [self.project.guidance(frame).fixed for frame in range(T)]
        np.testing.assert_array_equal(fixed, self.now.fixed)
        assert set(self.project.keyframes()) == set(np.nonzero(fixed)[0])
        assert list(self.project.objects) == sorted(set(labels.flat) - {0})
        for label, found in self.project.objects.items():
            assert found.areas.sum() == (labels == label).sum()
            assert found.name == self.now.names.get(label, f"Object {label}")


TestEditing = Editing.TestCase
TestEditing.settings = settings(max_examples=25, stateful_step_count=30, phases=[Phase.generate])
