"""The model of one pair's answer, against enumeration and numerical gradients."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from scipy.optimize import approx_fprime
from scipy.special import softmax

import crowdweave as cw
from crowdweave.engine.run import Run
from crowdweave.kinds.pair.outlook import _right_after
from crowdweave.models.pairs import states
from crowdweave.models.pairs.hints import Heard, Hints, Start, apart, habits_of, hints_of, said_in, weighed
from crowdweave.models.pairs.question import OUTCOMES
from crowdweave.models.pairs.states import ANSWERS, LEADS, Parameters, Sample
from tests.kinds.pair.crowds import crowd, votes

SHAPES = Parameters((1,), (2,), (2, 3), (2,), (2,), (3, 4))
PLAIN = np.array([2.0, 3.0])


def parameters(values):
    parts = np.split(values, np.cumsum([np.prod(shape) for shape in SHAPES])[:-1])
    return Parameters(*(part.reshape(shape) for part, shape in zip(parts, SHAPES, strict=True)))


@pytest.fixture(scope="module")
def small():
    rng, labels = np.random.default_rng(0), crowd(items=8, per_item=2, honest=3)[0]
    read = cw.read(labels.with_columns(label=rng.choice(OUTCOMES, 16)))
    asked = cw.aggregate(read, {read.tasks[0].items[0]: "right"})._outcome.labels.tasks[0].questions[0]
    hints = Hints(rng.normal(size=(8, 2)), rng.normal(size=(8, 2, 3)))
    sample = Sample(asked, hints, np.ones(16), np.ones(4, bool), PLAIN, np.arange(8))
    return asked, hints, sample, rng.normal(0.3, 0.5, sum(np.prod(shape) for shape in SHAPES))


def test_the_likelihood_is_the_sum_over_the_states(small):
    asked, hints, sample, values = small
    known, expected = parameters(values), 0.0
    for item in range(asked.n_items):
        foreseen, variance = hints.lead[item] @ known.lead, np.exp(2 * known.log_spread[0])
        prior = np.exp(-((LEADS - foreseen) ** 2) / 2 / variance)
        prior *= [*states.WIDTHS, *states.WIDTHS, *np.exp((hints.no_side[item] * known.no_side).sum(axis=1))]
        joint = prior / prior.sum() * (asked.gold[item] == ANSWERS if asked.has_gold[item] else 1)
        for label, state in product(range(*asked.offsets[item : item + 2]), range(len(LEADS))):
            slope, bias, *habits = known.workers[asked.worker[label]]
            side = (slope * LEADS[state] + bias * asked.shown[label]) / 2
            pull = known.by_size * abs(LEADS[state]) + PLAIN * (ANSWERS[state] == np.array([2, 3]))
            chances = softmax([side, -side, *(habits + known.usual + slope * pull)])
            joint[state] *= 0.98 * chances[asked.outcome[label]] + 0.005
        expected += np.log(joint.sum())
    assert sample.log_likelihood(known)[0] == pytest.approx(expected)


def test_the_gradient_is_the_numerical_one(small):
    _, _, sample, values = small
    numerical = approx_fprime(values, lambda own: sample.log_likelihood(parameters(own))[0], 1e-7)
    found = np.concatenate([np.ravel(part) for part in sample.log_likelihood(parameters(values))[1]])
    assert found == pytest.approx(numerical, abs=1e-4)


def lead_hints(table):
    task = cw.read(votes(table)).tasks[0]
    asked = task.questions[0]
    block = weighed(Heard(asked, np.zeros(asked.n_items)), True)
    start = Start(np.zeros(asked.n_candidates), np.ones(2), np.zeros(2), asked.per_worker, True)
    sums = apart(block, start, habits := habits_of(said_in(block)), Run())
    return hints_of(sums, sums.by_candidate, start, habits).lead[0]


def test_a_pair_is_foreseen_only_by_what_other_workers_or_other_prompts_say():
    own = "q1 ann a b left\nq9 bob y z left\n"
    assert lead_hints(own) == pytest.approx([0, 0])
    assert lead_hints(own + "q1 ann a c left") == pytest.approx([0, 0])
    assert (lead_hints(own + "q1 bob a c left") > 0).all()
    assert lead_hints(own + "q2 ann a c left")[0] > 0


def test_the_chance_of_a_right_answer_after_more_labels_is_that_over_all_their_orders():
    rng = np.random.default_rng(1)
    belief, responses = rng.dirichlet(np.ones(len(LEADS)), 2), rng.dirichlet(np.ones(4), len(LEADS)).T
    joints = (belief * responses[list(said)].prod(axis=0) for said in product(range(4), repeat=3))
    expected = sum((joint @ np.eye(4)[ANSWERS]).max(axis=1) for joint in joints)
    assert _right_after(belief, responses, 3) == pytest.approx(expected)


def test_working_in_parts_changes_nothing(monkeypatch):
    labels = crowd(items=60)[0]
    labels = pl.concat([labels, labels.head(20).with_columns(left="right", right="left")])
    whole = cw.aggregate(labels)
    monkeypatch.setattr("crowdweave.models.pairs.preferences._ITEMS_AT_ONCE", 7)
    parts = cw.aggregate(labels)
    assert parts.answers.equals(whole.answers)
    assert parts.workers.equals(whole.workers)
