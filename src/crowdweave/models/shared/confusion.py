"""The expectation step shared by every model in which a label's chance depends on its worker and the truth.

Tables have a row for each (worker, label) pair that occurs, and a column for each true class. Where
items come in several kinds, each kind has its own run of columns.
"""

from typing import NamedTuple

import numpy as np

from crowdweave.core.votes import Votes
from crowdweave.engine.shards import Shards
from crowdweave.models.shared.start import starting_probabilities, starting_weights
from crowdweave.numerics.arrays import Bools, Floats, plain, sum_by


class Confusions(NamedTuple):
    log_chance: Floats
    """Pairs by classes: the log probability of the pair's label, from its worker, given the class."""
    log_shares: Floats


class Counts(NamedTuple):
    pairs: Floats
    """Pairs by classes: the expected number of such labels on items of each class."""
    classes: Floats
    evidence: float
    """In a batch it is by task, as `classes` is."""


def outline_of(votes: Votes) -> Votes:
    """The task's workers, pairs and classes without its labels: all that an update needs to know."""
    return votes.between(0, 0)


def labels_by_pair(shards: Shards[Votes]) -> Floats:
    return shards.total(_count_given)


def _count_given(votes: Votes) -> Floats:
    return votes.per_pair


def in_use(votes: Votes, by_item: Floats) -> Floats:
    """The rows of the items that have labels or gold. The others must not sway a fit."""
    return by_item[_rows_in_use(votes)]


def _rows_in_use(votes: Votes) -> Bools | slice:
    return slice(None) if votes.per_item.all() else (votes.per_item > 0) | votes.has_gold


def class_counts(votes: Votes, probabilities: Floats) -> Floats:
    """Add up the rows in use, for each task."""
    rows = _rows_in_use(votes)
    return votes.item_tasks.of(rows).sums(probabilities[rows])


def count(votes: Votes, probabilities: Floats, evidence: float = 0.0) -> Counts:
    if votes.is_large:
        from crowdweave.numerics import sweeps

        pairs = sweeps.count(
            votes.sheet, plain(votes.pairs.code), plain(probabilities), len(votes.pairs.worker)
        )
    else:
        pairs = votes.matrix.T @ probabilities
    return Counts(pairs, class_counts(votes, probabilities), evidence)


def starting_counts(shards: Shards[Votes], n_classes: int) -> Counts:
    return shards.total(count_start, starting_weights(shards, n_classes))


def count_start(votes: Votes, weights: Floats | None) -> Counts:
    return count(votes, starting_probabilities(votes, weights))


def scores_of(votes: Votes, confusions: Confusions) -> Floats:
    """Items by kinds of item by classes: the joint log probability."""
    scores = votes.matrix @ confusions.log_chance
    scores += votes.item_tasks.spread(confusions.log_shares)
    return np.asarray(scores.reshape(votes.n_items, scores.shape[1] // votes.n_classes, votes.n_classes))


def expected_counts(votes: Votes, confusions: Confusions) -> Counts:
    if votes.is_large:
        return _sweep(votes, confusions, np.empty((0, 0)))
    joint, evidence = votes.joint_posterior(scores_of(votes, confusions))
    flat = joint.reshape(votes.n_items, confusions.log_shares.shape[-1])
    rows = _rows_in_use(votes)
    return count(votes, flat, votes.item_tasks.of(rows).totals(evidence[rows]))


def probabilities_of(votes: Votes, confusions: Confusions) -> Floats:
    """Give each item's probability of each class, whatever its kind."""
    if not votes.is_large:
        joint = votes.joint_posterior(scores_of(votes, confusions))[0]
        return votes.with_gold_fixed(np.einsum("iek->ik", joint))
    _sweep(votes, confusions, answers := np.zeros((votes.n_items, votes.n_classes)))
    return votes.with_gold_fixed(answers)


def _sweep(votes: Votes, confusions: Confusions, answers: Floats) -> Counts:
    from crowdweave.numerics import sweeps

    pair, log_chance, log_shares = map(plain, (votes.pairs.code, *confusions))
    pairs, classes = np.zeros(log_chance.shape, log_chance.dtype), np.zeros(len(log_shares))
    sheet = votes.sheet._replace(eases=(1.0,) * (len(log_shares) // votes.n_classes))
    evidence = sweeps.confusions(sheet, pair, log_chance, log_shares, pairs, classes, answers)
    return Counts(pairs, classes, evidence)


def on_diagonal(votes: Votes, table: Floats) -> Floats:
    """Each pair's entry for the class that its label names."""
    return table[np.arange(len(table)), votes.pairs.label]


def per_worker(votes: Votes, values: Floats) -> Floats:
    """Add up values by pair, or rows of them, for each worker."""
    if values.ndim > 1:
        return np.asarray(votes.pairs_by_worker @ values)
    return sum_by(votes.pairs.worker, values, votes.n_workers)


def right_or_wrong(votes: Votes, right: Floats | float, wrong: Floats | float) -> Floats:
    """A table with `right` where the label names the class and `wrong` elsewhere, each one value a pair."""
    table = np.empty((len(votes.pairs.label), votes.n_classes))
    table.T[:] = wrong
    table[np.arange(len(table)), votes.pairs.label] = right
    return table
