"""A task's answers: the leaderboard's fit, and each pair's own answer, worked out when first wanted."""

from dataclasses import dataclass

import numpy as np

from crowdweave.core.caching import cached
from crowdweave.core.kind import Decisions
from crowdweave.core.labels import Task
from crowdweave.engine.run import Run
from crowdweave.engine.shards import Shards
from crowdweave.kinds.pair.sides import LABELS, asked_in
from crowdweave.models.pairs.hints import Heard, start_of, turns_of
from crowdweave.models.pairs.lessons import Lesson, hinted_by, taught
from crowdweave.models.pairs.preferences import Preferred, preferred
from crowdweave.models.pairs.question import Comparisons
from crowdweave.models.pairs.ranks import Leaderboard, leaderboard
from crowdweave.models.pairs.standings import Standings
from crowdweave.numerics.arrays import Floats, Ints, leaders, row_maxima, row_sums, shares, sum_by
from crowdweave.quality.checks import LabelChecks, checks_of

_SURE = 1e-12


@dataclass(frozen=True, eq=False)
class Inference:
    """All that is inferred of one block's pairs. Settling some of them changes none of it.

    `standings`, `board` and `lesson` are the whole task's, and the rest is by the block's items or labels.
    """

    task: Task
    gap: Floats
    standings: Standings
    told: Lesson | None = None
    """The `lesson`, if there are other blocks. A lone block teaches itself."""

    @property
    def asked(self) -> Comparisons:
        return asked_in(self.task)

    @cached
    def checks(self) -> LabelChecks:
        start, usual = start_of(self.standings), checks_of(self.task)
        turn, weight = turns_of(self.asked, start.has_prompts)
        return LabelChecks(usual.layout, turn, weight, usual.on_gold, is_foreseen=start.has_others)

    @property
    def lesson(self) -> Lesson:
        return self.told or self._taught[0]

    @property
    def pairs(self) -> Preferred:
        return self._taught[1]

    @cached
    def _taught(self) -> tuple[Lesson, Preferred]:
        block = Heard(self.asked, self.gap, self.task.is_gold)
        if self.told:
            return self.told, preferred(hinted_by(self.told, block), self.told, Run(threads=1))
        run = self.standings.information.run
        lesson, hinted = taught(Shards([block], run), start_of(self.standings), run)
        return lesson, preferred(hinted.parts[0], lesson, run)

    @cached
    def probabilities(self) -> Floats:
        """Items by outcomes, as sure as any gold that looks drawn at random bears out."""
        power, chances = self.lesson.power, self.pairs.probabilities
        return chances if power == 1 else shares(chances**power)

    @cached
    def board(self) -> Leaderboard:
        return leaderboard(self.standings)

    @cached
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

    @cached
    def probabilities(self) -> Floats:
        """Items by outcomes."""
        table, items = self.inferred.probabilities.copy(), np.flatnonzero(self.known >= 0)
        table[items] = np.eye(len(LABELS))[self.known[items]]
        return table

    @cached
    def decisions(self) -> Decisions:
        leads, tally = leaders(self.probabilities), self.inferred.tally
        chosen = np.arange(len(leads)), leads.argmax(axis=1)
        is_tie, is_overturned = row_sums(leads.astype(np.float32)) > 1, tally[chosen] < row_maxima(tally)
        return Decisions(
            LABELS.gather(chosen[1]), self.probabilities[chosen].clip(0, 1), is_tie, is_overturned
        )
