"""What spans, boxes and text share: workers' figures, agreement, the plan, and ability across tasks."""

import json
from types import SimpleNamespace

import krippendorff
import numpy as np
import polars as pl
import pytest

import crowdweave as cw
from crowdweave.core.fit import Tally
from crowdweave.core.record import SkillRecord
from crowdweave.core.total import at_hand
from crowdweave.core.votes import Layout, Ratings, Votes
from crowdweave.numerics.logspace import sigmoid
from crowdweave.quality.accuracy import CreditMoments, skill_from
from crowdweave.quality.parts import correlation_of_parts, credits_for
from crowdweave.quality.reputation import Pools


def spans(*marks):
    return json.dumps([{"start": start, "end": end, "label": label} for start, end, label in marks])


def table(by_worker):
    rows = [(item, who, label) for who, own in by_worker.items() for item, label in enumerate(own)]
    return pl.DataFrame(rows, ["item", "worker", "label"], orient="row")


A, B, C, WIDE_B = (0, 2, "x"), (4, 6, "x"), (9, 10, "y"), (4, 7, "x")


def test_figures_on_gold_are_the_plain_counts():
    truth = [spans(A, B)] * 12
    said = {"good": truth, "lazy": [spans(A)] * 12, "keen": [spans(A, B, C)] * 12}
    said["loose"] = [spans(A, WIDE_B)] * 12
    workers = cw.aggregate(table(said), dict(enumerate(truth)), kind="spans").workers
    found = {
        who: own for who, *own in workers["worker", "accuracy", "misses", "false_alarms", "looseness"].rows()
    }
    assert found == {
        "good": pytest.approx([1, 0, 0, 0]),
        "lazy": pytest.approx([2 / 3, 1 / 2, 0, 0]),
        "keen": pytest.approx([4 / 5, 0, 1 / 3, 0]),
        "loose": pytest.approx([1 / 2, 0, 0, 1 / 2]),
    }


def test_intervals_cover_where_the_parts_of_a_label_fail_together():
    rng, n_workers, each = np.random.default_rng(0), 400, 30
    worker = np.repeat(np.arange(n_workers), each)
    layout = Layout(task=0, offsets=np.arange(len(worker) + 1), worker=worker, members=np.arange(n_workers))
    size = rng.integers(1, 30, len(worker))
    right = rng.binomial(size, rng.beta(2.8, 1.2, len(worker)))
    held = Tally(right, size - right, 0 * size, 0 * size), np.ones(len(worker))
    credits = credits_for(*held, correlation_of_parts(at_hand(SimpleNamespace(layout=layout), held)))
    _, low, high, _ = skill_from(CreditMoments(*map(layout.by_worker, credits)))
    assert 0.85 < np.mean((low <= 0.7) & (high >= 0.7)) < 0.95


def test_agreement_is_the_f1_between_workers_overall_and_by_class():
    labels = table({"a": [spans(A, B), spans(C), spans()], "b": [spans(A), spans(C), spans(C)]})
    overall, by_class = (cw.agreement(labels, kind="spans", by_class=own) for own in (False, True))
    assert overall.filter(measure="raw")["value"].item() == pytest.approx(2 * 2 / 6)
    assert dict(by_class.filter(measure="raw")["label", "value"].rows()) == pytest.approx(
        {"x": 2 / 3, "y": 2 / 3}
    )
    assert overall.filter(measure="fleiss_kappa")["note"].item().startswith("undefined")


def test_alpha_on_single_words_is_near_the_nominal_alpha_of_another_library():
    crowd = cw.simulate(items=1500, workers=3, labels_per_item=3, classes=4, spammers=0).labels
    grid = crowd.pivot("item", index="worker", values="label").drop("worker").to_numpy().astype(str)
    found = cw.agreement(crowd, kind="text").filter(measure="krippendorff_alpha").row(0, named=True)
    assert found["value"] == pytest.approx(krippendorff.alpha(grid, level_of_measurement="nominal"), abs=0.01)


def test_the_plan_prefers_disputes_and_leaves_gold_alone():
    agreed = [spans(A, B)] * 20
    labels = table({"a": agreed, "b": [spans(A, C)] * 3 + agreed[3:]})
    planned = cw.plan(cw.aggregate(labels, {0: agreed[0]}, kind="spans"), 2)
    assert set(planned["item"]) == {1, 2}


@pytest.mark.parametrize("correlation", [0.9, 0, -0.9])
def test_another_kind_counts_as_far_as_the_scores_go_together(correlation):
    rng, n = np.random.default_rng(0), 300
    here, there = rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], n).T

    def record(asks, standing, seen):
        accuracy = rng.binomial(seen, sigmoid(1.5 - standing)) / seen
        return SkillRecord("t", asks, np.arange(n), accuracy, np.full(n, float(seen)))

    task = record(Votes, here, 20)
    errors, firmness = Pools([task], [record(Ratings, there, 300)], n).reputation(task, True)
    explained = 1 - np.mean((np.log(errors) - here) ** 2) / here.var()
    assert explained == pytest.approx(correlation**2, abs=0.15)
    assert 1 - 1 / firmness.mean() == pytest.approx(correlation**2, abs=0.15)


@pytest.mark.parametrize("kind", ["spans", "boxes", "text"])
def test_a_history_settles_a_dispute_between_two_workers(kind, tmp_path):
    crowd = cw.simulate(kind=kind, items=60, workers=5, labels_per_item=5, spammers=0.2)
    ranked = crowd.workers.sort("ability")["worker"]
    is_new = pl.col("item") > "i54"
    cw.History(tmp_path / "h.db").add(crowd.labels.filter(~is_new), kind=kind)
    duel = crowd.labels.filter(is_new, pl.col("worker").is_in([ranked[0], ranked[-1]]))
    alone, helped = (cw.aggregate(duel, kind=kind, history=own) for own in (None, tmp_path / "h.db"))

    def lead(result):
        ability = dict(result.workers["worker", "ability"].rows())
        return ability[ranked[-1]] - ability[ranked[0]]

    assert lead(helped) > max(lead(alone), 0)
    assert not any("no bearing" in warning for warning in helped.warnings)


@pytest.mark.parametrize("kind", ["class", "number"])
def test_transcripts_lend_to_classes_and_numbers(kind):
    crowd = {"workers": 40, "tasks": 2, "relatedness": 1.0, "spammers": 0.3}
    words = cw.simulate(kind="text", items=300, **crowd).labels.filter(task="t1")
    thin, gold, _ = (own.filter(task="t2") for own in cw.simulate(items=150, labels_per_item=2, **crowd))
    thin, gold = (own.with_columns(pl.col("label").str.tail(1)) for own in (thin, gold))
    kinds = {"t1": "text", "t2": kind}
    alone, helped = cw.aggregate(thin, kind=kind), cw.aggregate(pl.concat([words, thin]), kind=kinds)
    errors = [
        ((own.answers.filter(task="t2")["label"].cast(float) - gold["label"].cast(float)) ** 2).mean()
        for own in (alone, helped)
    ]
    assert errors[1] < errors[0]
