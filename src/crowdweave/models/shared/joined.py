"""Several tasks as one set of flat arrays, for the samplers.

A cell is one worker in one task. An option is a class that somebody, or the gold, gave to an item. The
classes that nobody gave are alike but for their shares, so a sweep's cost does not grow with the classes.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crowdweave.core.fit import TaskFit
from crowdweave.core.votes import NO_GOLD, Votes
from crowdweave.engine.chains import Posterior
from crowdweave.models.shared.start import start_of
from crowdweave.numerics.arrays import Floats, Ints, compact, leaders, offsets_of, row_maxima, shares

# A lead within this many Monte Carlo errors, on a tied vote, is the sampler's noise.
_NOISE = 4
# Unsigned, so that the kernels need not check each index for counting from the end.
_INDEX = np.uint32


class Flat(NamedTuple):
    """What the kernels read."""

    label_offsets: Ints
    """By item."""
    option_offsets: Ints
    """By item."""
    n_classes: Ints
    """By item."""
    gold: Ints
    """By item: an option, or NO_GOLD."""
    option: Ints
    """By label."""
    cell: Ints
    """By label."""
    option_class: Ints
    """By option, with classes numbered over all tasks."""


class Joined:
    def __init__(self, tasks: Sequence[Votes]) -> None:
        self.tasks = tasks
        self.item_offsets = offsets_of(np.array([votes.n_items for votes in tasks]))
        self.cell_offsets = offsets_of(np.array([votes.n_workers for votes in tasks]))
        self.class_offsets = offsets_of(np.array([votes.n_classes for votes in tasks]))
        self.item_task, self.cell_task, self.class_task = (
            np.repeat(np.arange(len(tasks)), np.diff(offsets))
            for offsets in (self.item_offsets, self.cell_offsets, self.class_offsets)
        )
        self.n_items, self.n_labels = len(self.item_task), sum(votes.n_labels for votes in tasks)
        members = np.concatenate([votes.members for votes in tasks])
        self.members, self.cell_worker = compact(members, int(members.max()) + 1)
        self.cell_labels = np.concatenate([votes.per_worker for votes in tasks])
        self.cell_classes = np.diff(self.class_offsets)[self.cell_task]
        self.flat = self._flatten()
        self.label_item, self.option_item = (
            np.repeat(np.arange(self.n_items, dtype=_INDEX), np.diff(offsets))
            for offsets in (self.flat.label_offsets, self.flat.option_offsets)
        )
        self.wrong_ways = self.flat.n_classes[self.label_item] - 1.0

    def _flatten(self) -> Flat:
        def by_label(values: list[Ints], offsets: Ints) -> Ints:
            return np.concatenate([own + first for own, first in zip(values, offsets, strict=False)])

        tasks, width = self.tasks, int(self.class_offsets[-1])
        item = by_label([votes.item for votes in tasks], self.item_offsets)
        given = item * width + by_label([votes.label for votes in tasks], self.class_offsets)
        gold = np.concatenate([votes.gold for votes in tasks])
        known = np.flatnonzero(gold != NO_GOLD)
        true = known * width + gold[known] + self.class_offsets[self.item_task[known]]
        keys, option = np.unique(np.concatenate([given, true]), return_inverse=True)
        gold[known] = option[len(given) :]
        columns = Flat(
            label_offsets=offsets_of(np.bincount(item, minlength=self.n_items)),
            option_offsets=offsets_of(np.bincount(keys // width, minlength=self.n_items)),
            n_classes=np.diff(self.class_offsets)[self.item_task],
            gold=gold,
            option=option[: len(given)],
            cell=by_label([votes.worker for votes in tasks], self.cell_offsets),
            option_class=keys % width,
        )
        # One type for every input, so that the kernels compile once.
        return Flat(*(column.astype(_INDEX) for column in columns))._replace(gold=gold.astype(np.int64))

    def items_of(self, values: Floats) -> list[Floats]:
        return np.split(values, self.item_offsets[1:-1])

    def even_shares(self) -> Floats:
        return np.asarray(1 / np.diff(self.class_offsets)[self.class_task])

    def starting_accuracy(self) -> Floats:
        """Each cell's agreement with the starting vote, drawn a little toward chance."""
        right = np.concatenate([votes.support_by_worker(start_of(votes)) for votes in self.tasks])
        return np.asarray((right + 2 / self.cell_classes) / (self.cell_labels + 2))

    def fits(
        self, posterior: Posterior, class_shares: Floats, ability: Floats
    ) -> tuple[TaskFit[Floats], ...]:
        """Give each task's fit, from the mean chance of each option and the ability of each cell."""
        fits, abilities = [], np.split(ability, self.cell_offsets[1:-1])
        for index, votes in enumerate(self.tasks):
            offsets = self.flat.option_offsets[self.item_offsets[index] : self.item_offsets[index + 1] + 1]
            own, classes = slice(offsets[0], offsets[-1]), slice(*self.class_offsets[index : index + 2])
            item = np.repeat(np.arange(votes.n_items), np.diff(offsets))
            places = item, self.flat.option_class[own] - classes.start
            chance, error = posterior.mean["chance"][own], posterior.error["chance"][own]
            table = np.tile(class_shares[classes], (votes.n_items, 1))
            table[places] = 0
            table = shares(table) * (1 - np.bincount(item, chance, votes.n_items)).clip(0)[:, None]
            table[places] = chance
            noise = np.zeros(votes.n_items)
            np.maximum.at(noise, item, error)
            answers = shares(_level_ties(votes, table, 2 * _NOISE * noise))
            fits.append(TaskFit(answers, abilities[index], posterior.ending, posterior.facts))
        return tuple(fits)


def _level_ties(votes: Votes, table: Floats, noise: Floats) -> Floats:
    """Where the vote is tied and the lead is noise, share it evenly, so that the tie is flagged."""
    level = leaders(votes.tally()) & (table >= (row_maxima(table) - noise)[:, None])
    total, count = (table * level).sum(axis=1, keepdims=True), level.sum(axis=1, keepdims=True)
    return np.where(level, total / count.clip(1), table)
