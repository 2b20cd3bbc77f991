"""What the rest of a task says of each pair, before the pair's own labels are heard.

A candidate's score holds the very labels that it would be a prior for. So each score is worked out again
without them, by one Newton step. What the same workers said of that candidate on that prompt, or in the same
ranking, goes too: a worker who is wrong but consistent would vouch for themselves.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from crowdweave.engine.run import Run
from crowdweave.models.pairs.question import BOTH_BAD, LEFT, OUTCOMES, RIGHT, TIE, Comparisons
from crowdweave.models.pairs.standings import Standings
from crowdweave.numerics.arrays import Bools, Floats, Ints, compact, ratio, sum_by
from crowdweave.numerics.logspace import sigmoid

NO_SIDE = TIE, BOTH_BAD
_PSEUDO_LABELS = 4
_LEAST_VARIANCE = 0.25


class Start(NamedTuple):
    """What the leaderboard has found."""

    score: Floats
    """By candidate."""
    reliability: Floats
    """By worker, as are the next two."""
    side_bias: Floats
    per_worker: Ints
    has_prompts: bool

    @property
    def has_others(self) -> bool:
        return bool(np.count_nonzero(self.per_worker) > 1)


def start_of(board: Standings) -> Start:
    workers, census = board.workers, board.census
    return Start(board.score, workers.reliability, workers.side_bias, census.per_worker, census.has_prompts)


class Heard(NamedTuple):
    """One block of items."""

    asked: Comparisons
    gap: Floats
    """By item: the left's lead in log odds, with what the controls add."""
    is_gold: Bools | None = None
    """The labels that are themselves gold, and so count for nothing."""


class Weighed(NamedTuple):
    asked: Comparisons
    gap: Floats
    turn: Ints
    """By label: it numbers each worker's labels on each item, which share one label's weight."""
    weight: Floats


def turns_of(asked: Comparisons, has_prompts: bool) -> tuple[Ints, Floats]:
    """A worker's two orders of a pair share one label's weight. With no prompts, each stands alone."""
    if not has_prompts:
        return np.arange(asked.n_labels), np.ones(asked.n_labels)
    turn = np.cumsum((np.diff(asked.worker, prepend=-1) | np.diff(asked.item, prepend=-1)) != 0) - 1
    has_both = (np.bincount(turn, asked.shown > 0) > 0) & (np.bincount(turn, asked.shown < 0) > 0)
    return turn, 1 / (1 + has_both[turn])


def weighed(block: Heard, has_prompts: bool) -> Weighed:
    turn, weight = turns_of(block.asked, has_prompts)
    return Weighed(block.asked, block.gap, turn, weight if block.is_gold is None else weight * ~block.is_gold)


class Hints(NamedTuple):
    """By item."""

    lead: Floats
    """The left's lead on the board, and then its further lead on this prompt."""
    no_side: Floats
    """For a tie and for both bad: 1, how often others say so here, and the two candidates' mean score."""


class Habits(NamedTuple):
    odds: Floats
    """By worker: their log odds of a tie, and of both bad, against one given side."""
    are_said: Bools
    """For each of the two: whether anybody says it."""


def said_in(block: Weighed) -> Floats:
    """Give workers by outcomes: the weight of their labels."""
    asked, n = block.asked, len(OUTCOMES)
    return sum_by(asked.worker * n + asked.outcome, block.weight, asked.n_workers * n).reshape(-1, n)


def habits_of(said: Floats) -> Habits:
    crowd = said.sum(axis=0) + np.array([1, 1, 1e-6, 1e-6])
    usual = said + _PSEUDO_LABELS * crowd / crowd.sum()
    odds = np.log(usual[:, NO_SIDE] / usual[:, [LEFT, RIGHT]].mean(axis=1, keepdims=True))
    return Habits(odds, np.asarray(said[:, NO_SIDE].any(axis=0)))


class Apart(NamedTuple):
    """A block's sums for its hints. Each is over the other labels on a candidate, or on it and a prompt."""

    block: Weighed
    own: list[Floats]
    """By figure, sides by items: what needs no other block."""
    by_candidate: Floats
    """Figures by candidates: this block's share of the rest."""


