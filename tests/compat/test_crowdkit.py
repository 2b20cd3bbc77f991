"""The stand-ins beside crowd-kit itself."""

import inspect

import crowdkit.aggregation as theirs
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

import crowdweave as cw
from crowdweave.compat import crowdkit as ours
from crowdweave.engine import shards

pytestmark = pytest.mark.filterwarnings("ignore::Warning:crowdkit")


def simulated(classes=3, items=60, per_item=5):
    """Shuffled labels with no tied vote, and gold."""
    crowd = cw.simulate(items=items, workers=8, labels_per_item=per_item, classes=classes, seed=2)
    data = pd.DataFrame(crowd.labels.drop("task").rows(), columns=["task", "worker", "label"])
    counts = pd.crosstab(data["task"], data["label"])
    clear = counts.index[counts.eq(counts.max(axis=1), axis=0).sum(axis=1) == 1]
    gold = pd.Series(dict(crowd.gold.drop("task").rows()))
    return data[data["task"].isin(clear)].sample(frac=1, random_state=0), gold


CLASSIFIERS = [name for name in ours.__all__ if hasattr(getattr(ours, name), "fit_predict_proba")]
DATA, GOLD = simulated()
SKILLS = pd.Series(np.linspace(0.11, 0.97, 8) ** 2, [f"w{n}" for n in range(1, 9)])


def fitted_attributes(model):
    return {name: value for name, value in vars(model).items() if name.endswith("_")}


def assert_same(mine, other, atol=1e-7):
    if isinstance(other, pd.DataFrame):
        assert_frame_equal(mine, other, check_like=True, atol=atol)
    else:
        assert_series_equal(mine.sort_index(), other.sort_index(), atol=atol)


def assert_fitted_alike(mine, other, names=None, atol=1e-7):
    for name in names or set(fitted_attributes(other)) - {"loss_history_"}:
        assert_same(getattr(mine, name), getattr(other, name), atol)


@pytest.mark.parametrize("name", [name for name in ours.__all__ if name[0].isupper()])
def test_arguments_and_methods_match(name):
    def parameters(function):
        return [(one.name, one.default) for one in inspect.signature(function).parameters.values()]

    def methods(kind):
        return {name for name, _ in inspect.getmembers(kind, inspect.isfunction) if not name.startswith("_")}

    mine, other = getattr(ours, name), getattr(theirs, name)
    if name == "BinaryRelevance":  # Its default is an aggregator, which equals only itself.
        assert parameters(mine)[0][0] == parameters(other)[0][0]
    else:
        assert parameters(mine) == parameters(other)
    assert parameters(mine.fit) == parameters(other.fit)
    assert methods(mine) == methods(other)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_fitted_attributes_have_the_same_shapes(name):
    settings = {"GLAD": {"n_iter": 1}, "MACE": {"n_restarts": 1, "n_iter": 1}}.get(name, {})
    gold = [GOLD] if name == "GoldMajorityVote" else []
    mine, other = (
        fitted_attributes(getattr(side, name)(**settings).fit(DATA, *gold)) for side in (ours, theirs)
    )
    assert set(mine) == set(other)
    for attribute, value in other.items():
        assert type(mine[attribute]) is type(value), attribute
        if isinstance(value, pd.Series | pd.DataFrame):
            for axis, wanted in zip(mine[attribute].axes, value.axes, strict=True):
                assert (axis.names, set(axis)) == (wanted.names, set(wanted)), attribute
        if isinstance(value, pd.Series):
            assert (mine[attribute].name, mine[attribute].dtype) == (value.name, value.dtype), attribute
        if attribute != "loss_history_":
            assert np.shape(mine[attribute]) == np.shape(value), attribute


@pytest.mark.parametrize(
    ("settings", "skills"),
    [
        ({}, None),
        ({}, SKILLS),
        ({"on_missing_skill": "ignore"}, SKILLS[1:]),
        ({"on_missing_skill": "value", "default_skill": 0.4}, SKILLS[3:]),
    ],
)
def test_majority_vote(settings, skills):
    assert_fitted_alike(*(side.MajorityVote(**settings).fit(DATA, skills) for side in (ours, theirs)))


