"""Momentum, and fits that share their passes."""

from typing import NamedTuple

import numpy as np
import pytest

import crowdweave as cw
from crowdweave.engine.em import Rounds, Steps, Stopping, run_em
from crowdweave.engine.momentum import Momentum
from crowdweave.engine.run import Run
from crowdweave.engine.shards import ByTask, Shards
from crowdweave.models.auto import classes

N_DRAWS = 4000


class Counted(NamedTuple):
    counts: np.ndarray
    evidence: float


class Mixture(Steps):
    """The shares of two normal distributions that overlap so much that EM crawls."""

    def expect(self, shard, parameters):
        joint = parameters * np.exp(-((shard[:, None] - [0, 0.5]) ** 2) / 2)
        return Counted(
            (joint / joint.sum(axis=1, keepdims=True)).sum(axis=0), np.log(joint.sum(axis=1)).sum()
        )

    def update(self, statistics, parameters):
        return statistics.counts / statistics.counts.sum()


def draws():
    rng = np.random.default_rng(0)
    return Shards(np.split(rng.normal(0.5 * (rng.random(N_DRAWS) < 0.3)), 4), Run(threads=2))


def rule(has_momentum):
    return Stopping("Mixture", 2000, 1e-9, N_DRAWS, has_momentum)


def test_momentum_finds_the_likeliest_shares_in_far_fewer_rounds():
    shards, grid = draws(), np.linspace(0.1, 0.6, 251)
    best = max(grid, key=lambda share: shards.total(Mixture().expect, np.array([1 - share, share])).evidence)
    plain, pushed = (run_em(Mixture(), np.array([0.1, 0.9]), shards, rule(own)) for own in (False, True))
    assert plain[0][1] == pytest.approx(best, abs=0.003)
    assert pushed[0][1] == pytest.approx(best, abs=0.01)
    assert pushed[2].state == "converged"
    assert 2 * pushed[2].iterations < plain[2].iterations


def test_momentum_keeps_signs_and_is_dropped_after_a_loss():
    momentum = Momentum()

    def push(values, gain=1.0):
        return momentum.push(ByTask({7: Counted(np.array(values), 0.0)}), gain, either=None)[
            7
        ].counts.tolist()

    assert [push([9.0, 9, -9, -9, 1]) for _ in range(3)] == [[9, 9, -9, -9, 1]] * 3
    assert push([10.0, 2, -10, -2, 0]) == [11, 1, -11, -1, 0]
    assert momentum.stride == 2
    assert push([1.0, 2, 3, 4, 5], gain=-1) == [1, 2, 3, 4, 5]
    assert momentum.stride == 1


@pytest.mark.parametrize("leads", [0, 1])
def test_a_fit_beside_another_goes_as_it_would_alone(leads):
    shards, start = draws(), np.array([0.1, 0.9])
    fits = [Rounds(Mixture(), start, rule(own)) for own in (False, True)]
    fits[leads].finish(shards, beside=[fits[1 - leads]])
    for fit in fits:
        shares, _, ending = fit.finish(shards)
        alone = run_em(Mixture(), start, shards, fit.stopping)
        assert (shares.tobytes(), ending) == (alone[0].tobytes(), alone[2])


@pytest.mark.parametrize("n_classes", [2, 5])
def test_the_default_makes_few_passes(n_classes, monkeypatch):
    labels, calls, total = cw.simulate(items=2000, workers=100, classes=n_classes).labels, [], Shards.total
    monkeypatch.setattr(Shards, "total", lambda *given: calls.append(None) or total(*given))
    cw.aggregate(labels)
    assert 10 < len(calls) <= 40


def test_subtypes_that_share_the_ability_models_passes_give_the_same_answers(monkeypatch):
    labels = cw.simulate(items=500, workers=30).labels
    early = cw.aggregate(labels).answers["confidence"]
    monkeypatch.setattr(classes, "_start_early", lambda own: None)
    np.testing.assert_allclose(cw.aggregate(labels).answers["confidence"], early, rtol=1e-12)


class Scripted(Steps):
    """Steps whose parameter is the round, and whose gains are given."""

    def __init__(self, gains):
        self.evidence = np.cumsum(gains)

    def expect(self, shard, parameters):
        return Counted(np.ones(1), self.evidence[parameters])

    def update(self, statistics, parameters):
        return parameters + 1


@pytest.mark.parametrize(
    ("gains", "n_rounds"),
    [
        ([1.5, 1.2], 6),
        ([0.5, 2, 9, 3, 2], 9),
        ([-3, 0.5], 6),
        ([0.9, -13, 28, 0.5, 0.4], 9),
        ([1.9, -1.5, 28, 0.5, 0.4], 9),
    ],
)
def test_a_fit_goes_on_while_its_gains_pick_up_after_a_dip(gains, n_rounds):
    steps, stopping = Scripted([0, 90, 60, 30, *gains, 0, 0]), Stopping("It", 20, 1, 1, has_momentum=True)
    assert run_em(steps, 0, Shards([None], Run()), stopping)[2].iterations == n_rounds
