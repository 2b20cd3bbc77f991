"""From the candidates' chances to the answers, and to how each label stands."""

from typing import NamedTuple

import numpy as np

from crowdweave.core.fit import Tally
from crowdweave.engine.shards import Shards
from crowdweave.models.shared.tallies import Answered
from crowdweave.models.spans.calibration import Chances
from crowdweave.models.spans.candidates import Candidates
from crowdweave.models.spans.question import Found
from crowdweave.numerics.arrays import Bools, Floats, sum_by
from crowdweave.numerics.logspace import safe_log

_SURELY_THERE = 0.75
"""From this chance that a candidate's marks stand for a true span, some version of it is kept."""
_UNSEEN = 0.5
"""The power of the chance that all of an item's workers miss a span, were they independent."""
_UNSEEN_PRIOR = 5
"""In spans: how firmly that holds against the count on the gold items."""


class _Seen(NamedTuple):
    """A shard, with what its labels are expected to have found."""

    candidates: Candidates
    exact: Floats
    on_target: Floats
    """By mark: its chance to stand for a true span."""
    found: Floats
    """By label: the sum of that."""
    n_seen: Floats
    """By item: the true spans that someone touched."""

    @classmethod
    def of(cls, shard: Chances) -> "_Seen":
        candidates, there, exact = shard
        task, on_target = candidates.task, there[candidates.place] + _near(candidates, there)
        found = sum_by(task.marked.row, on_target, task.n_labels)
        return cls(candidates, exact, on_target, found, sum_by(candidates.item, there, task.n_items))


def answered(chances: Shards[Chances]) -> Shards[Answered[Found]]:
    """Choose for the best expected F1, which a span raises if its chance is over half of that F1."""
    seen = chances.map(_Seen.of)
    found, shown, n_seen, n_items = seen.total(_recalled)
    misses = np.log1p(-(found + 3) / (shown + 4)), n_seen / n_items
    n_untouched, expected = seen.total(_unseen_on_gold, *misses)
    least = 0.4
    for _ in range(2):
        right, sizes = seen.total(_expected_f1, least)
        # A small job tells little of its F1, and keeps the spans that are more likely than not.
        least = (right + 8) / (sizes + 16)
    return seen.map(_answers, least, (n_untouched + _UNSEEN_PRIOR) / (expected + _UNSEEN_PRIOR), *misses)


def _answers(seen: _Seen, least: float, by_gold: float, log_miss: Floats, usual: float) -> Answered[Found]:
    candidates, exact, on_target, found, n_seen = seen
    task, place = candidates.task, candidates.place
    right = sum_by(task.marked.row, exact[place], task.n_labels)
    marked = np.bincount(task.marked.row, minlength=task.n_labels)
    unseen = ~task.has_gold * _unseen(seen, log_miss, usual) * by_gold
    missed = ((n_seen + unseen)[task.item] - found).clip(0)
    tally = Tally(right, found - right, (marked - found).clip(0), missed)

    # Where something is surely there but no version of it is likely enough, the likeliest stands for it.
    is_on_target = candidates.total(place, on_target - _SURELY_THERE) > 0
    chosen = candidates.chains.best(np.maximum(exact - least, np.where(is_on_target, 1e-3 * exact**3, -1)))
    whole = _all_right(candidates, exact, chosen) * np.exp(-unseen)
    spans = candidates.spans._replace(row=candidates.item).take(chosen)
    return candidates.heard.restored(Found(spans, exact[chosen], whole, tally))


def _near(candidates: Candidates, chance: Floats) -> Floats:
    """Give each mark's chance to stand for a true span that it is not. A label finds each span once."""
    task, (near, mark), place = candidates.task, candidates.meetings, candidates.place
    meeting = np.unique(near * task.n_labels + task.marked.row[mark], return_inverse=True)[1]
    share = (np.bincount(meeting, near == place[mark]) == 0) / np.bincount(meeting)
    return np.minimum(sum_by(mark, chance[near] * share[meeting], len(place)), 1 - chance[place])


def _recalled(seen: _Seen) -> tuple[Floats, Floats, float, int]:
    """Count the true spans that each worker found and was shown, and those on all the labelled items."""
    task, is_labelled = seen.candidates.task, seen.candidates.task.per_item > 0
    shown = np.maximum(seen.n_seen[task.item], seen.found)
    return (
        task.by_worker(seen.found),
        task.by_worker(shown),
        seen.n_seen[is_labelled].sum(),
        is_labelled.sum(),
    )


def _unseen(seen: _Seen, log_miss: Floats, usual: float) -> Floats:
    """Expect each item's true spans that nobody touched, from each worker's log chance of a miss."""
    task = seen.candidates.task
    return np.asarray(np.exp(_UNSEEN * task.by_item(log_miss[task.worker])) * (seen.n_seen + usual) / 2)


def _unseen_on_gold(seen: _Seen, log_miss: Floats, usual: float) -> tuple[int, float]:
    """Count the gold spans that nobody touched, and expect them."""
    candidates, task = seen.candidates, seen.candidates.task
    is_checked = task.has_gold & (task.per_item > 0)
    is_untouched = np.bincount(candidates.meetings.near, minlength=len(candidates)) == 0
    return (is_untouched & is_checked[candidates.item]).sum(), _unseen(seen, log_miss, usual)[
        is_checked
    ].sum()


def _expected_f1(seen: _Seen, least: float) -> tuple[float, float]:
    """Expect the right ones among the best spans above this chance, and count those and the true spans."""
    chosen = seen.candidates.chains.best(seen.exact - least)
    return seen.exact[chosen].sum(), chosen.sum() + seen.exact.sum()


def _all_right(candidates: Candidates, chance: Floats, chosen: Bools) -> Floats:
    """Give each item's chance that its chosen spans are true, and that no candidate clear of them is."""
    near, mark = candidates.meetings
    is_rival = candidates.total(candidates.place[mark], chosen[near]) > 0
    holds = np.where(chosen, chance, np.where(is_rival, 1, 1 - chance))
    return np.exp(sum_by(candidates.item, safe_log(holds), candidates.task.n_items))
