"""Each kernel against its numpy twin."""

from dataclasses import replace

import numpy as np
import pytest

import crowdweave as cw
from crowdweave.core import votes as votes_module
from crowdweave.core.votes import NO_GOLD, Votes
from crowdweave.engine import shards
from crowdweave.models.fast_tlc import task
from crowdweave.models.fast_tlc.response import MOST_ABILITY, CompiledResponse, Response
from crowdweave.models.shared import coins, confusion
from crowdweave.numerics.arrays import offsets_of
from crowdweave.numerics.rows import exponentiate


def twins(n_classes, weighted=False, ordered=False, n_items=1500):
    """The same labels as a small task and as a shard of a large one.

    Some items have gold, some have no labels, and one has so many that its losing classes underflow.
    """
    rng = np.random.default_rng(n_classes)
    per_item = np.append(rng.integers(0, 7, n_items - 1), 4000)
    n_labels = per_item.sum()
    label = rng.integers(0, n_classes, n_labels)
    label[-3500:] = 1
    small = Votes(
        task=0,
        offsets=offsets_of(per_item),
        worker=rng.integers(0, 29, n_labels).astype(np.int32),
        members=np.arange(30),
        label=label,
        gold=np.where(rng.random(n_items) < 0.1, rng.integers(0, n_classes, n_items), NO_GOLD),
        n_classes=n_classes,
        ordered=ordered,
        weight=rng.uniform(0.2, 1, n_labels) if weighted else None,
    )
    large = replace(small, n_task_labels=10**6)
    assert large.is_large
    assert not small.is_large
    return small, large, rng


def assert_alike(ours, theirs):
    for one, other in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-10, atol=1e-12)


def test_the_exponential_is_right_to_the_last_bits():
    from crowdweave.numerics.rows import exponentiate

    values = np.concatenate([-np.geomspace(1e-18, 699, 100_000), [0, -701, -1e300, -np.inf]])
    exponentiate(found := values.copy())
    np.testing.assert_allclose(found[:-4], np.exp(values[:-4]), rtol=1e-15)
    assert found[-4:].tolist() == [1, 0, 0, 0]


def test_the_logarithm_is_right_to_the_last_bits():
    from crowdweave.numerics.rows import take_logs

    values = np.concatenate([np.geomspace(1e-307, 1e308, 50_000), np.linspace(0.5, 2, 50_000), [1]])
    take_logs(found := values.copy())
    np.testing.assert_allclose(found, np.log(values), rtol=1e-15)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_classes", [2, 7])
def test_tallies_have_the_same_bits_as_numpys(n_classes, weighted, monkeypatch):
    votes, _, rng = twins(n_classes, weighted)
    table, scale = rng.random((n_classes, votes.n_items)).T, rng.random(votes.n_items)
    weights = rng.random(votes.n_labels)

    def sums(is_compiled):
        monkeypatch.setattr(votes_module.Layout, "_is_compiled", is_compiled)
        own = replace(votes)
        supports = own.support_by_worker(table), own.support_by_worker(table > 0.5, scale)
        return own.per_worker, own.per_pair, own.tally(), own.tally(weights), *supports

    for ours, theirs in zip(sums(True), sums(False), strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


def test_the_items_of_the_first_labels():
    votes = twins(2)[0]
    for n_labels in (*range(60), votes.n_labels - 1, votes.n_labels + 1, None):
        np.testing.assert_array_equal(votes.item_up_to(n_labels), votes.item[:n_labels])


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("n_classes", "n_kinds"), [(2, 1), (2, 3), (7, 1), (33, 1), (35, 1)])
def test_confusions(n_classes, n_kinds, weighted):
    small, large, rng = twins(n_classes, weighted)
    table = np.log(rng.random((len(small.pairs.worker) + 1, n_classes * n_kinds)))
    confusions = confusion.Confusions(table[1:], table[0])
    assert_alike(*(confusion.expected_counts(votes, confusions) for votes in (large, small)))
    assert_alike(*([confusion.probabilities_of(votes, confusions)] for votes in (large, small)))
    chances = rng.random((small.n_items, n_classes * n_kinds))
    assert_alike(*(confusion.count(votes, chances) for votes in (large, small)))


@pytest.mark.parametrize("n_classes", [2, 4, 34])
def test_coins(n_classes):
    small, large, rng = twins(n_classes)
    fitted = coins.Coins(rng.normal(1, 1, len(small.pairs.worker)), np.log(rng.random(n_classes)))
    both = [coins.ballots_of(votes) for votes in (large, small)]
    assert_alike(*(coins.starting_agreement(shard, None) for shard in both))
    assert_alike(*(coins.expected_agreement(shard, fitted) for shard in both))
    assert_alike(*([coins.probabilities_of(shard, fitted)] for shard in both))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("form", ["leans", "no leans", "ordered"])
@pytest.mark.parametrize(("n_classes", "n_items"), [(2, 1500), (4, 1500), (11, 1500), (90, 40)])
def test_abilities(n_classes, n_items, form, weighted):
    small, large, rng = twins(n_classes, weighted, form == "ordered", n_items)
    lean = rng.normal(size=(30, n_classes)) if form != "no leans" else np.zeros((30, 1))
    prior = np.log(rng.dirichlet(np.ones(3 * n_classes))).reshape(3, -1)
    fitted = task.parameters_at(task.response_of(small), rng.normal(1, 1, 30), lean, prior, prior[0])
    assert_alike(*(task.expect(votes, fitted) for votes in (large, small)))
    assert_alike(*([task.posterior(votes, fitted)] for votes in (large, small)))


