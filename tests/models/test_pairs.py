"""The model of comparisons, against choix, numerical optimisation, quadrature and simulation."""

from dataclasses import replace

import choix
import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize
from scipy.special import expit, log_softmax
from scipy.stats import norm

import crowdweave as cw
from benchmarks.pair_crowds import arena, covered, rankings
from crowdweave.core.questions import Reputation
from crowdweave.engine.run import Run
from crowdweave.models.pairs import crowd, joint, uncertainty, workers
from crowdweave.models.pairs.census import census_of, counted
from crowdweave.models.pairs.standings import GUESSING, ONE_SIDED, RECORD, RELIABLE, REVERSED

pytestmark = pytest.mark.filterwarnings("ignore::crowdweave.CrowdweaveWarning")


def asked(rows):
    return cw.read(rows, kind="pair", repeats="all").tasks[0].questions[0]


def fitted(question, **changes):
    return joint.fit_standings([replace(question, **changes)], Run())[0].overall


@pytest.fixture
def strict(monkeypatch):
    monkeypatch.setattr(joint, "_TOLERANCE", 1e-6)


def test_without_workers_the_scores_are_choixs():
    rows = arena(candidates=8, rows=3000).rows
    wins = [(a, b) if label == "left" else (b, a) for _, a, b, label in rows.iter_rows()]
    scores = cw.rank(rows, workers=False).scores.sort("candidate")["score"].to_numpy()
    assert scores == pytest.approx(choix.ilsr_pairwise(8, wins), abs=0.03)


def test_on_thin_data_they_are_choixs_under_the_same_prior(strict):
    rows = arena(candidates=8, rows=40).rows
    wins = [(a, b) if label == "left" else (b, a) for _, a, b, label in rows.iter_rows()]
    found = fitted(asked(rows), models_workers=False)
    expected = choix.opt_pairwise(8, wins, alpha=0.5 / found.spread**2, tol=1e-9)
    assert found.score == pytest.approx(expected, abs=1e-4)


def test_ties_and_controls_reach_the_optimum_of_davidsons_model(strict):
    question = asked(arena(candidates=5, rows=400, prompts=400, tie_level=0).rows)
    control = np.random.default_rng(0).normal(size=question.n_items) + (question.left - question.right)
    control /= np.sqrt(np.mean(control**2))
    found = fitted(question, models_workers=False, controls=50 * control[:, None])

    def loss(x):
        lead = (x[question.left] - x[question.right] + x[5] * control)[question.item]
        logs = log_softmax([lead / 2, -lead / 2, np.full_like(lead, x[6])], axis=0)
        prior = (x[:5] ** 2).sum() / found.spread**2 + x[5] ** 2
        return prior / 2 - logs[question.outcome, np.arange(len(lead))].sum()

    ours = [*found.score, 50 * found.effects[0], found.workers.tie_level[0]]
    assert ours == pytest.approx(minimize(loss, np.zeros(7)).x, abs=1e-3)


@pytest.mark.parametrize(("slope", "bias"), [(1, 0), (0, 0), (-1, 0.3), (0.3, 2)])
def test_a_workers_type_is_as_quadrature_has_it(slope, bias):
    rng, n = np.random.default_rng(1), 20
    leads, shown = rng.normal(0, 1.2, n), rng.choice([-1.0, 1.0], n)
    lean = (rng.random(n) < expit(slope * leads + bias * shown)) - 0.5
    prior = crowd.prior_of(crowd.usual_crowd(-np.inf), np.zeros((1, len(RECORD))))
    rows = pl.DataFrame(
        {"item": range(n), "left": 0, "right": 1, "label": np.where(lean > 0, "left", "right")}
    )
    beliefs, shard = workers.first_beliefs(prior), counted(replace(asked(rows), shown=shown))
    for _ in range(10):
        sums = workers.looking(shard.rows, leads, workers.looking_traits(beliefs), np.zeros(1))
        beliefs = workers.improve_beliefs(census_of(shard), sums, prior, beliefs)

    grid = norm.ppf((np.arange(200) + 0.5) / 200)

    def evidence(slopes, biases):
        lead = np.add.outer(np.outer(slopes, leads).T, np.zeros(200)) + np.outer(shown, biases)[:, None]
        return expit(2 * lean[:, None, None] * lead).prod(axis=0).mean()

    types = (1 + 0.3 * grid, 0.3 * grid), (-1 + 0.3 * grid, 0.3 * grid), ([0], 0.3 * grid), ([0], 4 * grid)
    exact = prior.types[:, 0] * [evidence(*own) for own in types]
    assert beliefs.types[:, 0] == pytest.approx(exact / exact.sum(), abs=0.03)


def test_guessers_clickers_and_reversed_workers_are_found_and_move_nothing():
    rows = arena(slopes=[1] * 7 + [-1, -1, 0, 0], biases=[0] * 10 + [9], candidates=10, rows=5000).rows
    found, without = fitted(asked(rows)), fitted(asked(rows.filter(pl.col("worker") < 9)))
    assert found.workers.types.argmax(axis=1).tolist() == [RELIABLE] * 7 + [REVERSED] * 2 + [
        GUESSING,
        ONE_SIDED,
    ]
    assert found.score == pytest.approx(without.score, abs=0.02)
    assert fitted(asked(rows), models_workers=False).score.std() < 0.5 * found.score.std()


