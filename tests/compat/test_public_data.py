"""Every stand-in beside crowd-kit on real crowds, and the page that lists crowd-kit's names."""

import ast
import re
from pathlib import Path

import choix
import crowdkit
import crowdkit.aggregation as theirs
import crowdkit.metrics.data as their_data
import crowdkit.metrics.workers as their_workers
import numpy as np
import pandas as pd
import pytest

from crowdweave.compat import crowdkit as ours
from tests.support import ROOT, shared

pytestmark = pytest.mark.filterwarnings("ignore::Warning:crowdkit")

ALL_ROUNDS = {"n_iter": 8, "tol": float("-inf")}


def public(name, n_tasks=150, file="labels.csv"):
    data = pd.read_csv(shared("data", name, file), keep_default_na=False).rename(columns={"item": "task"})
    return data[data["task"].isin(data["task"].unique()[:n_tasks])] if n_tasks else data


def untied(data):
    """crowd-kit breaks a tie by the order of the rows."""
    counts = pd.crosstab(data["task"], data["label"])
    return data[data["task"].isin(counts.index[counts.eq(counts.max(axis=1), axis=0).sum(axis=1) == 1])]


def gap(mine, other):
    return np.abs(mine.reindex_like(other) - other).to_numpy().max()


@pytest.mark.parametrize("source", ["rte", "face"])
@pytest.mark.parametrize(
    ("name", "settings"),
    [("MajorityVote", {}), ("DawidSkene", ALL_ROUNDS), ("OneCoinDawidSkene", ALL_ROUNDS)],
)
def test_the_same_probabilities(name, settings, source):
    data = public(source)
    assert gap(*(getattr(home, name)(**settings).fit_predict_proba(data) for home in (ours, theirs))) < 1e-6


def test_the_same_skills():
    data, gold = untied(public("face")), public("face", None, "gold.csv").set_index("task")["label"]
    assert gap(*(home.Wawa().fit(data).skills_ for home in (ours, theirs))) < 1e-9
    assert gap(*(home.GoldMajorityVote().fit(data, gold).skills_ for home in (ours, theirs))) < 1e-9


@pytest.mark.slow
@pytest.mark.parametrize("name", ["GLAD", "MACE"])
def test_nearly_the_same_answers_where_the_fitting_differs(name):
    # crowd-kit's MACE needs the workers and the labels to appear in sorted order.
    data = public("bluebird").sort_values(["worker", "label"])
    mine, other = (getattr(home, name)().fit_predict(data) for home in (ours, theirs))
    assert (mine.reindex_like(other) == other).mean() >= 0.97


@pytest.mark.parametrize("source", ["rte", "face"])
def test_the_same_metrics(source):
    data = untied(public(source, 60))
    for name in "alpha_krippendorff", "consistency", "uncertainty":
        assert getattr(ours, name)(data) == pytest.approx(getattr(their_data, name)(data), abs=1e-6)
    assert gap(*(home.accuracy_on_aggregates(data, by="worker") for home in (ours, their_workers))) < 1e-9


def test_the_same_tags():
    """A worker's tags for a headline are the emotions that they rated above 20."""
    ratings = pd.read_csv(shared("data", "snow2008_affect", "labels.csv")).query("task != 'valence'")
    ratings = ratings.assign(item=ratings["item"].astype(str).str.extract(r"(\d+)$")[0])
    felt = ratings["task"].where(ratings["label"] > 20).groupby([ratings["item"], ratings["worker"]])
    data = felt.agg(lambda own: list(own.dropna())).rename_axis(["task", "worker"]).reset_index(name="label")
    mine, other = (
        home.BinaryRelevance(home.DawidSkene(**ALL_ROUNDS)).fit_predict(data) for home in (ours, theirs)
    )
    assert mine.to_dict() == other.to_dict()
    assert mine.map(len).max() > 1


def test_the_same_transcripts():
    data = public("text_speech", 60).rename(columns={"label": "text"})
    mine, other = (home.ROVER(str.split, " ".join).fit_predict(data) for home in (ours, theirs))
    assert mine.to_dict() == other.to_dict()


def test_pairs_beside_crowd_kit_and_choix():
    """crowd-kit's BradleyTerry stops after two rounds, so choix gives the scores at convergence."""
    data = public("pairs_llmfao", None).query("label in ('left', 'right')")
    data = data.assign(label=data["left"].where(data["label"] == "left", data["right"]))
    assert gap(*(home.BradleyTerry(n_iter=2).fit_predict(data) for home in (ours, theirs))) < 1e-9
    scores = ours.BradleyTerry(n_iter=2000, tol=1e-12).fit_predict(data)
    losers = data["right"].where(data["label"] == data["left"], data["left"])
    wins = list(zip(scores.index.get_indexer(data["label"]), scores.index.get_indexer(losers), strict=True))
    logs = np.log(scores.to_numpy())
    assert logs - logs.mean() == pytest.approx(choix.ilsr_pairwise(len(scores), wins), abs=1e-5)
    assert ours.NoisyBradleyTerry().fit_predict(data).corr(scores, method="spearman") > 0.8


def test_the_page_lists_every_public_name_of_crowd_kit():
    """Some of crowd-kit's modules need torch, so their names are read and not imported."""
    names = {
        name
        for path in Path(crowdkit.__file__).parent.rglob("__init__.py")
        for listed in re.findall(r"__all__ = (\[.*?\])", path.read_text(encoding="utf-8"), re.DOTALL)
        for name in ast.literal_eval(listed)
    } - {"base"}
    page = (ROOT / "docs" / "crowd-kit.md").read_text(encoding="utf-8")
    first_cells = "".join(re.findall(r"^\| (`.*?) \|", page, re.MULTILINE))
    assert len(names) > 30
    assert names - set(re.findall(r"`(\w+)`", first_cells)) == set()