@pytest.mark.parametrize("n_leans", [1, 5])
@pytest.mark.parametrize("precision", [np.float32, float])
def test_the_compiled_response_is_its_numpy_twin(n_leans, precision):
    rng = np.random.default_rng(0)
    ability = np.r_[rng.normal(1, 2, 28), -MOST_ABILITY, MOST_ABILITY]
    tables = ability, np.log(rng.dirichlet(np.ones(n_leans), 30)), rng.random((30, 3, n_leans), precision)
    both = CompiledResponse(5), Response(5)
    assert_alike(*([own.log_normaliser(*tables[:2])] for own in both))
    assert_alike(*(own.nearness(*tables) for own in both))
    assert_alike(*(own.labels(*tables) for own in both))


def test_a_sweep_of_abilities_in_single_precision_is_right_to_its_digits():
    small, large, rng = twins(10, weighted=True)
    prior = np.log(rng.dirichlet(np.ones(30))).reshape(3, -1)
    start = Response(10), rng.normal(1, 1, 30), rng.normal(size=(30, 10)), prior, prior[0]
    ours = task.expect(large, task.parameters_at(*start, np.float32))
    assert ours.exposure.dtype == np.float32
    for one, other in zip(ours, task.expect(small, task.parameters_at(*start)), strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-4)


def test_the_exponential_in_single_precision_is_right_to_six_digits():
    values = np.linspace(-69, 0, 100_001, dtype=np.float32)
    expected = np.exp(values.astype(float))
    exponentiate(values)
    np.testing.assert_allclose(values, expected, rtol=1e-6)
    exponentiate(lost := np.array([-71, -1e30, -np.inf], np.float32))
    assert not lost.any()


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_classes", [2, 35])
def test_a_table_in_single_precision_rounds_its_counts_but_not_its_answers(n_classes, weighted):
    small, large, rng = twins(n_classes, weighted)
    table = np.log(rng.random((len(small.pairs.worker), n_classes), np.float32) + np.float32(0.01))
    single, double = (
        confusion.Confusions(table.astype(kind), np.zeros(n_classes)) for kind in (np.float32, float)
    )
    ours, exact = confusion.expected_counts(large, single), confusion.expected_counts(small, double)
    assert ours.pairs.dtype == np.float32
    np.testing.assert_allclose(ours.pairs, exact.pairs, rtol=1e-5, atol=1e-30)
    np.testing.assert_allclose(np.hstack(ours[1:]), np.hstack(exact[1:]), rtol=1e-5)
    assert_alike([confusion.probabilities_of(large, single)], [confusion.probabilities_of(small, double)])


def test_digamma_is_right_to_eleven_digits():
    from scipy import special

    from crowdweave.numerics.digamma import digamma

    values = np.geomspace(1e-8, 1e12, 60_000).reshape(3, -1).T
    np.testing.assert_allclose(digamma(values), special.digamma(values), rtol=1e-11, atol=1e-11)


def pretend_large(monkeypatch, tables=False):
    monkeypatch.setattr(votes_module, "LARGE_LABELS", 0)
    monkeypatch.setattr(votes_module, "LARGE_LABELS_BY_CLASSES", 0)
    monkeypatch.setattr(shards, "SHARD_LABELS", 500)
    monkeypatch.setattr(shards, "LABELS_A_ROW", 0)
    if tables:
        monkeypatch.setattr(votes_module, "LARGE_TABLE", 0)


@pytest.mark.parametrize(
    ("model", "single"),
    [
        *((model, False) for model in ("auto", "dawid-skene", "mace", "one-coin", "ibcc")),
        ("auto", True),
        # Rounding may move a gain across the tolerance, and so the stop by a round.
        *((cw.DawidSkene(prior_labels=prior, max_iter=20, tol=0), True) for prior in (0, 1)),
    ],
)
@pytest.mark.parametrize("n_classes", [2, 4])
def test_a_whole_fit_matches_numpy_and_has_the_same_bits_on_any_threads(
    model, single, n_classes, monkeypatch
):
    job = cw.simulate(items=600, workers=20, classes=n_classes)

    def fit(threads):
        monkeypatch.setenv("CROWDWEAVE_THREADS", str(threads))
        return cw.aggregate(job.labels, job.gold.head(30), model).probabilities["probability"].to_numpy()

    by_numpy = fit(1)
    pretend_large(monkeypatch, tables=single)
    alone = fit(1)
    np.testing.assert_allclose(alone, by_numpy, atol=1e-5 if single else 1e-6)
    assert alone.tobytes() == fit(3).tobytes()
    assert not single or np.abs(alone - by_numpy).max() > 1e-9


def test_a_fine_tolerance_keeps_double_precision(monkeypatch):
    labels, model = cw.simulate(items=600, workers=20, classes=4).labels, cw.DawidSkene(tol=1e-11)
    exact = cw.aggregate(labels, model=model).answers["confidence"]
    pretend_large(monkeypatch, tables=True)
    np.testing.assert_allclose(cw.aggregate(labels, model=model).answers["confidence"], exact, atol=1e-10)


def test_a_very_busy_worker_keeps_double_precision():
    large = twins(2)[1]
    busy = replace(large, offsets=np.array([0, 40_000]), worker=np.zeros(40_000, int))
    assert [votes.precision(10**6) for votes in (large, busy)] == [np.float32, np.float64]
    assert large.precision(10**5) == np.float64
