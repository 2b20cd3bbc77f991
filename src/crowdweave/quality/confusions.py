"""Which classes each worker mistakes for which, and which they lean toward."""

from typing import Any, NamedTuple

import numpy as np

from crowdweave.core.errors import listed
from crowdweave.core.fit import Columns
from crowdweave.core.labels import Task, Total
from crowdweave.core.votes import Pairs
from crowdweave.numerics.arrays import Floats, Ints, column_sums, compact, ratio, row_sums, sum_by
from crowdweave.quality.checks import backing
from crowdweave.quality.graded import Graded
from crowdweave.quality.signs import FEWEST_LABELS, Sentences, surprise

_FEWEST_MISTAKES = 5
_SURPRISING = 7.0
_LEANING = 4.0
_LEAST_LEAN = 0.05


class Favourites(NamedTuple):
    """A row for each worker who leans toward a class."""

    worker: Ints
    label: Ints
    share: Floats
    """Of their labels, those that are this class."""
    others_share: Floats
    """The same for gold or the other workers, on the same items."""


def worker_confusions(graded: Total, pairs: Pairs, accuracy: Floats) -> Columns:
    """How often each worker is expected to have given `label` for `truth`, beside the rest."""
    known, guessed, n = graded(_truths)
    cells = _truths_behind(known, guessed, n, pairs, accuracy)
    rows, alike = sum_by(pairs.worker, cells, len(accuracy)), sum_by(pairs.label, cells, cells.shape[1])
    pair, truth = np.nonzero(cells >= 0.5 - 5e-10)
    is_mistake = pairs.label[pair] != truth
    pair, truth = pair[is_mistake], truth[is_mistake]
    worker, label, count = pairs.worker[pair], pairs.label[pair], cells[pair, truth]
    seen = rows[worker, truth]
    theirs = ratio(alike[label, truth] - count, (column_sums(rows)[truth] - seen).round(9)).clip(0, 1)
    columns = {
        "worker": worker,
        "truth": truth,
        "label": label,
        "count": count.round(1),
        "out_of": seen.round(1),
    }
    order = np.lexsort((-columns["count"], worker))
    return {name: values[order] for name, values in {**columns, "others_share": theirs}.items()}


def _truths(task: Task, own: Graded) -> tuple[Any, Floats, Floats]:
    """Count the pairs by true classes, sparsely on gold and then elsewhere, and each worker's labels."""
    from scipy.sparse import csr_array

    (reference,), weight, on_gold = own.answers.references, own.weight, own.checks.on_gold
    votes = reference.votes
    places = votes.pairs.code[on_gold], votes.gold[task.layout.item[on_gold]]
    known = csr_array((weight[on_gold], places), (len(votes.pairs.worker), votes.n_classes))
    return known, reference.cells(weight * ~on_gold), task.layout.by_worker(weight)


def _truths_behind(known: Any, cells: Floats, n: Floats, pairs: Pairs, accuracy: Floats) -> Floats:
    """The pairs of a worker and a label, by true classes: the expected counts. It writes over `cells`.

    To count every difference from the others would charge a good worker with their errors. So beyond gold, a
    worker has as many mistakes as their accuracy says, and they go where the truth most likely differs.
    """
    on_diagonal, given = (np.arange(len(cells)), pairs.label), row_sums(cells)
    cells[on_diagonal] = 0
    wrong, due = row_sums(cells), (1 - np.nan_to_num(accuracy, nan=1)) * n
    (pair, truth), count = (known := known.tocoo()).coords, known.data
    due -= sum_by(pairs.worker[pair], count * (truth != pairs.label[pair]), len(n))
    factor = ratio(due.clip(0), sum_by(pairs.worker, wrong, len(n)), empty=0)[pairs.worker]
    factor = np.minimum(factor, ratio(given, wrong, empty=0))
    cells *= factor[:, None]
    cells[on_diagonal] = given - wrong * factor
    cells[pair, truth] += count
    return cells


