"""What a user should know before trusting a task's answers."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from crowdweave.core.errors import listed
from crowdweave.core.fit import TaskFit
from crowdweave.core.labels import Task, Total
from crowdweave.numerics.arrays import Floats, Ints, column_sums, sum_by

_NO_LABELS = "has no labels."
_ONE_CLASS = (
    "has one class only in its labels. If workers were silent where they meant no, "
    "say so with silence= (--silence)."
)
_NO_OVERLAP = (
    "has no item with two workers or with gold, so skill cannot be told from its labels and its confidence "
    "is assumed. Have some items labelled twice, or give gold."
)
_TWO_CAMPS = (
    "has two opposed camps of workers, and the labels alone cannot say which is right. "
    "A few gold answers settle it."
)
_LEAST_CAMP = 0.15
_CLEARLY = 3.0


def cautions(tasks: Sequence[Task], fits: Sequence[TaskFit[Any]], total: Total | None = None) -> list[str]:
    """One message for each kind of trouble, naming the tasks that have it.

    `total` hands its function each part of a task, and then that part's answers.
    """
    troubled: dict[str, list[object]] = {}
    for task, fit in zip(tasks, fits, strict=True):
        for trouble in _troubles(task, total or partial(_whole, fit.answers)):
            troubled.setdefault(trouble, []).append(task.name)
    messages = [
        f"{'Task' if len(names) == 1 else 'Each of the tasks'} {listed(names)} {trouble}"
        for trouble, names in troubled.items()
    ]
    return [*messages, *dict.fromkeys(fit.ending.warning for fit in fits if fit.ending.warning)]


def _whole(answers: Any, task: Task, function: Callable[..., Any], *arguments: Any) -> Any:
    return function(task, answers, *arguments)


class _Counts(NamedTuple):
    n_items: int
    n_labels: int
    n_checked: int
    """The items on which a worker met another, or gold."""
    given: Floats | int
    """By class, as is `expected`. Both are 0 for the other kinds."""
    expected: Floats | int


class _Luck(NamedTuple):
    """By worker."""

    n_labels: Ints
    expected: Floats
    shortfall: Floats
    variance: Floats


def _troubles(task: Task, total: Total) -> Iterator[str]:
    counts = total(task, _count)
    if not counts.n_labels:
        yield _NO_LABELS
        return
    if not counts.n_checked:
        yield _NO_OVERLAP
    if task.kind in ("class", "ordinal"):
        if np.count_nonzero(counts.given) == 1:
            yield _ONE_CLASS
        elif not task.has_gold.any() and _has_camp(total(task, _luck, counts.expected / counts.n_items)):
            yield _TWO_CAMPS


def _count(task: Task, answers: Any) -> _Counts:
    layout = task.layout
    checked = layout.informative(task.has_gold) & (layout.per_item > 0)
    sizes = len(task.items), layout.n_labels, int(np.count_nonzero(checked))
    if task.kind not in ("class", "ordinal"):
        return _Counts(*sizes, 0, 0)
    votes = task.votes
    return _Counts(*sizes, sum_by(votes.pairs.label, votes.per_pair, votes.n_classes), column_sums(answers))


def _luck(task: Task, probabilities: Floats, shares: Floats) -> _Luck:
    votes = task.votes
    by_luck = shares[votes.pairs.label]
    expected, variance = (
        sum_by(votes.pairs.worker, votes.per_pair * each, votes.n_workers)
        for each in (by_luck, by_luck * (1 - by_luck))
    )
    return _Luck(
        votes.per_worker, expected, expected - votes.by_worker(votes.support(probabilities)), variance
    )


def _has_camp(luck: _Luck) -> bool:
    """Whether much of the work is by people who meet the answers clearly less often than luck would."""
    opposed = luck.shortfall > np.maximum(_CLEARLY * np.sqrt(luck.variance.clip(0)), luck.expected / 4)
    return bool(luck.n_labels[opposed].sum() >= _LEAST_CAMP * luck.n_labels.sum())
