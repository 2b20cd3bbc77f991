"""A task's answers: the leaderboard's fit, and each pair's own answer, worked out when first wanted."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from crowdweave.core.kind import Decisions
from crowdweave.core.labels import Task
from crowdweave.kinds.pair.sides import LABELS
from crowdweave.models.pairs.hints import Start
from crowdweave.models.pairs.preferences import Preferred, preferred, tempered
from crowdweave.models.pairs.question import Comparisons
from crowdweave.models.pairs.ranks import Leaderboard, leaderboard
from crowdweave.models.pairs.standings import Standings
from crowdweave.numerics.arrays import Floats, Ints, leaders, row_maxima, row_sums, sum_by
from crowdweave.quality.checks import LabelChecks, checks_of
from crowdweave.quality.gold import looks_hand_picked

_SURE = 1e-12


@dataclass(frozen=True, eq=False)
class Inference:
    """All that is inferred of a task's pairs. Settling some of them changes none of it."""

    task: Task
    standings: Standings

    @property
    def asked(self) -> Comparisons:
        return cast(Comparisons, self.task.questions[0])

    @cached_property
    def checks(self) -> LabelChecks:
        """A worker's two orders of a pair share one label's weight. With no prompts, each stands alone."""
        asked, usual = self.asked, checks_of(self.task)
        turn = usual.turn if (asked.prompt >= 0).any() else np.arange(asked.n_labels)
        has_both = (np.bincount(turn, asked.shown > 0) > 0) & (np.bincount(turn, asked.shown < 0) > 0)
        weight, has_others = 1 / (1 + has_both[turn]), bool(np.count_nonzero(asked.per_worker) > 1)
        return LabelChecks(usual.layout, turn, weight, usual.on_gold, is_foreseen=has_others)

    @cached_property
    def pairs(self) -> Preferred:
        board, weight = self.standings, self.checks.weight
        start = Start(board.score, board.gap, board.workers.reliability, board.workers.side_bias)
        weight = weight if self.task.is_gold is None else weight * ~self.task.is_gold
        return preferred(self.asked, start, self.checks.turn, weight)

    @cached_property
    def probabilities(self) -> Floats:
        """Items by outcomes, as sure as any gold that looks drawn at random bears out."""
        items = self.task.scored[: 0 if looks_hand_picked(self.task) else None]
        return tempered(self.pairs.probabilities, self.asked.gold, items)

    @cached_property
    def board(self) -> Leaderboard:
        return leaderboard(self.standings)

    @cached_property
    def tally(self) -> Floats:
        """Items by outcomes: the plain vote."""
        asked, n = self.asked, len(LABELS)
        return sum_by(asked.item * n + asked.outcome, self.checks.weight, asked.n_items * n).reshape(-1, n)

    def weigh(self, item: int) -> Floats:
        """Give how far each of an item's labels raised the log odds of what it says.

        One worker's labels are heard together, and share what they add.
        """
        own = np.arange(*self.asked.offsets[item : item + 2])
        said, turn = self.asked.outcome[own], self.checks.turn[own] - self.checks.turn[own[0]]
        chances = np.array([self.pairs.probabilities[item, said], self.pairs.without[own, said]])
        after, before = np.log(chances.clip(_SURE) / (1 - chances).clip(_SURE))
        return np.asarray((after - before) / np.bincount(turn)[turn])


@dataclass(frozen=True, eq=False)
class Preferences:
    """The answers of the kind."""

    inferred: Inference
    known: Ints
    """By item: the outcome that gold or a reviewer gives, or -1."""

    @property
    def fitted(self) -> Standings:
        return self.inferred.standings

    @cached_property
    def probabilities(self) -> Floats:
        """Items by outcomes."""
        table, items = self.inferred.probabilities.copy(), np.flatnonzero(self.known >= 0)
        table[items] = np.eye(len(LABELS))[self.known[items]]
        return table

    @cached_property
    def decisions(self) -> Decisions:
        leads, tally = leaders(self.probabilities), self.inferred.tally
        chosen = np.arange(len(leads)), leads.argmax(axis=1)
        is_tie, is_overturned = row_sums(leads.astype(np.float32)) > 1, tally[chosen] < row_maxima(tally)
        return Decisions(
            LABELS.gather(chosen[1]), self.probabilities[chosen].clip(0, 1), is_tie, is_overturned
        )