def favourites_of(graded: Total, accuracy: Floats) -> Favourites:
    """Who gives a class clearly more often than their accuracy explains, and than the others do."""
    given, expected, variance = graded(_uses, np.nan_to_num(accuracy))
    excess, n = given - expected, row_sums(given)
    if (is_known := n >= FEWEST_LABELS - 1e-9).any():
        # What everyone gives too often is a fault in the classes' estimated shares.
        excess -= n[:, None] * np.median(excess[is_known] / n[is_known, None], axis=0)
    excess = excess.clip(0)
    # Bernstein's bound, as minus its logarithm.
    odd = ratio(excess**2, 2 * (variance + excess / 3), empty=0) * (excess >= _LEAST_LEAN * n[:, None])
    who = np.flatnonzero((odd.max(axis=1) > _LEANING + np.log(odd.shape[1] - 1)) & ~np.isnan(accuracy))
    label = odd.argmax(axis=1)
    theirs = graded(_backing, who, label) if len(who) else np.zeros(0)
    label = label[who]
    is_own = given[who, label] - theirs > excess[who, label] / 2
    return Favourites(
        *(column[is_own] for column in (who, label, given[who, label] / n[who], theirs / n[who]))
    )


def _uses(task: Task, own: Graded, accuracy: Floats) -> Floats:
    """Workers by classes: how often each was given, how often it was to be expected, and the variance."""
    (reference,), weight, n_workers = own.answers.references, own.weight, task.layout.n_workers
    votes = reference.votes
    given, expected, variance = uses = np.zeros((3, n_workers, votes.n_classes))
    for span, truth in reference.stretches():
        right = accuracy[worker := votes.worker[span]]
        chances = right * truth + (1 - right) * reference.mistakes(truth)
        weighted = chances * weight[span]
        _add_columns(expected, worker, weighted)
        _add_columns(variance, worker, weighted * (1 - chances))
    given[votes.pairs.worker, votes.pairs.label] = sum_by(votes.pairs.code, weight, len(votes.pairs.label))
    return uses


def _add_columns(table: Floats, worker: Ints, columns: Floats) -> None:
    """Add each column to its worker's row, at a cost that does not grow with the crowd."""
    if columns.flags.c_contiguous:
        for total, own in zip(table.T, columns, strict=True):
            # On a type that has been through pickle, `at` takes twenty times as long.
            np.add.at(total, worker, np.asarray(own, float).view(float))
    else:
        members, seat = compact(worker, len(table))
        table[members] += sum_by(seat, columns.T, len(members))


def _backing(task: Task, own: Graded, who: Ints, favourite: Ints) -> Floats:
    """For these workers: how often gold, or else a share of the others, gave their favourite class."""
    rows = np.flatnonzero(np.isin(task.layout.worker, who, kind="table"))
    worker = task.layout.worker[rows]
    theirs = own.weight[rows] * backing(task, own.checks, rows, favourite[worker])
    return sum_by(worker, theirs, len(favourite))[who]


def leanings(task: Task, favourites: Favourites) -> Sentences:
    return {
        int(worker): f"Leans toward {listed([task.values[int(label)]])}: gave it on {share:.0%} of items, "
        f"where others or gold gave it on {theirs:.0%}."
        for worker, label, share, theirs in zip(*favourites, strict=True)
    }


def habits(task: Task, confusions: Columns) -> Sentences:
    """Each worker's most telling mistake, where they make it clearly more often than the rest."""
    count, seen, theirs = confusions["count"], confusions["out_of"], confusions["others_share"]
    odd = surprise(count, seen, np.nan_to_num(theirs, nan=1).clip(0.01)) * (count >= _FEWEST_MISTAKES)
    rows = np.flatnonzero((odd > _SURPRISING) & (count > 1.5 * theirs * seen))
    names = [listed([value]) for value in task.values] if len(rows) else []
    return {
        int(confusions["worker"][row]): f"Gave {names[confusions['label'][row]]} for "
        f"{names[confusions['truth'][row]]} on about {count[row]:,.0f} of {seen[row]:,.0f} items "
        f"(others: {theirs[row]:.0%})."
        for row in rows[np.argsort(odd[rows], kind="stable")]
    }
