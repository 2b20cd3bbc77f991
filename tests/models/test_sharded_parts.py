"""The models of spans, boxes and text give one answer, however their items are cut into shards."""

from functools import cache
from itertools import pairwise

import numpy as np
import polars as pl
import pytest

import crowdweave as cw
from crowdweave.engine import shards
from crowdweave.engine.run import Run
from crowdweave.engine.shards import Shards
from crowdweave.models.auto import SPECIALISTS
from crowdweave.models.text import pasting
from crowdweave.numerics import keyed
from crowdweave.numerics.keyed import SumsByKey

KINDS = "spans", "boxes", "text"


@cache
def question(kind):
    """Item 0 has only gold, nobody marks anything on item 1, and items 2 to 7 have labels and gold."""
    crowd = cw.simulate(kind=kind, items=40, workers=8, labels_per_item=4, classes=3, seed=2)
    labels, gold = (
        own.with_columns(pl.col("item").rank("dense") - 1).drop("task") for own in (crowd.labels, crowd.gold)
    )
    nothing = pl.lit("?" if kind == "text" else None)
    labels = labels.with_columns(
        pl.when(pl.col("item") != 1).then(pl.exclude("item", "worker")).otherwise(nothing)
    )
    task = cw.aggregate(
        labels, gold.filter(pl.col("item") != 1, pl.col("item") < 8), kind=kind
    )._outcome.labels.tasks[0]
    return task.keeping(task.layout.item > 0).questions[0]


def arrays(value):
    return [own for part in value for own in arrays(part)] if isinstance(value, tuple) else [value]


def fitted(asked, threads=1):
    fit = SPECIALISTS[type(asked)].fit([asked], Run(threads=threads)).tasks[0]
    return arrays((fit.answers, fit.ability, np.array([fit.ending.iterations])))


@pytest.mark.parametrize("kind", KINDS)
def test_shards_and_threads_change_nothing(kind, monkeypatch):
    whole = fitted(asked := question(kind))
    assert (asked.per_item[0], asked.has_gold[0]) == (0, True)
    ends = [0, 1, 2, 5, 21, asked.n_items]
    monkeypatch.setattr(shards, "cut", lambda own: [own.between(*part) for part in pairwise(ends)])
    for expected, one, other in zip(whole, fitted(asked), fitted(asked, threads=3), strict=True):
        assert one.tolist() == other.tolist()
        if one.dtype == float:
            np.testing.assert_allclose(one, expected, rtol=1e-8, atol=1e-10)
        else:
            assert one.tolist() == expected.tolist()


@pytest.mark.parametrize("kind", KINDS)
def test_shards_are_sized_by_their_parts(kind, monkeypatch):
    asked = question(kind)
    monkeypatch.setattr(shards, "SHARD_LABELS", asked.effort[-1] // 4)
    parts = shards.cut(asked)
    assert len(parts) == 4
    assert sum(own.effort[-1] for own in parts) == asked.effort[-1] > 4 * asked.n_labels


def test_pasting_matches_plain_counting(monkeypatch):
    rng = np.random.default_rng(0)
    said = rng.choice(["a b", "b a", "a", "a b c", "c", "c c", "-"], (60, 5), p=[0.3] + [0.1] * 5 + [0.2])
    said[:50, 0], said[20:, 1] = "b a", "no idea"
    item, worker = np.divmod(np.arange(said.size), 5)
    labels = pl.DataFrame({"item": item, "worker": worker, "label": said.ravel()})
    texts = cw.read(labels, kind="text").tasks[0].questions[0]
    variety, expected = np.array([len(set(own)) for own in said.T]) / 60, []
    for text, own in zip(said.ravel(), worker, strict=True):
        times, others = (said == text).sum(axis=0), np.arange(5) != own
        usual = (times * variety)[others].sum() / (60 * variety[others].sum())
        expected.append(min(1, (2 * usual * 60 + 2) / times[own]) ** 2)

    monkeypatch.setattr(pasting, "_KEYS_AT_ONCE", 50)
    parts = Shards([texts.between(0, 1), texts.between(1, 30), texts.between(30, 60)], Run())
    found = np.concatenate([own.sincere for own in pasting.weighed(parts, texts.per_worker).parts])
    assert found == pytest.approx(expected)
    assert found.min() < 0.01


def test_sums_by_key_add_up_and_stay_small(monkeypatch):
    monkeypatch.setattr(keyed, "_FEW_ROWS", 10)
    rng = np.random.default_rng(0)
    keys, values = rng.integers(20, size=(50, 6)), rng.random((50, 6))
    first, *rest = map(SumsByKey.of, keys, values)
    total = sum(rest, first)
    assert total.table(20) == pytest.approx(np.bincount(keys.ravel(), values.ravel()))
    assert sum(map(len, total.keys)) <= 40
