"""Why a task's comparisons may mislead. Pairs labelled once are no such reason: the board joins them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from crowdweave.core.fit import Distrust
from crowdweave.core.labels import Task, Total
from crowdweave.kinds.pair.answers import Inference, Preferences
from crowdweave.models.pairs.lessons import is_shared
from crowdweave.models.pairs.question import LEFT, RIGHT
from crowdweave.models.pairs.rows import LEAN
from crowdweave.models.pairs.standings import RELIABLE, REVERSED, Standings
from crowdweave.numerics.arrays import Bools, leaders
from crowdweave.numerics.intervals import CLEARLY
from crowdweave.quality.cautions import AT_CHANCE, CONTRADICTED, GUESSING, TWO_CAMPS
from crowdweave.quality.chance import at_chance
from crowdweave.quality.contradiction import GoldSums, contradicted
from crowdweave.quality.signs import FEWEST_LABELS, ONE_ANSWER

_LEAST_RELIABILITY = 0.35
# The least share of the labels by workers who look that makes an opposed camp.
_CAMP = 1 / 3
_LABELLED_ONCE = (
    "has too few pairs with two workers or with gold to show how often one label is right. A leaderboard "
    "does not need them, but the confidence of each pair's own answer rests on what is usual elsewhere. To "
    "measure it, have 100 or more pairs labelled twice, or give gold."
)
_ONE_SIDE = (
    "has nearly all its choices on one side. If the table puts the winner first, name its columns chosen and "
    "rejected. Otherwise show the sides in random order, since a better answer cannot be told from a habit."
)
_UNFINISHED = "ran out of iterations while its pairs' own answers were fitted, so their confidence is rough."


class _Sums(NamedTuple):
    n_led: int
    """The gold items whose vote alone leads to their gold."""
    n_misled: int
    n_labelled: int
    n_shared: int
    n_on_left: int
    """The choices of what was shown on the left."""


def troubles_of(task: Task, inferred: Inference, total: Total) -> tuple[Distrust | None, list[str]]:
    sums = total(_sums)
    return _distrust(task, inferred, total, sums), [*_cautions(inferred, sums)]


def _sums(task: Task, answers: Preferences) -> _Sums:
    asked, inferred = answers.inferred.asked, answers.inferred
    # A vote for a side where the gold has a tie is no sign of a reversed crowd.
    items = task.scored[asked.gold[task.scored] <= RIGHT]
    leads = leaders(inferred.tally[items][:, [LEFT, RIGHT]])
    is_led = leads[np.arange(len(items)), asked.gold[items]]
    marks = is_led & ~leads.all(axis=1), ~is_led, asked.per_item, is_shared(asked, inferred.checks.weight)
    return _Sums(*map(int, map(np.count_nonzero, (*marks, LEAN[asked.outcome] * asked.shown > 0))))


def _distrust(task: Task, inferred: Inference, total: Total, sums: _Sums) -> Distrust | None:
    standings = inferred.standings
    if at_chance(task, total, as_classes=True) and not _stands_out(standings).any():
        return AT_CHANCE
    if evidence := contradicted([GoldSums(sums.n_led, sums.n_misled)])[0]:
        return CONTRADICTED._replace(evidence=evidence)
    if has_two_camps(standings):
        return TWO_CAMPS
    per_worker = standings.census.per_worker
    is_weak = (inferred.lesson.reliability < _LEAST_RELIABILITY) & (per_worker >= FEWEST_LABELS)
    if 2 * (n := np.count_nonzero(is_weak)) > (n_workers := np.count_nonzero(per_worker)):
        return GUESSING._replace(evidence=f"that is about {n:,} of {n_workers:,}")
    return None


def has_two_camps(standings: Standings) -> bool:
    """Whether so many workers are reversed that they may be the ones who are right, and gold cannot say."""
    camps = standings.stranger.types[0, [RELIABLE, REVERSED]]
    is_split = standings.weighs_workers and camps.sum() >= _CAMP and camps.min() > _CAMP * camps.sum()
    return bool(is_split and standings.census.n_gold < FEWEST_LABELS)


def _stands_out(standings: Standings) -> Bools:
    """Mark the candidates whose scores are clearly not their group's mean."""
    return np.asarray(np.abs(standings.score) > CLEARLY * standings.uncertainty.error)


def _cautions(inferred: Inference, sums: _Sums) -> Iterator[str]:
    if sums.n_shared < min(3 * FEWEST_LABELS, sums.n_labelled / 2):
        yield _LABELLED_ONCE
    n_placed = inferred.standings.census.n_placed
    if n_placed >= 3 * FEWEST_LABELS and abs(sums.n_on_left / n_placed - 0.5) > ONE_ANSWER - 0.5:
        yield _ONE_SIDE
    if not inferred.lesson.has_converged:
        yield _UNFINISHED
