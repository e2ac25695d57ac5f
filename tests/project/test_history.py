"""Edits, jobs, cancels, errors, kills, undo and reopening, in any order, agree with a model."""

import shutil
import sqlite3
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

import napari_ltms as ltms
from napari_ltms.jobs.drafting import drafting
from napari_ltms.progress import finish
from napari_ltms.project.object_edits import relabel
from napari_ltms.project.project import Project
from napari_ltms.project.values import Link

T, H, W = SHAPE = (3, 5, 6)
CLIP = ltms.Clip(ltms.as_video(np.zeros(SHAPE, np.uint8)))
frames = st.integers(0, T - 1)
randoms = st.integers(0, 1000).map(np.random.default_rng)


@dataclass
class Plain:
    labels: np.ndarray = field(default_factory=lambda: np.zeros(SHAPE, int))
    asserted: np.ndarray = field(default_factory=lambda: np.zeros(SHAPE, bool))
    confirmed: set = field(default_factory=set)
    names: dict = field(default_factory=dict)
    links: dict = field(default_factory=dict)

    @property
    def fixed(self):
        return self.asserted | np.isin(range(T), list(self.confirmed))[:, None, None]

    def under(self, proposals):
        labels = self.labels.copy()
        for frame, proposal in proposals.items():
            labels[frame] = np.where(self.fixed[frame], labels[frame], proposal)
        return labels


@dataclass
class Work:
    """What a job has written, as of its last checkpoint."""

    proposals: dict = field(default_factory=dict)
    links: dict = field(default_factory=dict)
    left_behind: Plain | None = None
    """The step that it made when it failed."""


def job(project):
    """Yields its draft, for the test to write to."""
    with drafting(project, CLIP, "Segment", ltms.SegmentSettings()) as draft:
        yield draft


class FailingConnection:
    """Passes statements on, and calls `mishap` in place of one of them."""

    def __init__(self, connection, statements, mishap):
        self.connection, self.left, self.mishap = connection, statements, mishap

    def __getattr__(self, name):
        if name.startswith("execute"):
            self.left -= 1
            if self.left == -1:
                self.mishap()
        return getattr(self.connection, name)


def full_disk():
    error = sqlite3.OperationalError()
    error.sqlite_errorcode = sqlite3.SQLITE_FULL
    raise error