def apart(block: Weighed, start: Start, habits: Habits, run: Run) -> Apart:
    asked, gap, _, weight = block
    item, slope = asked.item, start.reliability[asked.worker]
    chance = sigmoid(slope * gap[item] + start.side_bias[asked.worker] * asked.shown)
    won = np.array([1, 0, 0.5, 0.5])[asked.outcome]
    precision, surprise = weight * slope**2 * chance * (1 - chance), weight * slope * (won - chance)
    pull = precision * start.score[np.stack([asked.left, asked.right])][:, item]
    pull += np.stack([surprise, -surprise])

    sitting = _sittings(asked, start.has_others)
    overall, here = run.map(partial(_Others, asked, sitting), (np.full(asked.n_items, -1), asked.prompt))
    # Labels on one pair share its quirks, so many say little more of a candidate than a few.
    damping = 1 / (1 + asked.by_item(precision))[item]
    figures = [(overall, pull), (overall, precision), (here, damping * pull), (here, damping * precision)]
    usual = np.exp(habits.odds) / (2 + np.exp(habits.odds).sum(axis=1, keepdims=True))
    for place in np.flatnonzero(habits.are_said):
        said, expected = asked.outcome == NO_SIDE[place], usual[asked.worker, place]
        figures += [(here, damping * weight * said), (here, damping * weight * expected)]
    own, by_candidate = zip(*run.map(lambda figure: figure[0](figure[1]), figures), strict=True)
    return Apart(block, list(own), np.array(by_candidate))


def hints_of(sums: Apart, by_candidate: Floats, start: Start, habits: Habits) -> Hints:
    """`by_candidate` is that of all the blocks."""
    asked, gap, *_ = sums.block
    candidate, has_no_prompt = np.stack([asked.left, asked.right]), asked.prompt < 0
    pull, precision = (own + rest[candidate] for own, rest in zip(sums.own[:2], by_candidate, strict=False))
    here = sums.own[2:]
    if has_no_prompt.any():
        here = [
            own + rest[candidate] * has_no_prompt for own, rest in zip(here, by_candidate[2:], strict=True)
        ]
    score = pull / (precision + 1 / max(start.score.var(), _LEAST_VARIANCE))
    controlled = gap - start.score[asked.left] + start.score[asked.right]
    suits = (here[0] - here[1] * score) / (here[1] + 1)
    lead = np.column_stack([score[0] - score[1] + controlled, suits[0] - suits[1]])
    no_side = np.zeros((asked.n_items, len(NO_SIDE), 3))
    no_side[:, :, 0], no_side[:, :, 2] = 1, score.mean(axis=0)[:, None]
    for place, said, expected in zip(np.flatnonzero(habits.are_said), here[2::2], here[3::2], strict=True):
        no_side[:, place, 1] = np.log(ratio(said + 1, expected + 1)).sum(axis=0)
    return Hints(lead, no_side)


def _sittings(asked: Comparisons, has_others: bool) -> Ints:
    """Number the labels that one worker gave on one prompt, or in one ranking. One that is alone gets -1."""
    prompt = asked.prompt[asked.item]
    is_seated = (prompt >= 0) & has_others
    own = np.where(is_seated, asked.n_labels + prompt * asked.n_workers + asked.worker, asked.ballot)
    _, sitting, sizes = np.unique(own, return_inverse=True, return_counts=True)
    return np.where((own >= 0) & (sizes[sitting] > 1), sitting, -1)


class _Others:
    """Sums a figure over each side's group, less the sittings that the item's own labels are part of."""

    def __init__(self, asked: Comparisons, sitting: Ints, prompt: Ints) -> None:
        """A group is a candidate on an item's `prompt`. Those on -1 span blocks. `sitting` is by label."""
        seat = (prompt + 1) * asked.n_candidates + np.stack([asked.left, asked.right])
        seats, group = compact(seat.ravel(), int(seat.max(initial=0)) + 1)
        group, self.spanning = group.reshape(2, -1), seats[seats < asked.n_candidates]
        self.asked, self.group, self.of_label = asked, group, group[:, asked.item].ravel()
        self.n_groups = int(group.max(initial=0)) + 1
        sitting = np.tile(sitting, 2)
        self.joined = np.flatnonzero(sitting >= 0)
        keys = sitting[self.joined] * self.n_groups + self.of_label[self.joined]
        self.unit = np.unique(keys, return_inverse=True)[1]
        # A sitting with two labels on an item is still taken out once.
        _, meeting, times = np.unique(
            self.unit * asked.n_items + np.tile(asked.item, 2)[self.joined],
            return_inverse=True,
            return_counts=True,
        )
        self.share = 1 / times[meeting]

    def __call__(self, values: Floats) -> tuple[Floats, Floats]:
        """Take values by label, or as sides by labels. Gives one figure's fields of `Apart`."""
        own = np.broadcast_to(values, (2, self.asked.n_labels)).flatten()
        total = sum_by(self.of_label, own, self.n_groups)
        by_candidate = sum_by(self.spanning, total[: len(self.spanning)], self.asked.n_candidates)
        total[: len(self.spanning)] = 0
        own[self.joined] = np.bincount(self.unit, own[self.joined])[self.unit] * self.share
        return total[self.group] - [self.asked.by_item(side) for side in own.reshape(2, -1)], by_candidate
