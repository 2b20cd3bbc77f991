"""What a block holds while its workers are assessed. It is all by label, and never leaves the block."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from crowdweave.core.labels import Task
from crowdweave.numerics.arrays import Bools, Floats
from crowdweave.quality.accuracy import CreditMoments, LabelScores
from crowdweave.quality.checks import LabelChecks, checks_of


class Graded(NamedTuple):
    answers: Any
    """The fit's, or what the kind has made of them."""
    checks: LabelChecks
    credits: CreditMoments = CreditMoments(*np.zeros((5, 0)))
    """The kind fills them in. Once they are summed, only `marks` is kept."""
    marks: LabelScores = LabelScores(*np.zeros((2, 0)))
    is_scored: Bools = np.zeros(0, bool)
    """The labels on which their worker's skill rests."""

    @property
    def weight(self) -> Floats:
        """Each label's weight in its worker's skill."""
        return self.checks.counted * self.is_scored


def ungraded(task: Task, answers: Any, trusts_agreement: bool = True) -> Graded:
    return Graded(answers, replace(checks_of(task), trusts_agreement=trusts_agreement))