@pytest.mark.parametrize(("name", "gold"), [("Wawa", []), ("GoldMajorityVote", [GOLD[:40]])])
def test_skills_are_fitted_and_then_weigh_other_labels(name, gold):
    mine, other = (getattr(side, name)().fit(DATA, *gold) for side in (ours, theirs))
    assert_same(mine.skills_, other.skills_)
    # crowd-kit's own predict, which is this vote, raises under the scikit-learn that we test with.
    later, whole = (theirs.MajorityVote().fit(data, other.skills_) for data in (DATA[:150], DATA))
    assert_same(mine.predict_proba(DATA[:150]), later.probas_)
    assert_same(mine.predict(DATA), whole.labels_)
    assert_same(getattr(ours, name)().fit_predict(DATA, *gold), whole.labels_)
    assert_same(getattr(ours, name)().fit_predict_proba(DATA, *gold), whole.probas_)


@pytest.mark.parametrize("name", ["DawidSkene", "OneCoinDawidSkene"])
@pytest.mark.parametrize("n_iter", [0, 1, 6])
def test_dawid_skene_step_for_step(name, n_iter):
    mine, other = (getattr(side, name)(n_iter, float("-inf")).fit(DATA) for side in (ours, theirs))
    assert_fitted_alike(mine, other)
    assert len(mine.loss_history_) == n_iter


def test_dawid_skene_with_gold_reaches_the_same_fit():
    data, gold = simulated(classes=2, items=150)
    mine, other = (side.DawidSkene(40, -np.inf).fit(data, true_labels=gold[:90]) for side in (ours, theirs))
    assert_fitted_alike(mine, other, atol=1e-3)
    assert (mine.labels_[gold.index[:90]] == gold[:90]).all()


@pytest.mark.parametrize(("strategy", "scale"), [("assign", 1), ("assign", 30), ("addition", 30), (None, 1)])
@pytest.mark.parametrize("n_iter", [1, 3])
def test_initial_error(strategy, scale, n_iter):
    initial = theirs.DawidSkene(n_iter=1).fit(DATA).errors_ + 0.2
    initial = scale * initial / initial.groupby("worker").transform("sum")
    # Some of the workers never give one of the labels in so few rows.
    few = DATA[DATA["task"] < "i09"]
    mine, other = (
        side.DawidSkene(n_iter, -np.inf, strategy).fit_predict_proba(few, initial_error=initial.copy())
        for side in (ours, theirs)
    )
    assert_same(mine, other)


@pytest.mark.parametrize(
    "priors",
    [
        {},
        {
            "labels_priors": pd.Series({"c2": 0.6, "c1": 0.4}),
            "alphas_priors_mean": SKILLS + 0.5,
            "betas_priors_mean": pd.Series(np.linspace(-1, 1, 24), [f"i{n:02}" for n in range(1, 25)]),
        },
    ],
    ids=["plain", "priors"],
)
def test_glad_reaches_the_same_fit_for_two_classes(priors):
    data = simulated(classes=2, items=24)[0]
    mine = ours.GLAD(tol=1e-9, **priors).fit(data)
    other = theirs.GLAD(n_iter=25, tol=-np.inf, m_step_tol=1e-3, m_step_max_iter=8, **priors).fit(data)
    assert_fitted_alike(mine, other, ["labels_", "probas_", "alphas_", "betas_"], atol=0.02)


def test_glads_priors_follow_their_items_into_shards(monkeypatch):
    model = ours.GLAD(betas_priors_mean=pd.Series(np.linspace(-1, 1, len(GOLD)), GOLD.index))
    whole = model.fit(DATA).betas_
    monkeypatch.setattr(shards, "SHARD_LABELS", 70)
    monkeypatch.setattr(shards, "LABELS_A_ROW", 0)
    assert_same(model.fit(DATA).betas_, whole)


@pytest.mark.parametrize("settings", [{}, {"alpha": 3.0, "beta": 1.0}, {"method": "em"}])
def test_mace_reaches_the_same_fit(settings):
    # crowd-kit mixes up the habits unless workers and labels first appear in sorted order.
    data = simulated(items=100, per_item=8)[0].sort_values(["worker", "label"])
    mine = ours.MACE(n_iter=200, **settings).fit(data)
    other = theirs.MACE(n_restarts=1, n_iter=60, **settings).fit(data)
    assert_fitted_alike(mine, other, ["labels_", "probas_"], atol=0.02)
    assert mine.spamming_ == pytest.approx(other.spamming_, abs=0.03)
    assert mine.thetas_ == pytest.approx(other.thetas_, abs=0.05)


def test_mace_lays_out_its_arrays_by_first_appearance():
    data = DATA.sort_values(["worker", "label"])
    forward, backward = ours.MACE().fit(data), ours.MACE().fit(data[::-1])
    assert np.array_equal(forward.spamming_, backward.spamming_[::-1])
    assert forward.thetas_ == pytest.approx(backward.thetas_[::-1, ::-1])
