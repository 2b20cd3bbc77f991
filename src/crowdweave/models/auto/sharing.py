"""How far a task's workers err together, and so how many independent workers they are worth."""

import numpy as np

from crowdweave.core.votes import Votes
from crowdweave.engine.shards import Shards
from crowdweave.models.fast_tlc.task import TaskParameters, posterior
from crowdweave.numerics.arrays import Floats, blocks_of, by_row, row_sums

# What is assumed until the labels show otherwise, and how much that is worth.
_USUAL_COINCIDENCE, _PSEUDO_PAIRS = 0.3, 20
_USUAL_CORRELATION, _PSEUDO_LABELS = 0.14, 100
# With three labels or fewer, errors that come together cannot be told from lower skill.
_UNTELLING_LABELS = 3


def count_errors(votes: Votes, probabilities: Floats) -> tuple[Floats, Floats]:
    """Give the sums that `measure_sharing` starts from, against the ability model's answers."""
    return (_pair_errors if _errors_differ(votes) else _right_and_seen)(votes, probabilities)


def measure_sharing(
    votes: Votes, shards: Shards[Votes], ability: TaskParameters, errors: tuple[Floats, Floats]
) -> Floats:
    """The correlation between two workers' errors on one item.

    Independent workers who err pick different wrong classes, so it shows in how often wrong labels coincide.
    With two classes they must, and on a scale near misses do. There it shows only in errors coming together.
    """
    if not _errors_differ(votes):
        return _correlation(votes, shards, ability, *errors)
    (n_pairs, n_alike), luck = errors, 1 / (votes.n_classes - 1)
    excess = n_alike - luck * n_pairs + _PSEUDO_PAIRS * _USUAL_COINCIDENCE
    return np.asarray(np.maximum(excess / ((1 - luck) * n_pairs + _PSEUDO_PAIRS), 0))


def effective_workers(shards: Shards[Votes], sharing: Floats) -> Floats:
    """How many independent labels an item's are worth, on average: Kish's design effect."""
    total, n_items = shards.total(_worth, sharing)
    return total / n_items


def _errors_differ(votes: Votes) -> bool:
    return votes.n_classes > 2 and not votes.ordered


def _pair_errors(votes: Votes, probabilities: Floats) -> tuple[Floats, Floats]:
    """Count the pairs of wrong labels on one item, and those alike, each item's divided by its labels."""
    tally, counts = votes.tally(), np.empty((2, votes.n_items))
    for block in blocks_of(tally):
        own, chance = tally[block], probabilities[block]
        size, alike = row_sums(own), own * (own - 1).clip(0)
        wrong = size[:, None] - own
        counts[0, block] = row_sums(chance * wrong * (wrong - 1).clip(0))
        counts[1, block] = row_sums(alike) - row_sums(chance * alike)
        counts[:, block] /= size.clip(1)
    return votes.item_tasks.sums(counts[0]), votes.item_tasks.sums(counts[1])


def _correlation(
    votes: Votes, shards: Shards[Votes], ability: TaskParameters, right: Floats, seen: Floats
) -> Floats:
    """Measure the correlation of being right. It counts up to the usual, since hard items raise it too."""
    tasks = votes.worker_tasks
    accuracy = (right + 2 * tasks.spread(tasks.sums(right) / tasks.sums(seen))) / (seen + 2)
    shared, telling, own, n_labels = shards.total(_products, ability, accuracy)
    measured = shared / np.maximum(own / n_labels, 1e-9)
    shrunk = (measured + _PSEUDO_LABELS * _USUAL_CORRELATION) / (telling + _PSEUDO_LABELS)
    return np.asarray(np.clip(shrunk, 0, _USUAL_CORRELATION))


def _right_and_seen(votes: Votes, probabilities: Floats) -> tuple[Floats, Floats]:
    return votes.support_by_worker(probabilities), votes.per_worker.astype(float)


def _products(votes: Votes, ability: TaskParameters, accuracy: Floats) -> tuple[Floats, ...]:
    probabilities, tally, expected = posterior(votes, ability), votes.tally(), accuracy[votes.worker]
    squares = votes.support(probabilities) * (1 - 2 * expected) + expected**2
    of_sums = row_sums(
        probabilities * by_row(np.subtract, tally, votes.by_item(votes.weighted(expected))) ** 2
    )
    of_pairs = of_sums - votes.by_item(votes.weighted(votes.weighted(squares)))
    size = row_sums(tally)
    telling = (size - _UNTELLING_LABELS).clip(0)
    shared = telling * of_pairs / (size * (size - 1)).clip(1)
    by_label = votes.item_tasks.of(votes.item).sums(squares)
    return *map(votes.item_tasks.sums, (shared, telling)), by_label, votes.item_tasks.sums(votes.per_item)


def _worth(votes: Votes, sharing: Floats) -> tuple[Floats, Floats]:
    size = votes.per_item if votes.weight is None else votes.by_item(votes.weight)
    tasks = votes.item_tasks
    return tasks.sums(size / (1 + (size - 1).clip(0) * tasks.spread(sharing))), tasks.sums(size > 0)
