"""The chance of a pair's labels, given the state that the pair is in.

A pair is in one of ten states: the left leads by one of four amounts, the right does, it is a tie, or both
are bad. Its hints give each state a prior. A worker then answers as on the leaderboard, but to the pair's own
lead: reliability times the state's pull, plus their habits of side, of ties and of both bad.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from crowdweave.core.caching import cached
from crowdweave.models.pairs.hints import NO_SIDE, Hints
from crowdweave.models.pairs.question import LEFT, OUTCOMES, RIGHT, Comparisons
from crowdweave.numerics.arrays import Bools, Floats, Ints, compact, offsets_of, row_sums, sum_by
from crowdweave.numerics.logspace import softmax

if TYPE_CHECKING:
    from scipy.sparse import csr_array

SIZES = np.array([0.4, 1.2, 2.4, 4.5])
"""Of a lead, in log odds."""
WIDTHS = np.array([0.8, 1.0, 1.65, 2.3])
"""Of the range of leads that each size stands for."""
LEADS = np.concatenate([SIZES, -SIZES, np.zeros(len(NO_SIDE))])
ANSWERS = np.array([*[LEFT] * len(SIZES), *[RIGHT] * len(SIZES), *NO_SIDE])
"""Each state's outcome."""
_N_SIDED = 2 * len(SIZES)
_NEVER, _FARTHEST = -1e3, 200
_SLIPS = 0.02
"""The share of anyone's labels that fall at random, so that no one label is ever decisive."""


class Parameters(NamedTuple):
    log_spread: Floats
    """A pair's lead is normal about what its hints foresee, with this log standard deviation."""
    lead: Floats
    """The weights of `Hints.lead`, as the next are of `Hints.no_side`."""
    no_side: Floats
    usual: Floats
    """For a tie and for both bad: what is added to every worker's habit."""
    by_size: Floats
    """For each of the two: what is added on top for a reliable worker, for each unit of the lead's size."""
    workers: Floats
    """Workers by reliability, side bias, and the habits of a tie and of both bad."""


def by_outcome(states: Floats) -> Floats:
    """Add up the states' probabilities, in each row, by their `ANSWERS`."""
    left, right = (row_sums(states[:, first : first + len(SIZES)]) for first in (0, len(SIZES)))
    return np.column_stack([left, right, states[:, _N_SIDED:]])


