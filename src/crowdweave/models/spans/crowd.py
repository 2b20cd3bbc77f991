"""Learn how each worker tags pieces and names classes, by EM.

What holds for the whole crowd's tags is taken from the vote and then kept. Left free, it drifts: toward no
spans at all where an item has two workers, and toward other edges where the spans are long.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crowdweave.core.fit import Ending
from crowdweave.engine.em import Steps, Stopping, run_em
from crowdweave.engine.shards import Shards
from crowdweave.models.spans.candidates import Candidates, Census
from crowdweave.models.spans.namings import Named, Namings
from crowdweave.models.spans.tags import AFTER, BEGINS, INSIDE, OUTSIDE, Tags, skipped
from crowdweave.models.spans.vote import voted
from crowdweave.numerics.arrays import Floats, Ints, column_sums, sum_by
from crowdweave.numerics.keyed import SumsByKey
from crowdweave.numerics.logspace import safe_log

# A usual crowd's steps, by true tag: from an unmarked piece, then from a marked one.
_USUAL = np.array(
    [
        [[0.93, 0.07, 0], [0.5, 0.05, 0.45]],
        [[0.25, 0.75, 0], [0.1, 0.4, 0.5]],
        [[0.8, 0.2, 0], [0.2, 0.05, 0.75]],
        [[0.93, 0.07, 0], [0.8, 0.05, 0.15]],
    ]
)
_IS_RIGHT = np.arange(3) == np.array([OUTSIDE, BEGINS, INSIDE, OUTSIDE])[:, None, None]
_CROWD_PRIOR, _WORKER_PRIOR = 20, 25
"""In steps: how firmly the crowd is drawn toward the usual one, and a worker toward the crowd."""
_QUIET_PIECES = 2
"""For each true span: the places where a worker might have marked something, and nobody did."""
_GOLD_WEIGHT = 3
_MAX_ITER, _TOL = 300, 1e-3


class Workers(NamedTuple):
    """The parameters, as logarithms."""

    steps: Floats
    """Workers' steps by true tags: their chances."""
    namings: Floats
    """By naming: its chance, over that of the worker's giving that class to a false alarm."""


class Counts(NamedTuple):
    """What the workers did, were the candidates' chances right."""

    steps: Floats
    """Workers by true tags by steps."""
    namings: SumsByKey
    evidence: float = 0


class _Sizes(NamedTuple):
    """What a shard holds by the vote, with each item counted by its weight."""

    pieces: Floats
    """By true tag."""
    spans: Floats
    """By class, as is `candidates`, which counts them all alike."""
    candidates: Ints
    items: float
    labels: Floats
    """By worker."""
    namings: SumsByKey


class Tagged(NamedTuple):
    """A shard."""

    candidates: Candidates
    tags: Tags
    named: Named
    weight: Floats
    """By item: how much it counts in learning."""
    voted: Floats
    """By candidate: its chance by the vote."""
    prior: Floats | float = 0
    """By candidate: its log odds before any label."""

    @classmethod
    def of(cls, shard: tuple[Candidates, Floats], skips: Floats) -> "Tagged":
        candidates, chance = shard
        # A label that nothing checks would only vouch for itself.
        weight = np.where(candidates.task.has_gold, _GOLD_WEIGHT, candidates.task.workers_per_item > 1)
        return cls(candidates, Tags.of(candidates, skips), Named.of(candidates), weight, chance)

    def sizes(self) -> _Sizes:
        candidates, task, weight = self.candidates, self.candidates.task, self.weight
        return _Sizes(
            column_sums(self._truth(self.voted)),
            sum_by(candidates.spans.label, self.voted * weight[candidates.item], task.n_classes),
            np.bincount(candidates.spans.label, minlength=task.n_classes),
            weight.sum(),
            task.by_worker(weight[task.item]),
            self.named.marks(),
        )

    def primed(self, keys: Ints, class_shares: Floats, pieces: Floats) -> "Tagged":
        """Take in what holds for the whole task."""
        of_length = _odds_of_length(self.tags.after - self.tags.first, pieces)
        prior = np.log(class_shares[self.candidates.spans.label]) + of_length
        return self._replace(named=self.named.placed(keys), prior=prior)

    def scores(self, workers: Workers) -> tuple[Floats, float]:
        """Give the candidates' log odds, and the log chance of the tags were no span true."""
        by_piece = self.tags.steps @ workers.steps
        named = self.named.weights @ workers.namings[self.named.cell]
        return self.prior + self.tags.scores(by_piece) + named, by_piece[:, OUTSIDE].sum()

    def scored(self, workers: Workers) -> tuple[Candidates, Floats]:
        return self.candidates, self.scores(workers)[0]

    def counts(self, chance: Floats | None = None) -> Counts:
        """Count by these chances, or else by the vote's."""
        candidates = self.candidates
        chance = self.voted if chance is None else candidates.with_gold_fixed(chance)
        truth = self._truth(chance)
        stray = (truth[:, OUTSIDE] + truth[:, AFTER])[self.tags.first[candidates.place]]
        return Counts(
            self.tags.counts(truth), self.named.counts(chance * self.weight[candidates.item], stray)
        )

    def _truth(self, chance: Floats) -> Floats:
        return self.tags.truth(chance) * self.weight[self.tags.item, None]


