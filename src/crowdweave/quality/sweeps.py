"""The passes over a task's blocks that give each of its questions a `Reference`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from crowdweave.core.labels import Task, Total
from crowdweave.core.votes import Pairs, Votes
from crowdweave.engine.shards import ByTask
from crowdweave.numerics.arrays import Floats, Ints, shares
from crowdweave.quality.checks import questions_of
from crowdweave.quality.graded import Graded, ungraded
from crowdweave.quality.reference import Counts, Habits, Hearing, Reference, habits_from

_SWEEPS = 3


class Referenced(NamedTuple):
    """A block's answers, and a reference for each question that has two classes or more."""

    fitted: Any
    references: Sequence[Any]


def references(task: Task, total: Total) -> Total:
    """Have blocks that hold their answers hold a list of references instead."""
    return referenced(task, total.then(ungraded))[0].then(_references)


def referenced(task: Task, graded: Total, muted: Collection[int] = ()) -> tuple[Total, list[Habits]]:
    """Make the blocks' answers `Referenced`. The workers in `muted` are measured, but have no say."""
    pairs = [own.pairs() for own in graded(_said).values()]
    graded, habits = graded.then(_heard, pairs, list(muted)), list[Habits]()
    for sweep in range(_SWEEPS if pairs else 0):
        habits.clear()  # With many classes they are large.
        counts = zip(graded(_counts).values(), pairs, strict=True)
        habits = [habits_from(*own, task.layout.n_workers) for own in counts]
        graded = graded.then(_swept, tuple(habits), sweep + 1 == _SWEEPS)
    return graded, habits


@dataclass(frozen=True)
class _Said:
    keys: Ints
    """The pairs that occur, each as worker * classes + label, in order."""
    n_classes: int

    def __add__(self, other: "_Said") -> "_Said":
        return replace(self, keys=np.union1d(self.keys, other.keys))

    def pairs(self) -> Pairs:
        return Pairs(*np.divmod(self.keys, self.n_classes), code=self.keys[:0])


def _asked(task: Task, answers: Any) -> list[tuple[Votes, Floats]]:
    return [own for own in questions_of(task, answers) if own[0].n_classes > 1]


def _keys(pairs: Pairs, n_classes: int) -> Ints:
    return pairs.worker * n_classes + pairs.label


def _said(task: Task, own: Graded) -> ByTask[_Said]:
    asked = (votes for votes, _ in _asked(task, own.answers))
    return ByTask(enumerate(_Said(_keys(votes.pairs, votes.n_classes), votes.n_classes) for votes in asked))


def _heard(task: Task, own: Graded, pairs: Sequence[Pairs], muted: list[int]) -> Graded:
    say = own.checks.weight * ~np.isin(task.layout.worker, muted) if muted else own.checks.weight
    hearings = []
    for (votes, table), every in zip(_asked(task, own.answers), pairs, strict=True):
        if len(every.worker) > len(votes.pairs.worker):
            place = np.searchsorted(_keys(every, votes.n_classes), _keys(votes.pairs, votes.n_classes))
            votes = replace(votes, shared_pairs=replace(every, code=place[votes.pairs.code]))
        if muted:  # The model may have followed them, so the vote of the rest is heard too.
            table = votes.with_gold_fixed((table + shares(votes.tally(say))) / 2)
        hearings.append(Hearing(votes, own.checks, say, table))
    return own._replace(answers=Referenced(own.answers, hearings))


def _counts(_: Task, own: Graded) -> ByTask[Counts]:
    return ByTask(enumerate(one.counts() for one in own.answers.references))


def _swept(_: Task, own: Graded, habits: Sequence[Habits], is_last: bool) -> Graded:
    swept: Any = map(Hearing.swept, own.answers.references, habits)
    if not is_last:
        swept = (Hearing(one.votes, one.checks, one.say, one.probabilities) for one in swept)
    return own._replace(answers=own.answers._replace(references=[*swept]))


def _references(_: Task, own: Graded) -> list[Reference]:
    return list(own.answers.references)
