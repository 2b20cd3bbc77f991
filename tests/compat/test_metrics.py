"""The metrics and BinaryRelevance, beside crowd-kit's own and on awkward frames."""

import inspect

import crowdkit.aggregation as their_classes
import crowdkit.metrics.data as their_data
import crowdkit.metrics.workers as their_workers
import krippendorff
import numpy as np
import pandas as pd
import pytest
from nltk.metrics.distance import interval_distance, masi_distance
from pandas.testing import assert_series_equal

import crowdweave as cw
from crowdweave.compat import crowdkit as ours

pytestmark = pytest.mark.filterwarnings("ignore::Warning:crowdkit")

THEIRS = {name: getattr(own, name) for own in (their_data, their_workers) for name in own.__all__}


def frame(rows):
    return pd.DataFrame(rows, columns=["task", "worker", "label"])


def untied(data):
    counts = pd.crosstab(data["task"], data["label"])
    return data[data["task"].isin(counts.index[counts.eq(counts.max(axis=1), axis=0).sum(axis=1) == 1])]


CROWD = cw.simulate(items=40, workers=7, labels_per_item=5, classes=3, seed=1)
DATA = untied(frame(CROWD.labels.drop("task").rows()).sample(frac=0.8, random_state=0))
SKILLS = pd.Series(np.linspace(0.3, 1, 7), sorted(DATA["worker"].unique()))
ANSWERS = pd.Series(dict(CROWD.gold.drop("task").rows()[:25]))


def assert_same(mine, other):
    if isinstance(other, pd.Series):
        assert_series_equal(mine.sort_index(), other.sort_index(), atol=1e-5)
    else:
        assert mine == pytest.approx(other, abs=1e-5)


@pytest.mark.parametrize("name", THEIRS)
def test_arguments_match(name):
    assert list(inspect.signature(getattr(ours, name)).parameters) == list(
        inspect.signature(THEIRS[name]).parameters
    )


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("alpha_krippendorff", {}),
        ("consistency", {}),
        ("consistency", {"by_task": True}),
        ("consistency", {"workers_skills": SKILLS, "by_task": True}),
        ("consistency", {"workers_skills": SKILLS * 0 + 1, "by_task": True}),
        ("consistency", {"aggregator": "Wawa", "by_task": True}),
        ("uncertainty", {}),
        ("uncertainty", {"workers_skills": SKILLS, "aggregate": False}),
        ("uncertainty", {"aggregator": "MajorityVote", "compute_by": "worker", "aggregate": False}),
        ("accuracy_on_aggregates", {}),
        ("accuracy_on_aggregates", {"by": "worker"}),
        ("accuracy_on_aggregates", {"by": "task", "aggregates": ANSWERS}),
    ],
)
def test_the_same_figures_as_crowd_kit(name, arguments, monkeypatch):
    # crowd-kit's Wawa cannot predict under the newest scikit-learn.
    monkeypatch.setattr("crowdkit.aggregation.classification.wawa.check_is_fitted", lambda *_, **__: None)

    def given(home):
        return {key: getattr(home, own)() if key == "aggregator" else own for key, own in arguments.items()}

    assert_same(getattr(ours, name)(DATA, **given(ours)), THEIRS[name](DATA, **given(their_classes)))


def test_weights_count_in_accuracy():
    data = DATA.assign(weight=np.arange(len(DATA)) % 4 + 1)
    assert_same(
        *(own(data, by="worker") for own in (ours.accuracy_on_aggregates, THEIRS["accuracy_on_aggregates"]))
    )


def test_alpha_takes_a_distance():
    scores = DATA.assign(label=DATA["label"].str[1:].astype(int) ** 2)
    grid = scores.pivot(index="worker", columns="task", values="label").to_numpy(float)
    assert_same(ours.alpha_krippendorff(scores, interval_distance), krippendorff.alpha(grid))
    sets = DATA.assign(label=[frozenset({own, f"c{n % 3}"}) for n, own in enumerate(DATA["label"])])
    assert_same(
        ours.alpha_krippendorff(sets, masi_distance), THEIRS["alpha_krippendorff"](sets, masi_distance)
    )


def test_consistency_holds_over_thousands_of_labels():
    data = frame([(1, n, "a" if n < 1501 else "b") for n in range(3000)])
    odds = (0.6 / 0.4) ** 2
    assert ours.consistency(data, pd.Series(0.6, range(3000))) == pytest.approx(odds / (1 + odds))


def test_one_class_is_certain():
    data = frame([(1, "a", "x"), (1, "b", "x")])
    assert (ours.consistency(data), ours.uncertainty(data), ours.accuracy_on_aggregates(data)) == (1, 0, 1)
    with pytest.warns(cw.CrowdweaveWarning, match="cannot be told from chance"):
        assert ours.alpha_krippendorff(data) == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: ours.consistency(DATA, SKILLS[1:]),
            "workers_skills needs a number from 0 to 1 for the worker",
        ),
        (lambda: ours.uncertainty(DATA, SKILLS * 100), "a number from 0 to 1"),
        (lambda: ours.consistency(DATA, aggregator=ours.DawidSkene()), "DawidSkene gives no skills"),
        (lambda: ours.uncertainty(DATA, compute_by="item"), "compute_by"),
        (lambda: ours.alpha_krippendorff(DATA.drop_duplicates("task")), "a task with two labels"),
        (lambda: ours.alpha_krippendorff(frame([(1, "a", ["x"]), (1, "b", ["y"])])), "frozenset"),
        (lambda: ours.accuracy_on_aggregates(DATA, None), "Give aggregates"),
        (lambda: ours.accuracy_on_aggregates(DATA, aggregates=pd.Series({1: "c1"})), "Check their type"),
        (lambda: ours.accuracy_on_aggregates(DATA, by="team"), "team"),
        (lambda: ours.BinaryRelevance().fit(DATA), "a list of tags"),
        (lambda: ours.BinaryRelevance(ours.ROVER(str.split, " ".join)), "stand-ins for classes"),
    ],
)
def test_bad_input_names_the_cause(call, message):
    with pytest.raises(cw.CrowdweaveError, match=message):
        call()


def tagged(names):
    rng = np.random.default_rng(0)
    truth = rng.random((30, len(names))) < 0.4
    said = (
        (task, worker, row ^ (rng.random(len(names)) < 0.2))
        for task, row in enumerate(truth)
        for worker in "abcde"
    )
    return frame([(task, worker, np.array(names)[row].tolist()) for task, worker, row in said])


@pytest.mark.parametrize("names", [["tree", "car", "house"], [10, 9, 0]])
@pytest.mark.parametrize("base", [None, "DawidSkene", "OneCoinDawidSkene"])
def test_binary_relevance_gives_crowd_kits_tags(base, names):
    def fitted(home):
        given = [getattr(home, base)(n_iter=5, tol=float("-inf"))] if base else []
        return home.BinaryRelevance(*given).fit(tagged(names).sample(frac=1, random_state=0))

    mine, other = fitted(ours), fitted(their_classes)
    assert_series_equal(mine.labels_.sort_index(), other.labels_.sort_index())
    assert list(mine.aggregators_) == sorted(names)
    for name, own in mine.aggregators_.items():
        assert_same(own.probas_[1], other.aggregators_[name].probas_[1])


def test_binary_relevance_with_no_tags_or_no_rows():
    assert ours.BinaryRelevance().fit_predict(frame([(1, "a", []), (2, "a", [])])).to_dict() == {1: [], 2: []}
    assert ours.BinaryRelevance().fit_predict(frame([])).empty
