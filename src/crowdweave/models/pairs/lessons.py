"""What all of a task's blocks teach the model of each pair's own answer.

The leaderboard is only a start. How far it holds on one pair, and how far each worker follows the pair's own
lead, are fitted to the labels. So it also works where the board says nothing, as between two equal systems.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crowdweave.engine.run import Run
from crowdweave.engine.shards import Shards
from crowdweave.models.pairs.hints import (
    Apart,
    Habits,
    Heard,
    Hints,
    Start,
    Weighed,
    apart,
    habits_of,
    hints_of,
    said_in,
    weighed,
)
from crowdweave.models.pairs.mode import DOUBTS, mode_of, prior_means
from crowdweave.models.pairs.question import LEFT, OUTCOMES, RIGHT, Comparisons
from crowdweave.models.pairs.states import LEADS, Parameters, Sample, by_outcome
from crowdweave.numerics.arrays import Bools, Floats, Ints, offsets_of, shares
from crowdweave.numerics.logspace import softmax

# The fit reads at most about so many labels: on items that have several or gold, and then on any.
_MOST_SHARED, _MOST_OF_ALL = 80_000, 30_000
_FEWEST_IN_HALVES, _LABELS_A_WORKER = 20_000, 10
_POWERS, _POWER_DOUBT, _GOLD_SLIPS = np.exp(np.arange(-50, 11) / 20), 0.4, 0.005


class Lesson(NamedTuple):
    start: Start
    habits: Habits
    by_candidate: Floats
    """As `hints_of` takes it."""
    occurs: Bools
    """By outcome, and with the next as `Sample` takes them."""
    plain: Floats
    known: Parameters
    responses: Floats
    """`OUTCOMES` by states: the chances of a new label, from a worker like the task's own."""
    has_converged: bool
    power: float = 1.0
    """To raise the probabilities to. Workers who share a mistake look sure of it, as only gold can show."""

    @property
    def reliability(self) -> Floats:
        """By worker, as is `side_bias`."""
        return self.known.workers[:, 0]

    @property
    def side_bias(self) -> Floats:
        return self.known.workers[:, 1]


class Hinted(NamedTuple):
    block: Weighed
    hints: Hints

    def sample(self, occurs: Bools, plain: Floats, items: Ints) -> Sample:
        return Sample(self.block.asked, self.hints, self.block.weight, occurs, plain, items)


class _Counts(NamedTuple):
    said: Floats
    outcomes: Ints
    """Of the labels and the gold."""
    n_labelled: int
    """Items, as are the next two."""
    n_shared: int
    n_scored: int