class Sample:
    """Some of a task's items, ready for sums over their states."""

    def __init__(
        self, asked: Comparisons, hints: Hints, weight: Floats, occurs: Bools, plain: Floats, items: Ints
    ) -> None:
        """`weight` is by label. Only the outcomes that `occurs` marks can be an answer.

        `plain` is how far a tie, and both bad, pull a reliable worker to say so. It is not fitted, or those
        states would come to stand for any close pair.
        """
        self.plain = plain
        self.offsets = offsets_of(sizes := asked.per_item[items])
        self.item = np.repeat(np.arange(len(items)), sizes)
        self.labels = (asked.offsets[items] - self.offsets[:-1])[self.item] + np.arange(len(self.item))
        self.hints, self.weight = Hints(*(own[items] for own in hints)), weight[self.labels]
        self.gold, self.is_barred = asked.gold[items], ~occurs[ANSWERS]
        self.slips = (_SLIPS * occurs / occurs.sum() + 1e-12)[:, None]
        # A seat is a worker with an order of showing. Tables by seat grow with the labels at most.
        seats, seat = compact(
            (asked.worker[self.labels] * 3 + asked.shown[self.labels] + 1), 3 * asked.n_workers
        )
        self.worker, self.shown = seats // 3, seats % 3 - 1
        self.cell = seat * len(OUTCOMES) + asked.outcome[self.labels]

    @cached
    def matrix(self) -> "csr_array":
        """Items by cells, which are seats and outcomes."""
        from scipy.sparse import csr_array

        shape = len(self.gold), len(self.worker) * len(OUTCOMES)
        return csr_array((self.weight, self.cell, self.offsets), shape)

    def log_prior(self, known: Parameters) -> Floats:
        """Items by states, up to a constant in each row."""
        foreseen = np.einsum("ih,h->i", self.hints.lead, known.lead)
        table = (foreseen[:, None] * LEADS - LEADS**2 / 2) * np.exp(-2 * known.log_spread)
        table[:, :_N_SIDED] += np.log(np.tile(WIDTHS, 2))
        table[:, _N_SIDED:] = np.einsum("ioh,oh->io", self.hints.no_side, known.no_side)
        table[:, self.is_barred] = _NEVER
        return np.asarray(table)

    def log_chances(self, known: Parameters) -> Floats:
        """Cells by states."""
        return np.asarray(np.log(self._meant(known) + self.slips).reshape(-1, len(LEADS)))

    def _meant(self, known: Parameters) -> Floats:
        """Seats by outcomes by states: the chance of giving the outcome, and not by a slip."""
        own = known.workers[self.worker]
        side = own[:, 1] * self.shown / 2
        habit = np.column_stack([side, -side, own[:, 2:] + known.usual])
        table = own[:, 0, None, None] * _pulls(known, self.plain) + habit[:, :, None]
        np.exp(table.clip(-_FARTHEST, _FARTHEST, out=table), out=table)
        table *= (1 - _SLIPS) / np.einsum("sok->sk", table)[:, None]
        return np.asarray(table)

    def log_likelihood(self, known: Parameters) -> tuple[float, Parameters]:
        """Give the log chance of the labels and the gold, and its gradient."""
        log_prior, meant = self.log_prior(known), self._meant(known)
        log_chances = np.log(chances := meant + self.slips).reshape(-1, len(LEADS))
        scores, gold = log_prior + self.matrix @ log_chances, np.flatnonzero(self.gold >= 0)
        scores[gold] += _NEVER * (self.gold[gold, None] != ANSWERS)
        (prior, before), (posterior, after) = softmax(log_prior), softmax(scores)
        moved = posterior - prior

        counts = (self.matrix.T @ posterior).reshape(meant.shape) * meant / chances
        excess = counts - counts.sum(axis=1, keepdims=True) / (1 - _SLIPS) * meant
        net = excess.sum(axis=2)
        side = self.shown * (net[:, LEFT] - net[:, RIGHT]) / 2
        seats = np.column_stack(
            [np.einsum("sok,ok->s", excess, _pulls(known, self.plain)), side, net[:, NO_SIDE]]
        )
        pulled = np.einsum("s,sok->ok", known.workers[self.worker, 0], excess[:, NO_SIDE])
        precision = np.exp(-2 * known.log_spread)
        lead = precision * np.einsum("i,ih->h", np.einsum("ik,k->i", moved, LEADS), self.hints.lead)
        return float((after - before).sum()), Parameters(
            log_spread=precision * np.einsum("ik,k->", moved, LEADS**2) - 2 * (lead * known.lead).sum(),
            lead=lead,
            no_side=np.einsum("io,ioh->oh", moved[:, _N_SIDED:], self.hints.no_side),
            usual=net[:, NO_SIDE].sum(axis=0),
            by_size=np.einsum("ok,k->o", pulled, np.abs(LEADS)),
            workers=sum_by(self.worker, seats, len(known.workers)),
        )


def _pulls(known: Parameters, plain: Floats) -> Floats:
    """Outcomes by states: what each state adds to a reliable worker's log chance of each outcome."""
    table = np.zeros((len(OUTCOMES), len(LEADS)))
    table[LEFT], table[RIGHT] = LEADS / 2, -LEADS / 2
    table[NO_SIDE, :] = known.by_size[:, None] * np.abs(LEADS)
    table[NO_SIDE, range(_N_SIDED, len(LEADS))] = plain
    return table
