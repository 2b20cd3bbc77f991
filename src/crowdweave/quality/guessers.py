"""How many of a task's workers are little better than guessing, from sums that add across shards.

The verdicts on workers take many passes, and are made only when asked for. This test is rougher and a little
looser, so that it holds wherever most verdicts would be "stop inviting". Skill runs from 0 (a guesser) to 1.
"""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from crowdweave.core.kind import Classed, Scaled, SingleChoice
from crowdweave.core.labels import Task, Total
from crowdweave.numerics.arrays import Bools, Floats, Ints, leaders, ratio, row_counts
from crowdweave.quality.checks import questions_of
from crowdweave.quality.gold import times_given
from crowdweave.quality.scale import origin_of, ratings_of
from crowdweave.quality.signs import FEWEST_LABELS, surprise

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# A weak worker has under this share of the typical worker's skill, which counts as at least the second.
_WEAK, _LEAST_TYPICAL = 0.5, 0.3
_MOSTLY = 0.95
_SURPRISING = 6.0


class Skills(NamedTuple):
    """By worker: an estimate, its standard error, and the labels behind it."""

    skill: Floats
    error: Floats
    n_labels: Floats

    @property
    def typical(self) -> float:
        """The median, in which the busier count for more."""
        if not (known := self.n_labels > 0).any():
            return 0
        weights = self.n_labels[known].clip(max=5 * FEWEST_LABELS)
        return float(np.quantile(self.skill[known], 0.5, weights=weights, method="inverted_cdf"))

    @property
    def weak(self) -> Bools:
        typical = max(self.typical, _LEAST_TYPICAL)
        is_low = (self.skill < _WEAK * typical) & (self.skill + self.error < typical)
        return np.asarray(is_low & (self.n_labels >= FEWEST_LABELS))

    @property
    def reversed(self) -> Bools:
        return np.asarray(self.weak & (self.skill + self.error < 0))


class Guessers(NamedTuple):
    """By worker."""

    by_labels: Bools
    by_gold: Bools
    against_gold: Bools
    """Those who are wrong on gold far more often than a guesser."""


def guessers(task: Task, per_worker: Ints, total: Total) -> Guessers:
    """Mark the guessers: by their matches if the labels have classes, and else by their correlations.

    Where they could not be most of the workers, none is marked.
    """
    # Nobody is marked on fewer labels, so unless most have that many, most cannot be marked.
    are_most_tried = 2 * np.count_nonzero(per_worker >= FEWEST_LABELS) > np.count_nonzero(per_worker)
    if not (are_most_tried and isinstance(task.kind, Classed | Scaled)):
        return Guessers(*np.zeros((3, len(per_worker)), bool))
    if not isinstance(task.kind, Classed):
        others, gold = _correlations(task, total)
        return Guessers(others.weak, gold.weak, gold.reversed)
    chance = 1 / len(task.values) if isinstance(task.kind, SingleChoice) else 1 / 2
    sums = total(_matches)
    answers = _skills(sums.with_answers, sums.n_met, chance)
    gold = _skills(sums.with_gold, sums.n_gold, chance)
    # Answers lean toward their own labels, which flatters a guesser. Agreement with the others does not: it
    # is the worker's skill times the crowd's. But where camps cancel out, only the answers tell them apart.
    pairs = _skills(sums.with_others, sums.n_met, chance)
    agreement = float(np.average(pairs.skill, weights=pairs.n_labels + 1e-12))
    crowd = max(agreement, (_WEAK * _LEAST_TYPICAL) ** 2) ** 0.5
    pairs = Skills(pairs.skill / crowd, pairs.error / crowd, pairs.n_labels)
    found = Guessers(pairs.weak | answers.weak, gold.weak, gold.reversed)
    if isinstance(task.kind, Scaled) and any(map(np.any, found)):  # Near misses are no guesses.
        follows, follows_gold = (own.skill - own.error > _LEAST_TYPICAL for own in _correlations(task, total))
        found = Guessers(
            found.by_labels & ~follows, found.by_gold & ~follows_gold, found.against_gold & ~follows_gold
        )
    return found._replace(by_labels=found.by_labels | _one_answer(per_worker, sums.n_met, total))


class _Matches(NamedTuple):
    """By worker. Tags are averaged."""

    n_met: Floats
    """Their labels on items that another worker labelled too."""
    with_others: Floats
    with_answers: Floats
    n_gold: Floats
    with_gold: Floats


