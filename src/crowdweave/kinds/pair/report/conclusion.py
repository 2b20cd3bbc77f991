"""Who leads, for the report's first screen and for a terminal."""

from functools import cached_property

import numpy as np

from crowdweave.core.errors import counted
from crowdweave.kinds.pair.answers import Inference
from crowdweave.kinds.pair.prompts import stands_in
from crowdweave.models.pairs.forecast import beats
from crowdweave.numerics.arrays import Ints
from crowdweave.report.capabilities import Conclusion
from crowdweave.report.conclusions import ANCHOR
from crowdweave.report.task_view import TaskView
from crowdweave.view.page import Stat, Step
from crowdweave.view.words import joined, percent, quoted, shown

_LONGEST_NAME, _MOST_LISTED = 40, 5
_FEW_RECURRING = 0.1


class Ranking:
    """A task's leaderboard, with its candidates' names."""

    def __init__(self, view: TaskView) -> None:
        self.inferred: Inference = view.fit.answers.inferred
        self.standings, self.board = self.inferred.standings, self.inferred.board
        self.names, self.n_groups = view.task.survey.names, int(self.standings.group.max()) + 1

    @cached_property
    def order(self) -> Ints:
        """The candidates by group, the largest first, and then by rank."""
        return np.lexsort((self.board.rank, self.standings.group))

    @cached_property
    def largest(self) -> Ints:
        """The largest group, by rank."""
        return np.asarray(self.order[self.standings.group[self.order] == 0])

    @cached_property
    def leaders(self) -> Ints:
        """Those of the largest group who may be first."""
        return np.asarray(self.largest[self.board.tied_for_first[self.largest]])

    def name(self, candidate: int | np.integer) -> str:
        return shown(self.names[int(candidate)], _LONGEST_NAME)

    def listed(self, candidates: Ints, most: int = 4) -> str:
        names = [quoted(self.name(own)) for own in candidates[:most]]
        return joined(names + [""] * (len(candidates) - len(names)), most)


def are_mere_answers(view: TaskView) -> bool:
    """Whether nearly every candidate belongs to one prompt, as in preference data that names no systems."""
    is_split = view.fit.answers.fitted.group.any()
    return bool(is_split and (view.total(stands_in).by_candidate > 1).mean() < _FEW_RECURRING)


def conclusion_of(view: TaskView) -> Conclusion:
    ranking = Ranking(view)
    crowd, (first, second) = counted(len(ranking.names), "candidate"), ranking.largest[:2]
    leaders, leader = ranking.leaders, quoted(ranking.name(first))
    top = ", ".join(
        f"{ranking.name(own)} {ranking.standings.score[own]:+z.2f}" for own in ranking.largest[:_MOST_LISTED]
    )
    top += ", ..." * (len(ranking.largest) > _MOST_LISTED)
    if ranking.n_groups > 1:
        headline = f"{crowd} fall into {ranking.n_groups:,} groups that never met"
        text = f"They cannot be ranked against each other. {leader} scores highest in the largest."
        step = Step("Join the groups", "For one ranking, compare some candidates across groups.", ANCHOR)
        lines = headline, f"scores in the largest group: {top}"
        return Conclusion(
            headline, Stat("Groups that never met", f"{ranking.n_groups:,}", text), lines, [step]
        )
    if len(leaders) == 1:
        chance = percent(beats(ranking.standings, first[None], second[None])[0])
        text = (
            f"A reliable worker who picks one prefers it to the next, {quoted(ranking.name(second))}, about "
        )
        stat = Stat("First place", shown(ranking.name(first), 24), f"{text}{chance} of the time.")
        headline = f"{leader} is first of {crowd}"
        return Conclusion(headline, stat, [headline, f"scores: {top}"])
    some = "All" if len(leaders) == len(ranking.names) else f"{len(leaders):,} of"
    headline = f"{some} {crowd} are tied for first".replace("All 2 ", "Both ")
    chance = percent(ranking.board.p_first[first])
    text = f"{ranking.listed(leaders, 3)}. The chance that {leader} is the best is about {chance}."
    step = Step("Settle first place", "Choose the next comparisons with", ANCHOR, "plan --top 1 --budget N")
    stat = Stat("Tied for first", f"{len(leaders):,}", text)
    return Conclusion(headline, stat, [headline, f"scores: {top}"], [step])
