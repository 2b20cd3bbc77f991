"""Everything that is measured about a task's workers, before any verdict is drawn from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from crowdweave.core.fit import Columns
from crowdweave.core.labels import Task, Total
from crowdweave.numerics.arrays import Bools, Floats, Ints
from crowdweave.quality.accuracy import CreditMoments, Skill, typical_of
from crowdweave.quality.confusions import Favourites
from crowdweave.quality.misses import Trial
from crowdweave.quality.raters import Leaning
from crowdweave.quality.shift import Clues
from crowdweave.quality.signs import FEWEST_LABELS, Sentences


class Finding(NamedTuple):
    """Something seen in some workers, and the mildest verdict that they can then get."""

    sentences: Sentences
    verdict: int


@dataclass(frozen=True, eq=False, kw_only=True)
class Assessment:
    """Tables by worker, numbered within the task. What does not suit the task's kind is None."""

    task: Task
    graded: Total
    """Its blocks hold `Graded`: all that is known by label."""
    per_worker: Ints
    trusts_agreement: bool
    """False where the workers agree only by chance."""
    chance: float
    """A guesser's accuracy."""
    skill: Skill
    """As if workers erred independently. It serves to compare them, with one another and over time."""
    credit: CreditMoments
    """Summed over the labels on which the skill rests."""
    n_compared: Floats
    """The items on which each worker met gold or another worker, less gold that is set aside."""
    n_gold: Floats
    gold_right: Floats
    exposure: Floats
    """The share of each worker's skill that rests on agreement, and not on gold."""
    is_duel: bool
    """Whether only two workers are held against each other."""
    has_seconds: bool
    has_times: bool
    trial: Trial
    gold_is_picked: bool = False
    totals: tuple[CreditMoments, CreditMoments] | None = None
    """Each worker's credits on gold and by agreement, where the gold is fit to weigh more than its share."""
    clarity: Floats | float = 1
    """For numbers: the factor by which noise in the others' ratings lowers each correlation."""
    leaning: Leaning | None = None
    follows_order: Bools | bool = False
    """The workers whose ordinal labels clearly rise with the others', even if they seldom match."""
    confusions: Columns | None = None
    favourites: Favourites | None = None
    shared_errors: Columns | None = None
    figures: Columns | None = None
    """The kind's own columns for the table of workers."""
    findings: Sequence[Finding] = ()
    """What the kind itself has seen in some workers."""
    finds_one_answer: bool = False
    """Whether those findings cover the workers who always say the same."""
    one_answer: tuple[Sentences, Sentences] | None = None
    """Who always says the same, if the kind has had to look already."""

    def detached(self) -> "Assessment":
        """Keep only the tables, which outlive a cluster."""
        return replace(self, graded=Total())

    @property
    def worst(self) -> int:
        """The lowest that a figure can be."""
        return -1 if self.task.kind.skill.is_correlation else 0

    @cached_property
    def is_deadlocked(self) -> Bools:
        """The workers in a duel who have too little gold to settle it."""
        return self.is_duel & (self.n_gold < FEWEST_LABELS)

    @cached_property
    def clues(self) -> Clues:
        lead = max(typical_of(self.skill, self.chance).mean - self.chance, 0)
        return Clues(1 - lead / (1 - self.chance), self.trial.likelihood)