def taught(blocks: Shards[Heard], start: Start, run: Run) -> tuple[Lesson, Shards[Hinted]]:
    """Also gives the blocks with their hints."""
    counts = (ready := blocks.map(weighed, start.has_prompts)).total(_counts)
    occurs, habits = counts.outcomes > 0, habits_of(counts.said)
    occurs[[LEFT, RIGHT]] = True
    by_candidate = (sums := ready.map(apart, start, habits, run)).total(_by_candidate)
    hinted = sums.map(_hinted, by_candidate, start, habits)
    means, plain = prior_means(start, habits.odds)
    seen = hinted.total(_drawn, True, _MOST_SHARED).samples(occurs, plain, run)
    known, has_converged = mode_of(seen, means, DOUBTS)
    if 4 * (counts.n_labelled - counts.n_shared) > counts.n_shared:
        # A lone label cannot tell its pair's quirk from its worker's slip, and the board has already
        # learned what it says of that worker. So lone labels only weigh the hints.
        means = means._replace(log_spread=known.log_spread, workers=known.workers)
        doubts = DOUBTS._replace(log_spread=np.zeros(1), workers=np.zeros(1))
        seen = hinted.total(_drawn, False, _MOST_OF_ALL).samples(occurs, plain, run)
        known, also = mode_of(seen, means, doubts)
        has_converged &= also
    chances, n_labels = seen.total(_responses, known)
    responses = chances / max(n_labels, 1)
    lesson = Lesson(start, habits, by_candidate, occurs, plain, known, responses, has_converged)
    if not counts.n_scored:
        return lesson, hinted
    fits = hinted.total(_fits_to_gold, lesson, counts.n_scored // _MOST_OF_ALL + 1)
    return lesson._replace(power=_POWERS[np.argmax(fits - (np.log(_POWERS) / _POWER_DOUBT) ** 2 / 2)]), hinted


def hinted_by(lesson: Lesson, block: Heard) -> Hinted:
    """Give one block what `taught` gave it."""
    sums = apart(weighed(block, lesson.start.has_prompts), lesson.start, lesson.habits, Run(threads=1))
    return _hinted(sums, lesson.by_candidate, lesson.start, lesson.habits)


def is_shared(asked: Comparisons, weight: Floats) -> Bools:
    """Mark the items on which a label can be held against another, or against gold."""
    return (asked.per_item > 0) & ((asked.by_item(weight) > 1) | asked.has_gold)


def _is_scored(block: Weighed) -> Bools:
    return block.asked.has_gold & block.asked.is_gold_typical & (block.asked.by_item(block.weight) > 0)


def _counts(block: Weighed) -> _Counts:
    asked = block.asked
    outcomes = np.bincount(np.append(asked.outcome, asked.gold[asked.has_gold]), minlength=len(OUTCOMES))
    items = asked.per_item, is_shared(asked, block.weight), _is_scored(block)
    return _Counts(said_in(block), outcomes, *map(int, map(np.count_nonzero, items)))


def _by_candidate(sums: Apart) -> Floats:
    return sums.by_candidate


def _hinted(sums: Apart, by_candidate: Floats, start: Start, habits: Habits) -> Hinted:
    return Hinted(sums.block, hints_of(sums, by_candidate, start, habits))


@dataclass(frozen=True)
class _Drawn:
    """The items with the least lots, until they hold `most` labels."""

    asked: Comparisons
    hints: Hints
    weight: Floats
    most: int

    def of(self, items: Ints) -> "_Drawn":
        items = items[np.argsort(self.asked.lot[items], kind="stable")]
        items = items[offsets_of(self.asked.per_item[items])[:-1] < self.most]
        hints, weight = Hints(*(own[items] for own in self.hints)), self.weight[self.asked.labels_of(items)]
        return _Drawn(self.asked.take(items), hints, weight, self.most)

    def __add__(self, other: "_Drawn") -> "_Drawn":
        asked = Comparisons.concatenated([self.asked, other.asked])
        hints = Hints(*map(np.concatenate, zip(self.hints, other.hints, strict=True)))
        return _Drawn(asked, hints, np.append(self.weight, other.weight), self.most).of(
            np.arange(asked.n_items)
        )

    def samples(self, occurs: Bools, plain: Floats, run: Run) -> Shards[Sample]:
        """Each half has its own tables by worker, which its labels must repay."""
        is_large = self.asked.n_labels > max(_FEWEST_IN_HALVES, _LABELS_A_WORKER * self.asked.n_workers)
        parts = np.array_split(np.arange(self.asked.n_items), 1 + is_large)
        return Shards([Sample(self.asked, self.hints, self.weight, occurs, plain, own) for own in parts], run)


def _drawn(hinted: Hinted, only_shared: bool, most: int) -> _Drawn:
    asked, _, _, weight = hinted.block
    among = is_shared(asked, weight) if only_shared else asked.per_item > 0
    return _Drawn(asked, hinted.hints, weight, most).of(np.flatnonzero(among))


def _fits_to_gold(hinted: Hinted, lesson: Lesson, every: int) -> Floats:
    """Give the log likelihood of each power, on about one in `every` of the gold items."""
    items = np.flatnonzero(_is_scored(hinted.block) & (hinted.block.asked.lot % every == 0))
    part = hinted.sample(lesson.occurs, lesson.plain, items)
    scores = part.log_prior(lesson.known) + part.matrix @ part.log_chances(lesson.known)
    chances, truth = by_outcome(softmax(scores)[0]), (np.arange(len(items)), part.gold)
    return np.array([np.log(shares(chances**power)[truth] + _GOLD_SLIPS).sum() for power in _POWERS])


def _responses(sample: Sample, known: Parameters) -> tuple[Floats, int]:
    chances = np.exp(sample.log_chances(known)).reshape(-1, len(OUTCOMES), len(LEADS))
    work = np.bincount(sample.cell // len(OUTCOMES), minlength=len(chances))
    return np.einsum("s,sok->ok", work, chances), len(sample.cell)