def _matches(task: Task, answers: Floats) -> _Matches:
    questions = questions_of(task, answers)
    layout = questions[0][0] if questions else task.layout  # The fit has counted its labels already.
    has_company = layout.workers_per_item > 1
    share, gold = has_company / (layout.per_item - 1).clip(1), _on_gold(task)
    sums, items = np.zeros((3, layout.n_workers)), np.searchsorted(layout.offsets, gold, "right") - 1
    for votes, table in questions:
        leads, alike = leaders(table), votes.tally()
        alike -= 1
        sums[0] += votes.support_by_worker(alike, share)
        sums[1] += votes.support_by_worker(leads, has_company / row_counts(leads).clip(1))
        sums[2] += np.bincount(votes.worker[gold], votes.label[gold] == votes.gold[items], len(sums[2]))
    others, found, right = sums / max(len(questions), 1)
    n_met = layout.per_worker if has_company.all() else layout.by_worker(has_company[layout.item])
    return _Matches(
        1.0 * n_met, others, found, 1.0 * np.bincount(layout.worker[gold], minlength=len(n_met)), right
    )


def _on_gold(task: Task) -> Ints:
    """The labels on gold items, less those that are the gold."""
    labels = np.flatnonzero(task.has_gold[task.layout.item]) if task.has_gold.any() else np.empty(0, int)
    return labels if task.is_gold is None else labels[~task.is_gold[labels]]


def _skills(matches: Floats, n_labels: Floats, chance: float) -> Skills:
    skill = (ratio(matches, n_labels, empty=chance) - chance) / (1 - chance)
    return Skills(skill, np.sqrt(chance / (1 - chance) / n_labels.clip(1)), n_labels)


class _Moments(NamedTuple):
    """Each has a row for the count, x, y, x^2, y^2 and xy, and a column for each worker."""

    with_others: Floats
    with_gold: Floats


def _correlations(task: Task, total: Total) -> list[Skills]:
    """With the others' mean, and with gold. One who always says the same has none."""
    found = []
    for n, *sums in total(_moments, origin_of(task)):
        x, y, xx, yy, xy = (ratio(own, n, empty=0) for own in sums)
        own, theirs = xx - x**2, yy - y**2
        spread = np.sqrt((own * theirs * (own > 1e-9 * xx)).clip(0))
        found.append(Skills(ratio(xy - x * y, spread, empty=0), n.clip(1) ** -0.5, n * (theirs > 1e-9 * yy)))
    return found


def _moments(task: Task, _: Any, origin: float) -> _Moments:
    layout, (value, gold) = task.layout, ratings_of(task, origin)
    others = (layout.by_item(value)[layout.item] - value) / (layout.per_item - 1).clip(1)[layout.item]

    def sums(labels: Bools | Ints, reference: Floats) -> Floats:
        worker, x, y = layout.worker[labels], value[labels], reference[labels]
        return np.array(
            [np.bincount(worker, own, layout.n_workers) for own in (None, x, y, x * x, y * y, x * y)], float
        )

    return _Moments(
        sums((layout.workers_per_item > 1)[layout.item], others), sums(_on_gold(task), gold[layout.item])
    )


def _one_answer(per_worker: Ints, n_met: Floats, total: Total) -> Bools:
    """Those who nearly always say the same, where others on their items clearly do not."""
    commonest = total(_said).max(axis=1).toarray().ravel()
    is_constant = (commonest >= _MOSTLY * per_worker) & (per_worker >= FEWEST_LABELS)
    if not is_constant.any():
        return np.asarray(is_constant)
    echoed = (total(_echoed) + 1) / (n_met + 2)
    return np.asarray(
        is_constant & (surprise(n_met * ratio(commonest, per_worker, 0), n_met, echoed) > _SURPRISING)
    )


def _said(task: Task, _: Any) -> "csr_array":
    """Count the labels, as workers by distinct labels."""
    from scipy.sparse import coo_array

    shape = task.layout.n_workers, len(task.values)
    if not isinstance(task.kind, SingleChoice):
        return coo_array((np.ones(len(task.label)), (task.layout.worker, task.label)), shape).tocsr()
    pairs = task.votes.pairs
    return coo_array((task.votes.per_pair, (pairs.worker, pairs.label)), shape).tocsr()


def _echoed(task: Task, _: Any) -> Floats:
    layout = task.layout
    return layout.by_worker((times_given(task) - 1) / (layout.per_item - 1).clip(1)[layout.item])
