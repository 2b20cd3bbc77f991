"""What a user should know before trusting a task's answers, and which tasks cannot be trusted at all."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from operator import call
from typing import Any, NamedTuple

import numpy as np

from crowdweave.core.errors import counted, listed
from crowdweave.core.fit import Distrust, TaskFit
from crowdweave.core.kind import Kind, SingleChoice
from crowdweave.core.labels import Task, Total
from crowdweave.core.watching import step
from crowdweave.engine.run import Run
from crowdweave.numerics.arrays import Floats, Ints, column_sums, leaders, row_counts, row_maxima, sum_by
from crowdweave.quality.camps import has_camps
from crowdweave.quality.chance import at_chance
from crowdweave.quality.checks import questions_of
from crowdweave.quality.contradiction import GoldSums, contradicted, gold_sums, is_one_sided
from crowdweave.quality.guessers import guessers
from crowdweave.quality.scale import origin_of
from crowdweave.quality.signs import FEWEST_LABELS

# On fewer, threads only wait for each other.
_FEW_LABELS = 20_000
_NO_LABELS = "has no labels."
_ONE_CLASS = (
    "has one class only in its labels. If workers were silent where they meant no, "
    "say so with silence= (--silence)."
)
_GOLD_OF_ONE_CLASS = (
    "has gold of one class only, which shows nothing of how workers do on the others and can tilt the "
    "answers. Add gold drawn at random, or give these answers as settled= (--settled)."
)
_LOOK_AT_GOLD = (
    "Make sure that the gold is right and was drawn at random, and that the instructions and the gold "
    "mean the same by each label."
)
_NO_OVERLAP = Distrust(
    "has too few items with two workers or with gold, so skill cannot be told from its labels.",
    "Have some items labelled twice, or give gold.",
)
AT_CHANCE = Distrust(
    "has workers who agree only as often as chance would have it, so nothing can be told from its labels.",
    "Make sure that an item's id means the same item for every worker. Then look at the instructions.",
)
TWO_CAMPS = Distrust(
    "has two opposed camps of workers, and the labels alone cannot say which is right.",
    "Give gold for 20 or more items drawn at random.",
)
_AGAINST_GOLD = Distrust("has gold that says that most workers are reversed.", _LOOK_AT_GOLD)
CONTRADICTED = Distrust(
    "has gold that contradicts the vote. Either the gold is hard, or the workers are wrong on most items.",
    "Give gold for 40 or more items drawn at random, and give hard ones as settled= (--settled).",
)
_OVERTURNED = Distrust(
    "has answers that overturn most of the votes.",
    "Look at some items flagged 'overturned', to see whether the model or the vote is right.",
)
GUESSING = Distrust(
    "has mostly workers who do little or no better than guessing.",
    "Read the verdicts on workers, and run again without the labels of those who guess.",
)


class Examined(NamedTuple):
    fits: tuple[TaskFit[Any], ...]
    """Each that cannot be trusted now says why."""
    cautions: list[str]
    """A message for each lesser kind of trouble, naming the tasks that have it."""


class Examining(Kind):
    """The usual signs of trouble do not suit it, so it looks for its own."""

    @abstractmethod
    def troubles(self, task: Task, fit: TaskFit[Any], total: Total) -> tuple[Distrust | None, Sequence[str]]:
        """Give any reason to distrust a task that has labels, and cautions. All lack their subject."""


@step("Looking for signs of trouble")
def examined(
    tasks: Sequence[Task],
    fits: Sequence[TaskFit[Any]],
    totals: Sequence[Total],
    run: Run,
    together: Callable[[Sequence[Callable[[], Any]]], list[Any]],
) -> Examined:
    """Look for trouble in each task, whose items are reached only through its total."""
    judged, troubled = [], dict[str, list[object]]()
    found = together([partial(_troubles, *own, run) for own in zip(tasks, fits, totals, strict=True)])
    contradictions = contradicted([own.gold for own in found])
    for task, fit, (_, distrust, lesser), against in zip(tasks, fits, found, contradictions, strict=True):
        for trouble in lesser:
            troubled.setdefault(trouble, []).append(task.name)
        if distrust is None and against:
            distrust = CONTRADICTED._replace(evidence=against)
        judged.append(fit if distrust is None else replace(fit, distrust=distrust))
    endings = dict.fromkeys(fit.ending.warning for fit in fits if fit.ending.warning)
    return Examined(
        tuple(judged), [*(f"{subject(n)} {trouble}" for trouble, n in troubled.items()), *endings]
    )


class _Troubles(NamedTuple):
    gold: GoldSums
    distrust: Distrust | None
    lesser: list[str]


def _troubles(task: Task, fit: TaskFit[Any], total: Total, run: Run) -> _Troubles:
    gold, counts = total(gold_sums, origin_of(task)), total(_count)
    lesser = [fit.caution] if fit.caution else []
    if not counts.per_worker.any():
        return _Troubles(gold, None, [_NO_LABELS, *lesser])
    if np.count_nonzero(counts.given) == 1:
        lesser.insert(0, _ONE_CLASS)
    elif is_one_sided(gold, counts.given):
        lesser.insert(0, _GOLD_OF_ONE_CLASS)
    if not isinstance(task.kind, Examining):
        return _Troubles(gold, _distrust(task, counts, total, run), lesser)
    distrust, own = task.kind.troubles(task, fit, total)
    return _Troubles(gold, distrust, [*lesser, *own])


def alarms(
    tasks: Sequence[Task], fits: Sequence[TaskFit[Any]], upshot: str = "Accept none of its answers unseen."
) -> list[str]:
    """A message for each reason to distrust a fit. These come before every other warning."""
    groups: dict[str, list[tuple[object, Distrust]]] = {}
    for task, fit in zip(tasks, fits, strict=True):
        if fit.distrust is not None:
            groups.setdefault(fit.distrust.reason, []).append((task.name, fit.distrust))
    messages = []
    for group in groups.values():
        name, (reason, advice, evidence) = group[0]
        shown = evidence and (
            f"In {listed([name])}, {evidence}." if group[1:] else f"{evidence.capitalize()}."
        )
        messages.append(
            " ".join(filter(None, [subject([n for n, _ in group]), reason, shown, upshot, advice]))
        )
    return messages


def subject(names: Sequence[object]) -> str:
    return f"{'Task' if len(names) == 1 else 'Each of the tasks'} {listed(names)}"


class _Counts(NamedTuple):
    n_items: int
    per_worker: Ints
    n_labelled: int
    n_compared: int
    """The items on which a worker met another, or gold."""
    n_gold: int
    """With labels."""
    given: Floats | int
    """By class, as is `expected`. Both are 0 for the other kinds."""
    expected: Floats | int


def no_overlap(total: Total) -> Distrust | None:
    """Distrust a task whose workers hardly ever met each other or gold."""
    return _no_overlap(total(_count))


def _no_overlap(counts: _Counts) -> Distrust | None:
    if counts.n_compared >= min(FEWEST_LABELS, counts.n_labelled / 2):
        return None
    such = counted(counts.n_compared, "such item")
    return _NO_OVERLAP._replace(evidence=f"it has {such} among {counts.n_labelled:,}")


def _distrust(task: Task, counts: _Counts, total: Total, run: Run) -> Distrust | None:
    """The first reason that holds. Causes come before what they lead to."""
    if (alone := _no_overlap(counts)) or len(task.values) < 2:
        return alone
    # A few gold items may all be hard ones, so they do not settle which camp is right.
    may_have_camps = isinstance(task.kind, SingleChoice) and counts.n_gold < FEWEST_LABELS
    looks: list[Callable[[], Any]] = [
        lambda: guessers(task, counts.per_worker, total),
        lambda: at_chance(task, total),
        lambda: may_have_camps and has_camps(np.divide(counts.expected, counts.n_items), total),
        lambda: _most_overturned(*total(_overturned)),
    ]
    found, is_at_chance, are_camps, votes = (
        run.map(call, looks) if counts.per_worker.sum() > _FEW_LABELS else map(call, looks)
    )
    if is_at_chance or are_camps:
        return AT_CHANCE if is_at_chance else TWO_CAMPS
    n_workers, on_gold = np.count_nonzero(counts.per_worker), f"on {counted(counts.n_gold, 'gold item')}"
    if 2 * (n := np.count_nonzero(found.against_gold)) > n_workers:
        return _AGAINST_GOLD._replace(evidence=f"{on_gold}, {n:,} of {n_workers:,} do worse than guessing")
    if votes:
        if not counts.n_gold:
            return _OVERTURNED._replace(evidence=votes)
        return _OVERTURNED._replace(advice=_LOOK_AT_GOLD, evidence=f"{votes}, in a fit that leans {on_gold}")
    if 2 * (n := np.count_nonzero(found.by_gold)) > n_workers:
        return GUESSING._replace(advice=_LOOK_AT_GOLD, evidence=f"{on_gold}, that is {n:,} of {n_workers:,}")
    # On a little gold, luck alone makes a fair worker look weak.
    by_gold = found.by_gold if counts.n_gold >= 3 * FEWEST_LABELS else found.against_gold
    if 2 * (n := np.count_nonzero(by_gold | found.by_labels)) > n_workers:
        return GUESSING._replace(evidence=f"that is about {n:,} of {n_workers:,}")
    return None


def _count(task: Task, answers: Any) -> _Counts:
    layout = task.votes if isinstance(task.kind, SingleChoice) else task.layout
    is_labelled = layout.per_item > 0
    kinds = is_labelled, is_labelled & layout.informative(task.has_gold), is_labelled & task.has_gold
    labelled, compared, gold = (int(np.count_nonzero(own)) for own in kinds)
    counts = _Counts(len(task.items), layout.per_worker, labelled, compared, gold, 0, 0)
    if not isinstance(task.kind, SingleChoice):
        return counts
    votes = task.votes
    given = sum_by(votes.pairs.label, votes.per_pair, votes.n_classes)
    return counts._replace(given=given, expected=column_sums(answers))


def _overturned(task: Task, answers: Floats) -> tuple[int, Ints]:
    """Count the labelled items whose answer is inferred, and for each question those overturned."""
    is_open, counts = (task.layout.per_item > 0) & ~task.is_fixed, []
    for votes, table in questions_of(task, answers):
        tally = votes.tally()
        is_lost = row_counts(leaders(table) & leaders(tally)) == 0
        # On a scale, scattered labels rightly give an answer between them.
        is_vote = is_open & (2 * row_maxima(tally) > votes.per_item) if votes.ordered else is_open
        counts.append(np.count_nonzero(is_lost & is_vote))
    return int(np.count_nonzero(is_open)), np.array(counts, int)


def _most_overturned(n_open: int, n_overturned: Ints) -> str:
    """The evidence, or nothing if most votes stand."""
    most = int(n_overturned.max(initial=0))
    tag = " for one tag" if len(n_overturned) > 1 else ""
    return f"that is {most:,} of {n_open:,}{tag}" if 2 * most > n_open else ""
