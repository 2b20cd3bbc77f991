"""What only comparisons show of a worker: a favourite side, reversed choices, and verdicts that flip."""

from typing import NamedTuple

import numpy as np

from crowdweave.core.errors import counted
from crowdweave.kinds.pair.answers import Inference
from crowdweave.kinds.pair.sides import LABELS, SIDES
from crowdweave.models.pairs.census import Census
from crowdweave.models.pairs.question import LEFT, RIGHT, Comparisons
from crowdweave.numerics.arrays import Floats, compact, ratio, row_sums, sum_by
from crowdweave.quality.accuracy import skill_from
from crowdweave.quality.assessment import Assessment
from crowdweave.quality.signs import FEWEST_LABELS, ONE_ANSWER, SURPRISING, Sentences, surprise

# In standard errors. A guesser's luck goes this far once in a hundred.
_CLEARLY = 2.3
_ONE_SIDED = 0.9
_NOTABLE_LEAN = 0.1
_SELDOM = 0.6


class Sided(NamedTuple):
    """By worker: sums over the labels whose order of showing is known."""

    n_labels: Floats
    n_choices: Floats
    picked: Floats
    """The choices of what was shown on the left."""
    due: Floats
    """As many as the pairs explain."""
    n_both: Floats
    """The pairs seen in both orders."""
    flipped: Floats
    """Those of them on which the verdicts differ."""
    n_anew: Floats
    """The pairs seen more than twice."""


def sided_in(inferred: Inference) -> Sided:
    asked = inferred.asked
    is_choice = (asked.outcome <= RIGHT) & (asked.shown != 0)
    lefts = (
        np.where(asked.shown > 0, own, 1 - own) for own in (asked.outcome == LEFT, inferred.pairs.left_chance)
    )
    by_label = asked.shown != 0, is_choice, *(is_choice * own for own in lefts)
    return Sided(*map(asked.by_worker, by_label), *_in_both_orders(asked))


def _in_both_orders(asked: Comparisons) -> list[Floats]:
    turns, turn = compact(asked.item * asked.n_workers + asked.worker, asked.n_items * asked.n_workers)
    cell = turn * len(LABELS) + asked.outcome
    one, other = (
        sum_by(cell, asked.shown == order, len(turns) * len(LABELS)).reshape(-1, len(LABELS))
        for order in (1, -1)
    )
    meetings = row_sums(one) * row_sums(other)
    by_turn = meetings > 0, 1 - ratio(row_sums(one * other), meetings, empty=1), np.bincount(turn) > 2
    return [sum_by(turns % asked.n_workers, own, asked.n_workers) for own in by_turn]


def sides(sums: Sided) -> tuple[Sentences, Sentences]:
    """Find who nearly always picks one side, and who only leans to one, beyond what their pairs explain."""
    n = sums.n_choices
    picked, due = ratio(sums.picked, n, empty=0.5), ratio(sums.due, n, empty=0.5)
    side = (picked < 0.5).astype(int)
    picked, due = np.where(side, 1 - picked, picked), np.where(side, 1 - due, due)
    is_clear = (n >= FEWEST_LABELS) & (surprise(picked * n, n, due) > SURPRISING)
    one_sided, leaning = dict[int, str](), dict[int, str]()
    for worker in np.flatnonzero(is_clear & (picked - due >= _NOTABLE_LEAN)).tolist():
        evidence = (
            f"picked the {SIDES[side[worker]]} in {picked[worker]:.0%} of {n[worker]:,.0f} choices, where "
            f"the pairs explain {due[worker]:.0%}."
        )
        if picked[worker] >= _ONE_SIDED:
            one_sided[worker] = f"One-sided: {evidence}"
        else:
            leaning[worker] = f"Leans to a side: {evidence}"
    return one_sided, leaning


def reversed_in(measured: Assessment) -> Sentences:
    """Find who does so much worse than guessing that a guesser's luck cannot explain it."""
    is_reversed = (skill_from(measured.credit, _CLEARLY).high < measured.chance) & ~measured.is_deadlocked
    said = "Reversed: picks the worse side more often than a guesser, and may have misread the question."
    return dict.fromkeys(np.flatnonzero(is_reversed & (measured.n_compared >= FEWEST_LABELS)).tolist(), said)


def never_choosing(census: Census) -> Sentences:
    """Find who nearly always says tie or both bad, where the other workers seldom do."""
    n, draws = row_sums(census.said), row_sums(census.said[:, RIGHT + 1 :])
    others = (draws.sum() - draws + 1) / (n.sum() - n + 2)
    is_odd = (draws >= ONE_ANSWER * n) & (others < _SELDOM) & (surprise(draws, n, others) > SURPRISING)
    return {
        worker: f"Picked no side in {draws[worker]:,.0f} of {counted(int(n[worker]), 'comparison')}, where "
        f"the others do so in {others[worker]:.0%}."
        for worker in np.flatnonzero(is_odd & (n >= FEWEST_LABELS)).tolist()
    }


def flips(sums: Sided, has_prompts: bool) -> tuple[Floats, Floats]:
    """By worker: the share of the pairs seen in both orders on which their verdicts differ, and how many.

    With no prompts, two candidates who meet a worker more than twice are taken to answer anew each time.
    """
    n_both = sums.n_both * (has_prompts or sums.n_anew == 0)
    return ratio(sums.flipped, n_both), n_both
