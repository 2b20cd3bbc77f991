"""The default model of pairs."""

from collections.abc import Sequence

from crowdweave.core.fit import Fit
from crowdweave.engine.run import Run
from crowdweave.models.base import Specialist
from crowdweave.models.pairs.joint import fit_standings
from crowdweave.models.pairs.question import Comparisons, Gaps


def fit_pairs(tasks: Sequence[Comparisons], run: Run) -> Fit[Gaps]:
    return Fit(tuple(fit_standings(tasks, run)))


_METHOD = (
    "a model of paired comparisons (Bradley and Terry, 1952) with ties (Davidson, 1970), in which each worker"
    " has a reliability and a side bias, and may be guessing, one-sided or reversed"
)
_WORKS = (
    "Bradley, R. A. and Terry, M. E. (1952). Rank analysis of incomplete block designs: I. The method of "
    "paired comparisons. Biometrika, 39.",
    "Davidson, R. R. (1970). On extending the Bradley-Terry model to accommodate ties in paired comparison "
    "experiments. Journal of the American Statistical Association, 65.",
)
SPECIALIST = Specialist(Comparisons, fit_pairs, _METHOD, _WORKS)
