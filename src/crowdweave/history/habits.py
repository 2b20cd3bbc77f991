"""What a record of classes shows beyond accuracy, which a batch with few of the worker's labels cannot."""

from collections.abc import Mapping, Sequence

import numpy as np

from crowdweave.core.errors import listed
from crowdweave.core.kind import Scaled, SingleChoice
from crowdweave.core.labels import Task
from crowdweave.core.record import VotesRecord
from crowdweave.history.records import PastTask
from crowdweave.numerics.arrays import Bools, Floats, Ints, ratio, row_sums, sum_by
from crowdweave.numerics.intervals import fisher
from crowdweave.quality.assessment import Assessment
from crowdweave.quality.scale import FOLLOWING
from crowdweave.quality.signs import FEWEST_LABELS, ONE_ANSWER, SURPRISING, Sentences, surprise

Earlier = Sequence[tuple[int, VotesRecord]]
"""Stored tasks with their ages, the newest first. Workers are numbered within the present task."""


def earlier_labels(
    task: Task, stored: Sequence[tuple[int, PastTask]], spellings: Mapping[str, str]
) -> Earlier:
    """Unpack stored tasks, less those with so many classes that only right and wrong were kept."""
    if not isinstance(task.kind, SingleChoice):
        return []
    return [
        (age, record)
        for age, one in sorted(stored, key=lambda own: own[0])
        for record in one.records(spellings)
        if isinstance(record, VotesRecord) and record.counts.shape[1] == len(record.names)
    ]


def one_answer_still(measured: Assessment, earlier: Earlier) -> Sentences:
    """Those who gave one answer throughout their latest batches, whatever the item, and give no other now."""
    if not (earlier and measured.per_worker.any()):
        return {}
    task, said, n_workers = measured.task, measured.graded(_said), len(measured.per_worker)
    answer, goes_on = said.argmax(axis=1), said.max(axis=1) >= ONE_ANSWER * row_sums(said)
    totals, sentences = np.zeros((3, n_workers)), {}
    for _, own in earlier:
        places = np.array([own.names.index(name) if name in own.names else -1 for name in task.votes.names])
        place, n = places[answer[own.worker]], row_sums(own.counts)
        due = own.counts[np.arange(len(place)), place] * (place >= 0)
        totals += [sum_by(own.worker, column, n_workers) for column in (n * (own.label == place), due, n)]
        times, due, n = totals
        goes_on &= times >= ONE_ANSWER * n
        usual = (due + 1) / (n + 2)
        for worker in np.flatnonzero(
            goes_on & (n >= FEWEST_LABELS) & (surprise(times, n, usual) > SURPRISING)
        ):
            sentences[int(worker)] = (
                f"Still gives {listed([task.values[int(answer[worker])]])}, as on "
                f"{times[worker] / n[worker]:.0%} of their latest stored items, where it was the answer "
                f"{usual[worker]:.0%} of the time."
            )
    return sentences


def _said(task: Task, _: object) -> Floats:
    return task.votes.said


def follows_order(task: Task, earlier: Earlier, reach: Ints) -> Bools:
    """Those whose ordinal labels clearly rose with the answers, in the batches within their reach."""
    n_workers = len(reach)
    sums = np.zeros((6, n_workers))
    for age, own in earlier if isinstance(task.kind, Scaled) else ():
        counts, truth = own.counts * (age < reach[own.worker])[:, None], np.arange(len(own.names))
        n, total, square = (row_sums(counts * truth**power) for power in range(3))
        columns = n, n * own.label, n * own.label**2, total, square, total * own.label
        sums += [sum_by(own.worker, column, n_workers) for column in columns]
    n, x, xx, y, yy, xy = sums
    correlation = ratio(
        n * xy - x * y, np.sqrt(((n * xx - x**2) * (n * yy - y**2)).round(6).clip(0)), empty=0
    )
    return fisher(correlation, n)[0] > FOLLOWING