class Editing(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = TemporaryDirectory()
        self.files = (Path(self.folder.name, f"{number}.ltms") for number in count())
        self.project = self.saved_when_asked(Project.create(next(self.files), SHAPE))
        self.states, self.at, self.used = [Plain()], 0, {0}
        self.job = self.draft = self.work = self.began_at = None

    @staticmethod
    def saved_when_asked(project):
        # A timer would make the runs differ. Real kills in `test_saving` cover it.
        project._store._autosave.stop()
        return project

    def teardown(self):
        self.project.close()
        self.folder.cleanup()

    @property
    def now(self):
        return self.states[self.at]

    @property
    def proposals(self):
        return self.work.proposals if self.job else {}

    def step(self):
        self.states[self.at + 1 :] = [deepcopy(self.now)]
        self.at += 1
        return self.now

    def has_objects(self, count):
        return self.job is None and len(self.project.objects) >= count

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

    @rule(label=st.integers(1, 3), name=st.text(min_size=1, max_size=3))
    def rename(self, label, name):
        self.project.rename(label, name)
        if self.now.names.get(label) != name:
            self.step().names[label] = name

    @precondition(lambda self: self.job is None)
    @rule(random=randoms, frame=frames)
    def import_frame(self, random, frame):
        labels = random.integers(4, size=(H, W))
        with self.project.draft("Import", role="person") as draft:
            self.work = None
            draft.write(frame, labels)
            draft.rename(1, name := f"import {next(self.files).stem}")
            draft.commit()
        self.step().confirmed.add(frame)
        self.now.labels[frame], self.now.asserted[frame], self.now.names[1] = labels, False, name
        self.used |= set(labels.flat)

    @precondition(lambda self: self.has_objects(2))
    @rule(random=randoms, kind=st.sampled_from(["merge", "swap", "delete"]))
    def edit_objects(self, random, kind):
        a, b = random.choice(list(self.project.objects), 2, replace=False).tolist()
        is_a, is_b = self.now.labels == a, self.now.labels == b
        now, self.work = self.step(), None
        if kind == "merge":
            ltms.merge(self.project, [b], into=a)
            now.labels[is_b] = a
        elif kind == "swap":
            finish(relabel(self.project, "Swap", {a: b, b: a}))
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
            part, self.work = self.project.new_id(), None
            finish(relabel(self.project, "Split", {label: part}, start))
            assert part not in self.used
            self.used.add(part)
            self.step().labels[start:][mine[start:]] = part

    @rule(random=randoms, frame=frames, settles=st.booleans())
    def run_job(self, random, frame, settles):
        if self.job is None:
            self.job = job(self.project)
            self.draft = next(self.job)
            assert (self.draft.state is None) == (self.work is None)
            self.work = self.work or Work()
            self.at -= self.work.left_behind is self.now
            self.work.left_behind, self.began_at = None, self.at
        if settles and frame in self.proposals:
            table = np.append(0, random.integers(4, size=3))
            self.draft.relabel(frame, dict(enumerate(table.tolist())))
            self.proposals[frame] = table[self.proposals[frame]]
        else:
            self.proposals[frame] = random.integers(4, size=(H, W))
            self.draft.write(frame, self.proposals[frame])
        self.work.links[frame] = Link(frame, 1, 2, random.random())
        self.draft.record_links(range(frame, frame + 1), [self.work.links[frame]])
        self.draft.checkpoint(b"state")

    @precondition(lambda self: self.job)
    @rule(how=st.sampled_from(["finish", "cancel", "fail", "interrupt", "discard"]))
    def end_job(self, how):
        labels, links = self.now.under(self.proposals), self.now.links | self.work.links
        is_first = how == "finish" and self.at == 0
        if how == "discard":
            self.draft.discard()
        with suppress(StopIteration, ZeroDivisionError, KeyboardInterrupt):
            if how == "finish":
                next(self.job)
            elif how == "cancel":
                self.job.close()
            else:
                self.job.throw(ZeroDivisionError if how == "fail" else KeyboardInterrupt)
        changes = is_first or (labels != self.now.labels).any() or links != self.now.links
        if changes and how in ("finish", "cancel", "fail"):
            now = self.work.left_behind = self.step()
            now.labels, now.links = labels, links
            self.used |= set(labels.flat)
        self.job, self.work = None, self.work if how in ("fail", "interrupt") else None

    @rule(random=randoms)
    def work_beside_a_job(self, random):
        """The other rules seldom fall in this order by chance."""
        for _ in range(3):
            self.run_job(random, int(random.integers(T)), settles=random.random() < 0.5)
            if random.random() < 0.5:
                self.stroke(random, dabs=3)
            self.agrees()
            if random.random() < 0.6:
                self.end_job(random.choice(["finish", "cancel", "fail", "fail", "interrupt"]))
                self.agrees()

    @rule(count=st.integers(1, 3), forward=st.booleans())
    def undo_or_redo(self, count, forward):
        for _ in range(count):
            if self.job and not forward and 0 < self.at == self.began_at:
                with pytest.raises(ltms.LtmsError, match="still running"):
                    self.project.undo()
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
        self.go_on_in(self.project.file)

    def go_on_in(self, file):
        self.project.close()
        if self.job:
            self.job.close()
        self.project, self.job = self.saved_when_asked(Project.open(file)), None

    @contextmanager
    def mishap_at(self, statement, mishap):
        database = self.project._store.database
        database._connection = FailingConnection(database._connection, statement, mishap)
        try:
            yield
        finally:
            database._connection = database._connection.connection

    def write_to_file(self, random):
        """Any one of the things that take a transaction."""
        if random.random() < 0.4:
            self.undo_or_redo(1, forward=random.random() < 0.3)
        elif self.job:
            self.end_job("finish")
        else:
            self.import_frame(random, int(random.integers(T)))

    @rule(random=randoms)
    def run_out_of_space(self, random):
        with suppress(ltms.FileError), self.mishap_at(random.integers(40), full_disk):
            self.write_to_file(random)
        if not self.project.open_draft:
            self.job = None

    @rule(random=randoms)
    def kill(self, random):
        """The file and its journal, copied between two statements, are what a kill would leave."""
        self.project.save()
        copy, model = next(self.files), []

        def copy_files():
            for end in ("", "-journal"):
                with suppress(FileNotFoundError):
                    shutil.copy(f"{self.project.file}{end}", f"{copy}{end}")
            model.extend(deepcopy((self.states, self.at, self.used, self.work)))

        # With so small a cache, a transaction reaches the file before its end.
        self.project._store.database.query("PRAGMA cache_spill = 1")
        self.project._store.database.query("PRAGMA cache_size = 1")
        with self.mishap_at(random.integers(40), copy_files):
            self.write_to_file(random)
        if not model:
            copy_files()
        self.go_on_in(copy)
        self.states, self.at, self.used, self.work = model

    @invariant()
    def agrees(self):
        labels = self.now.under(self.proposals)
        np.testing.assert_array_equal(self.project.labels, labels)
        fixed = [self.project.guidance(frame).fixed for frame in range(T)]
        np.testing.assert_array_equal(fixed, self.now.fixed)
        assert list(self.project.keyframes()) == sorted(set(np.nonzero(fixed)[0]))
        assert list(self.project.objects) == sorted(set(labels.flat) - {0})
        for label, found in self.project.objects.items():
            assert found.areas.sum() == (labels == label).sum()
            assert found.name == self.now.names.get(label, f"Object {label}")
        assert self.project.links() == sorted(self.now.links.values())
        assert len(self.project.history) == self.at


TestEditing = Editing.TestCase
TestEditing.settings = settings(max_examples=20, stateful_step_count=30, phases=[Phase.generate])