def test_a_side_bias_is_measured_and_kept_out_of_the_scores():
    rows, truth, _ = arena(slopes=[1, 1, 1], biases=[1.5, 0, -0.5], candidates=6, rows=6000)
    found = fitted(asked(rows))
    assert found.workers.side_bias == pytest.approx([1.5, 0, -0.5], abs=0.15)
    assert found.score == pytest.approx(truth, abs=0.12)
    assert not fitted(asked(rows), shown=np.zeros(6000, int)).workers.side_bias.any()


def test_workers_are_told_apart_between_two_level_candidates():
    rng, slopes = np.random.default_rng(0), np.array([1, 1, 1, 0, -1])
    says_left = rng.random((300, 5)) < expit(np.outer(rng.normal(0, 2, 300), slopes))
    item, worker = np.divmod(np.arange(1500), 5)
    rows = pl.DataFrame({"item": item, "worker": worker, "left": item % 2, "right": 1 - item % 2})
    found = fitted(asked(rows.with_columns(label=np.where(says_left.ravel(), "left", "right"))))
    assert found.workers.reliability == pytest.approx(slopes, abs=0.3)


def test_a_record_or_another_task_keeps_a_lone_reversed_worker_reversed():
    first = arena(slopes=[1, 1, -1], candidates=6, rows=900).rows
    rows, truth, _ = arena(1, slopes=[-1], candidates=6, rows=300)
    alone, past = asked(rows), fitted(asked(first)).record[2:]
    assert fitted(alone).score @ truth < 0 < fitted(alone, past=past).score @ truth
    both = pl.concat([first.with_columns(task=1), rows.with_columns(task=2, worker=pl.lit(2, pl.Int64))])
    assert cw.rank(both).scores.filter(task=2).sort("candidate")["score"].to_numpy() @ truth > 0


def test_a_reputation_moves_a_worker_with_few_labels():
    question = asked(arena(slopes=[1] * 3, candidates=6, rows=12).rows)
    known = fitted(question, reputation=Reputation(np.array([3, 1, 1 / 2]), np.array([3.0, 1, 3])))
    change = known.workers.reliability - fitted(question).workers.reliability
    assert change[0] < -0.2 < 0.2 < change[2]


def test_a_label_does_not_vouch_for_its_author():
    rows = pl.DataFrame({"chosen": [f"a{n}" for n in range(500)], "rejected": [f"b{n}" for n in range(500)]})
    fit = joint.fit_standings([asked(rows)], Run())[0]
    assert fit.ending.state == "converged"
    assert fit.overall.workers.types[0, RELIABLE] == pytest.approx(0.8, abs=0.02)
    assert 0 < fit.overall.score[:500].min() < 0.5


def test_a_baseline_that_keeps_its_side_keeps_its_lead():
    rows = arena(slopes=[1], candidates=5, rows=6000).rows.filter(left=0)
    question = asked(rows.with_columns(label=np.where(np.arange(len(rows)) % 5, "left", "right")))
    found = fitted(question)
    assert found.weighs_workers
    assert found.score[0] - found.score[1:].mean() == pytest.approx(np.log(4), abs=0.1)


def test_a_ballots_pairs_weigh_what_they_tell():
    question = asked(rankings(ballots=3, size=5).rows)
    assert question.weight == pytest.approx(3 / 6)
    together = asked(rankings(ballots=60).rows)
    apart = fitted(together, ballot=np.full(together.n_labels, -1), prompt=np.full(together.n_items, -1))
    assert (fitted(together).uncertainty.error > 1.2 * apart.uncertainty.error).all()


def test_sampled_errors_agree_with_exact_ones(monkeypatch):
    question = asked(arena(candidates=150, rows=3000, prompts=10, suits=0.4).rows)
    exact = fitted(question).uncertainty
    monkeypatch.setattr(uncertainty, "MOST_EXACT", 0)
    sampled = fitted(question).uncertainty
    assert sampled.root.shape[1] < 100
    assert sampled.error == pytest.approx(exact.error, rel=0.15)


@pytest.mark.parametrize(
    ("settings", "widest"),
    [
        ({"slopes": (0.7, 1, 1.3), "biases": (0.8, 0, 0), "rows": 1500}, 1.2),
        ({"slopes": (1,) * 30, "rows": 200}, 2.5),
        ({"slopes": (1,) * 30, "rows": 1500, "prompts": 5, "suits": 0.5}, 1.25),
    ],
)
def test_intervals_cover(settings, widest):
    crowds = (arena(seed, **settings) for seed in range(8))
    figures = [covered(cw.rank(cw.read(own.rows, repeats="all")).scores, own.pooled) for own in crowds]
    scores, ranks, width = np.mean(figures, axis=0)
    assert min(scores, ranks) >= 0.92
    assert width < widest


def test_a_fit_that_runs_out_of_rounds_says_so(monkeypatch):
    monkeypatch.setattr(joint, "_MOST_ROUNDS", 1)
    assert any("still moving" in warning for warning in cw.rank(arena(rows=500).rows).warnings)