def learned(
    candidates: Shards[Candidates], census: Census
) -> tuple[Shards[tuple[Candidates, Floats]], Ending]:
    """Give each candidate's log odds against there being no span in its place."""
    vote = voted(candidates, census)
    n_skipped, n_seen = vote.total(skipped)
    shards = vote.map(Tagged.of, n_skipped / (n_seen + 5))
    sizes = shards.total(Tagged.sizes)
    keys, n_marks = sizes.namings.merged()
    by_class = sizes.spans + _CROWD_PRIOR * sizes.candidates / sizes.candidates.sum()
    shards = shards.map(Tagged.primed, keys, by_class / by_class.sum(), sizes.pieces)

    counts = shards.total(Tagged.counts)
    model = Tagging.after(counts, sizes, Namings.of(keys, n_marks, len(by_class), census.reputation))
    stopping = Stopping("The model of spans", _MAX_ITER, _TOL, int(census.n_marks.sum()))
    workers, _, ending = run_em(model, model.workers(counts), shards, stopping)
    return shards.map(Tagged.scored, workers), ending


@dataclass(frozen=True, eq=False)
class Tagging(Steps[Tagged, Workers]):
    namings: Namings
    expected: Floats
    """Workers by true tags by steps: pseudo-counts, and the pieces left unmarked that no cut shows."""

    @classmethod
    def after(cls, vote: Counts, sizes: _Sizes, namings: Namings) -> "Tagging":
        """Take what holds for the whole crowd from the vote."""
        quiet = np.zeros(vote.steps.shape)
        quiet[:, OUTSIDE, 0, OUTSIDE] = (
            _QUIET_PIECES * sizes.pieces[BEGINS] / max(sizes.items, 1) * sizes.labels
        )
        errors, firmness = (own[:, None, None, None] for own in namings.reputation)
        crowd = (vote.steps + quiet).sum(axis=0) + _CROWD_PRIOR * _USUAL
        return cls(
            namings, quiet + _WORKER_PRIOR * firmness * _scaled(crowd * np.where(_IS_RIGHT, 1, errors))
        )

    def workers(self, counts: Counts) -> Workers:
        steps = np.moveaxis(_scaled(counts.steps + self.expected), 1, -1).reshape(-1, len(_USUAL))
        return Workers(safe_log(steps), self.namings.evidence(counts.namings))

    @staticmethod
    def expect(shard: Tagged, parameters: Workers) -> Counts:
        scores, unmarked = shard.scores(parameters)
        chance, totals = shard.candidates.chains.chances(scores)
        return shard.counts(chance)._replace(evidence=totals.sum() + unmarked)

    def update(self, statistics: Counts, parameters: Workers) -> Workers:
        return self.workers(statistics)


def _scaled(table: Floats) -> Floats:
    return np.asarray(table / table.sum(axis=-1, keepdims=True))


def _odds_of_length(n_pieces: Ints, totals: Floats) -> Floats:
    """A span begins at a piece with one chance, and goes on into the next with another. Gives log odds."""
    n_spans = totals[BEGINS]
    begins = (n_spans + 2) / (totals[OUTSIDE] + totals[AFTER] + (1 + _QUIET_PIECES) * n_spans + 8)
    goes_on = (totals[INSIDE] + 2) / (totals[INSIDE] + n_spans + 6)
    return np.asarray(np.log(begins * (1 - goes_on) / goes_on) + n_pieces * np.log(goes_on / (1 - begins)))
