"""What everyone else says about the item behind each label.

A fit's answers contain the worker's own vote, and no model says how to take it out. So the answers only seed
a confusion table for each worker, and each item is then answered again without one worker at a time.
Tables by label have a row for each class, and lie in memory along their longer side, where numpy is quick.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from crowdweave.core.votes import Pairs, Votes
from crowdweave.numerics.arrays import Floats, Ints, column_sums, row_sums, shares, sum_by
from crowdweave.numerics.logspace import softmax
from crowdweave.quality.checks import LabelChecks

_PSEUDO_LABELS = 8.0
_CELLS_AT_ONCE = 50_000
_FEW_CLASSES = 12
# With more classes a table of the crowd's errors is mostly noise, so they are taken as evenly spread.
_MOST_PATTERNED_CLASSES = 30


class Counts(NamedTuple):
    cells: Floats
    """The pairs of a worker and a label, by true classes."""
    classes: Floats


class Habits(NamedTuple):
    """Each worker's confusions, plus imagined labels at their accuracy, with the crowd's errors."""

    pairs: Pairs
    cells: Floats
    """True classes by pairs."""
    rows: Floats
    """True classes by workers."""
    log_shares: Floats
    crowd: float
    """The accuracy of all labels."""
    errors: Floats | None
    """True classes by labels: where the crowd's wrong labels go. None if evenly."""


def habits_from(counts: Counts, pairs: Pairs, n_workers: int) -> Habits:
    """Smooth the counts, whose cells it writes over."""
    cells, n_classes = counts.cells, len(counts.classes)
    rows, on_diagonal = sum_by(pairs.worker, cells, n_workers), (np.arange(len(cells)), pairs.label)
    agreed = cells[on_diagonal]
    right, seen = sum_by(pairs.worker, agreed, n_workers), row_sums(rows)
    crowd = float((right.sum() + 1 + 1 / n_classes) / (seen.sum() + 2))
    accuracy = ((right + _PSEUDO_LABELS * crowd) / (seen + _PSEUDO_LABELS))[pairs.worker]
    errors, wrong = None, _PSEUDO_LABELS * (1 - accuracy)[:, None]
    if 2 < n_classes <= _MOST_PATTERNED_CLASSES:
        errors = shares((sum_by(pairs.label, cells, n_classes).T + 1) * (1 - np.eye(n_classes)))
    cells += wrong / (n_classes - 1) if errors is None else wrong * errors.T[pairs.label]
    cells[on_diagonal] = agreed + _PSEUDO_LABELS * accuracy
    log_shares = np.log((counts.classes + 1) / (counts.classes + 1).sum())
    return Habits(pairs, by_class(cells), by_class(rows + _PSEUDO_LABELS), log_shares, crowd, errors)


def by_class(table: Floats) -> Floats:
    """Turn a table that has a column for each class."""
    return np.ascontiguousarray(table.T) if table.shape[1] <= _FEW_CLASSES else np.asfortranarray(table.T)


def _columns(table: Floats, places: Ints) -> Floats:
    return table.take(places, axis=1) if table.flags.c_contiguous else table.T.take(places, axis=0).T


@dataclass(frozen=True, eq=False)
class Hearing:
    """One question's labels in one block, and what is believed of their items so far."""

    votes: Votes
    """Its pairs are numbered as in the whole task."""
    checks: LabelChecks
    say: Floats
    """By label: its weight in the answers."""
    probabilities: Floats

    def cells(self, weights: Floats) -> Floats:
        """Count the pairs of a worker and a label, by true classes."""
        from scipy.sparse import csc_array

        votes, pairs = self.votes, self.votes.pairs
        given = csc_array((weights, pairs.code, votes.offsets), (len(pairs.worker), votes.n_items))
        return np.asarray(given @ self.probabilities)

    def counts(self) -> Counts:
        is_labelled = self.checks.layout.per_item > 0
        table = self.probabilities if is_labelled.all() else self.probabilities[is_labelled]
        return Counts(self.cells(self.checks.counted), column_sums(table))

    def swept(self, habits: Habits) -> "Reference":
        """Answer each item again, by the habits that these probabilities gave."""
        layout, mass = self.checks.layout, by_class(self.probabilities)
        new = Reference(
            self.votes, self.checks, self.say, self.probabilities, habits, mass, np.zeros_like(mass)
        )
        for span in new.spans():
            items = np.arange(layout.item[span.start], layout.item[span.stop - 1] + 1)
            items = items[layout.per_item[items] > 0]
            firsts = layout.offsets[items] - span.start
            new.scores[:, items] = np.add.reduceat(new.evidence(span), firsts, axis=1)
        return replace(new, probabilities=self.votes.posterior(new.scores.T + habits.log_shares)[0])


@dataclass(frozen=True, eq=False)
class Reference(Hearing):
    """The classes' probabilities for each label's item, from gold or else from the other workers."""

    habits: Habits
    mass: Floats
    """Classes by items: the probabilities from which the habits were counted."""
    scores: Floats
    """Classes by items: the evidence of all their labels."""

    def evidence(self, labels: slice | Ints) -> Floats:
        """Classes by labels: each one's log chance, by its worker's record on the other items."""
        own = _columns(self.mass, self.checks.layout.item[labels])
        own *= self.checks.counted[labels]
        chance = _columns(self.habits.cells, self.votes.pairs.code[labels])
        seen = _columns(self.habits.rows, self.votes.worker[labels])
        chance -= own
        seen -= own
        chance /= seen
        np.log(np.maximum(chance, 1e-9, out=chance), out=chance)
        chance *= self.say[labels]
        return chance

    def without(self, labels: slice | Ints, evidence: Floats) -> Floats:
        """Classes by labels: the probabilities for their items, with this evidence taken out."""
        items = self.checks.layout.item[labels]
        table = _columns(self.scores, items)
        table -= evidence
        table += self.habits.log_shares[:, None]
        table -= table.max(axis=0)
        np.exp(table, out=table)
        table /= table.sum(axis=0)
        known = np.flatnonzero(self.checks.on_gold[labels])
        table[:, known] = np.arange(len(table))[:, None] == self.votes.gold[items[known]]
        return table

    def blind(self, items: Ints) -> Floats:
        """Items by classes: the probabilities by all of their labels, with their gold hidden."""
        return softmax(self.scores[:, items].T + self.habits.log_shares)[0]

    def stretches(self) -> Iterator[tuple[slice, Floats]]:
        """Runs of labels, each with what the others say about them."""
        for span in self.spans():
            own = self.evidence(span)
            if self.checks.has_repeats:
                _, firsts, turn = np.unique(self.checks.turn[span], return_index=True, return_inverse=True)
                own = np.add.reduceat(own, firsts, axis=1)[:, turn]
            yield span, self.without(span, own)

    def mistakes(self, table: Floats) -> Floats:
        """Classes by labels: what a worker who errs would say, given the probabilities of the truth."""
        if self.habits.errors is None:
            return (1 - table) / (len(table) - 1)
        return np.asarray(np.einsum("kl,kn->ln", self.habits.errors, table))

    def spans(self) -> Iterator[slice]:
        """Whole items, few enough to stay in the cache."""
        layout = self.checks.layout
        marks = np.arange(0, layout.n_labels, max(_CELLS_AT_ONCE // self.votes.n_classes, 1))
        borders = np.append(np.unique(layout.offsets[layout.item[marks]]), layout.n_labels)
        return (slice(*ends) for ends in pairwise(borders))
