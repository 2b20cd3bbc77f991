"""Each pair's own answer: what reliable workers would say of these two candidates on this prompt."""

from typing import NamedTuple

import numpy as np

from crowdweave.engine.run import Run
from crowdweave.models.pairs.lessons import Hinted, Lesson
from crowdweave.models.pairs.question import OUTCOMES
from crowdweave.models.pairs.states import LEADS, Parameters, Sample, by_outcome
from crowdweave.numerics.arrays import Floats, Ints, sum_by
from crowdweave.numerics.logspace import sigmoid, softmax

_ITEMS_AT_ONCE = 20_000


class Preferred(NamedTuple):
    """What is believed of one block's pairs. None of it has been overwritten with gold."""

    probabilities: Floats
    """Items by `OUTCOMES`."""
    states: Floats
    """Items by states."""
    without: Floats
    """Labels by `OUTCOMES`: the same, without that worker's labels on the item."""
    left_chance: Floats
    """By label, and likewise without it: the chance that an even-handed worker's pick is left."""


def preferred(hinted: Hinted, lesson: Lesson, run: Run) -> Preferred:
    n_items, n_labels = hinted.block.asked.n_items, hinted.block.asked.n_labels
    by_item = np.empty((n_items, len(OUTCOMES))), np.empty((n_items, len(LEADS)), np.float32)
    found = Preferred(*by_item, np.empty((n_labels, len(OUTCOMES))), np.empty(n_labels))

    def fill(first: int) -> None:
        items = np.arange(first, min(first + _ITEMS_AT_ONCE, n_items))
        part = hinted.sample(lesson.occurs, lesson.plain, items)
        states, others = _states(part, lesson.known, hinted.block.turn)
        found.states[items], found.probabilities[items] = states, by_outcome(states)
        found.without[part.labels] = by_outcome(others)
        found.left_chance[part.labels] = np.einsum("ik,k->i", others, sigmoid(LEADS))

    run.map(fill, range(0, n_items, _ITEMS_AT_ONCE))
    return found


def _states(part: Sample, known: Parameters, turn: Ints) -> tuple[Floats, Floats]:
    """Give the states' probabilities by item, and by label without that label's turn."""
    log_chances = part.log_chances(known)
    scores = part.log_prior(known) + part.matrix @ log_chances
    own, turn = log_chances[part.cell] * part.weight[:, None], turn[part.labels]
    if (turn[1:] == turn[:-1]).any():
        own = sum_by(turn - turn[0], own, len(turn))[turn - turn[0]]
    return softmax(scores)[0], softmax(scores[part.item] - own)[0]
