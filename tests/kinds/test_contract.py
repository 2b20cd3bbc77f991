"""What holds for every kind of label. A new kind adds its labels to `DRAWS`."""

import ast
import json
import pickle

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import crowdweave as cw
from crowdweave.core.kind import Remembered
from crowdweave.kinds.numbers import STORED_TRAITS
from crowdweave.kinds.registry import KINDS
from crowdweave.learn.learnable import Learnable
from crowdweave.models.numbers.steps import N_TRAITS
from crowdweave.models.registry import MODELS
from crowdweave.pipeline.held_out import held_out
from crowdweave.quality.agreement_table import Agreeing
from crowdweave.quality.gains import Plannable
from tests.support import ROOT

TIGHT, BOX = {"separators": (",", ":")}, {"y": 5.0, "width": 20.0, "height": 10.0}
# For each kind, four labels that it can have.
DRAWS = {
    "class": ["cat", "dog", "eel", "fox"],
    "ordinal": [1, 2, 3, 4],
    "number": [1.5, 2.5, 3.5, 4.5],
    "tags": ["(none)", "a", "a|b", "b"],
    "pair": ["left", "right", "tie", "both bad"],
    "spans": [json.dumps([{"start": n, "end": n + 1, "label": "a"}], **TIGHT) for n in range(4)],
    "boxes": [json.dumps([{"x": 30.0 * n, **BOX, "label": "a"}], **TIGHT) for n in range(4)],
    "text": ["The cat sat.", "Dogs bark loudly.", "An eel swam.", "Foxes run home."],
}
INPUTS = {"pair": {"left": "ant", "right": "bee"}}
SIDES = "left", "right", "chosen", "rejected"
TABLES = "answers", "dataset", "probabilities", "workers", "tasks"
every_kind = pytest.mark.parametrize("kind", KINDS)


def crowd(kind, seed=0):
    """Four fair workers and a guesser on 80 items, each of which has a prompt. Also gives the truth."""
    rng, values = np.random.default_rng(seed), pl.Series(DRAWS[kind])
    truth, (item, worker) = rng.integers(4, size=80), np.indices((80, 5)).reshape(2, -1)
    said = np.where(rng.random(len(item)) < np.where(worker, 0.9, 0), truth[item], rng.integers(4, size=400))
    labels = pl.DataFrame({"item": item + 100 * seed, "worker": worker, "label": values.gather(said)})
    gold = pl.DataFrame({"item": np.arange(80) + 100 * seed, "label": values.gather(truth)})
    labels = labels.with_columns(pl.lit(own).alias(name) for name, own in INPUTS.get(kind, {}).items())
    return labels.with_columns(prompt=pl.format("about {}", "item")), gold


def assert_same(one, other):
    for name in TABLES:
        assert_frame_equal(getattr(one, name), getattr(other, name), check_exact=True)
    assert list(one.details) == list(other.details)
    for name in one.details:
        assert_frame_equal(one.details[name], other.details[name], check_exact=True)
    assert (str(one), one.warnings) == (str(other), other.warnings)


@every_kind
def test_the_answers_are_near_the_truth_and_the_guesser_is_found(kind):
    labels, truth = crowd(kind)
    result = cw.aggregate(labels, kind=kind)
    found = result.answers["label"]
    is_right = (found - truth["label"]).abs() < 1 if found.dtype.is_float() else found == truth["label"]
    assert is_right.mean() > 0.9
    assert result.workers["verdict"].to_list()[0] == "stop inviting"
    assert result.tasks["kind"].item() == kind


@every_kind
def test_an_audit_certifies_it_across_sittings(kind, tmp_path):
    labels, truth = crowd(kind)
    truth = truth.with_columns(
        pl.when(pl.col("item") % 4 == 0).then(pl.lit(DRAWS[kind][2])).otherwise("label").alias("label")
    )
    result, tolerance = cw.aggregate(labels, kind=kind), None if KINDS[kind].has_confidence else 0.5
    audit = cw.audit(result, 0.15, 0.999, path=tmp_path / "a.db", tolerance=tolerance)

    def is_wrong(answers):
        found = answers["label"]
        return (found - truth["label"]).abs() > tolerance if tolerance else found != truth["label"]

    assert is_wrong(audit.answers).mean() > 0.15
    while not (audit := cw.audit(path=tmp_path / "a.db")).done:
        audit.record(truth.join(audit.next(15), on="item", how="semi"))
    assert is_wrong(audit.answers).mean() <= audit.bound <= 0.15
    found = audit.decisions.filter(finding="wrong")["item"].sort()
    assert found.equals(truth.filter(is_wrong(result.answers) & ~is_wrong(audit.answers))["item"])
    assert audit.dataset.schema == result.dataset.schema


@every_kind
def test_the_order_of_the_rows_changes_nothing(kind):
    labels, truth = crowd(kind)
    shuffled = labels.sample(fraction=1, shuffle=True, seed=1)
    assert_same(*(cw.aggregate(own, truth.head(12), kind=kind) for own in (labels, shuffled)))


@every_kind
def test_the_dataset_has_the_inputs_and_says_where_each_answer_came_from(kind):
    labels, truth = crowd(kind)
    unlabelled = pl.DataFrame({"item": 80, "worker": 0, "prompt": "about 80"}, schema_overrides=labels.schema)
    unlabelled = unlabelled.with_columns(labels.select(*INPUTS.get(kind, ())).head(1))
    labels, against = pl.concat([labels, unlabelled], how="diagonal"), crowd(kind, 1)[1]["label"][:6]
    known = truth.head(6).with_columns(label=against)
    result = cw.aggregate(labels, known.head(3), kind=kind, settled=known.tail(3))
    dataset, answers = (own.drop(*SIDES, strict=False) for own in (result.dataset, result.answers))
    assert dataset.columns[:6] == ["task", "item", "prompt", "label", "confidence", "source"]
    assert dataset["prompt"].to_list() == [f"about {item}" for item in range(81)]
    assert dataset["source"].to_list() == ["gold"] * 3 + ["settled"] * 3 + ["model"] * 74 + [None]
    assert dataset["label"].head(6).equals(against)
    assert_frame_equal(dataset.drop("prompt", "source"), answers.drop("n_labels", "flag"))


@every_kind
def test_the_mistakes_are_mistakes_and_say_what_they_were_held_against(kind):
    labels, truth = crowd(kind)
    found = cw.aggregate(labels, truth.head(6), kind=kind, settled=truth.tail(6)).details["mistakes"]
    assert found.columns[:6] == ["task", "worker", "item", "label", "answer", "against"]
    assert found["prompt"].to_list() == [f"about {item}" for item in found["item"]]
    assert found.join(labels, on=["worker", "item", "label"]).height == len(found)
    assert found["against"].to_list() == [
        "gold" if item < 6 else "settled" if item >= 74 else "others" for item in found["item"]
    ]
    assert set(found["against"]) == {"gold", "settled", "others"}
    found = found.with_columns(truth=truth["label"].gather(found["item"]))
    assert (found["label"] != found["truth"]).mean() > 0.9
    known = found.filter(pl.col("against") != "others")
    assert (known["answer"] == known["truth"]).all()
    assert (known["confidence"] == 1).all()


@every_kind
def test_a_decision_applies_without_a_refit(kind, monkeypatch):
    labels, truth = crowd(kind)
    decisions = truth.tail(6).with_columns(label=crowd(kind, 1)[1]["label"][:6])
    plain, expected = (cw.aggregate(labels, truth.head(12), kind=kind, settled=s) for s in (None, decisions))
    with monkeypatch.context() as patch:
        patch.setattr(type(plain._outcome.blocks), "fit", lambda *_: pytest.fail("It was fitted again."))
        settled = plain.settle(decisions.head(2)).settle(decisions.tail(4))
        assert_frame_equal(settled.dataset, expected.dataset)
    assert_same(settled, expected)
    assert "settled" not in plain.dataset["source"]


@every_kind
def test_a_decision_overrules_gold(kind):
    labels, truth = crowd(kind)
    other = next(value for value in DRAWS[kind] if value != truth["label"][0])
    result = cw.aggregate(labels, truth.head(12), kind=kind).settle({0: other})
    assert result.dataset.select("label", "source").row(0) == (other, "settled")
    assert result.tasks["n_gold"].item() == 11
    assert all(own is None or len(own.items) == 11 for own in held_out(result._outcome))


@every_kind
def test_a_pickled_result_does_all_that_the_first_one_does(kind, tmp_path):
    (labels, truth), history = crowd(kind), cw.History(tmp_path / "workers.db")
    history.add(crowd(kind, 1)[0], kind=kind)
    features = truth.select("item", x=pl.col("label").rank("dense").cast(float))
    features, seen = features if isinstance(KINDS[kind], Learnable) else None, []
    result = cw.aggregate(
        labels,
        truth.head(12),
        kind=kind,
        history=history,
        features=features,
        progress=lambda *a: seen.append(a),
    )
    copy = pickle.loads(pickle.dumps(result))
    history.path.unlink()
    assert_same(copy, result)
    assert_frame_equal(copy.explain(40), result.explain(40))
    assert_frame_equal(cw.plan(copy, 10), cw.plan(result, 10))
    for name, own in {"copy": pickle.loads(pickle.dumps(result)), "first": result}.items():
        own.report(tmp_path / name)
    assert (tmp_path / "copy").read_bytes() == (tmp_path / "first").read_bytes()


@pytest.mark.parametrize("name", MODELS)
def test_every_model_gives_a_result_that_can_be_pickled(name):
    kind = next(own.name for own in KINDS.values() if own.asks in MODELS[name].accepts)
    labels, truth = crowd(kind)
    result = cw.aggregate(labels, truth.head(5), name, kind)
    assert_same(pickle.loads(pickle.dumps(result)), result)


@every_kind
def test_each_verb_works_or_is_refused_plainly(kind, tmp_path):
    labels, truth = crowd(kind)
    result, features = cw.aggregate(labels, kind=kind), truth.select("item", x=pl.col("item") / 80)
    tag = result._outcome.labels.tasks[0].questions[0].tag
    verbs = {
        Plannable: lambda: cw.plan(result, 5)["n_more"].sum() == 5,
        Agreeing: lambda: cw.agreement(labels, kind=kind)["value"].count() > 0,
        Remembered: lambda: cw.History(tmp_path / "workers.db").add(result).labels_kept == 400,
        Learnable: lambda: len(cw.train(result, features, "answers", tag=tag).predict(features)) == 80,
    }
    for capability, verb in verbs.items():
        if isinstance(KINDS[kind], capability):
            assert verb()
        else:
            with pytest.raises(cw.CrowdweaveError, match="does not take"):
                verb()


def test_a_decision_cannot_bring_a_class_that_was_not_fitted():
    with pytest.raises(cw.CrowdweaveError, match="aggregate again with settled="):
        cw.aggregate(crowd("class")[0]).settle({0: "yak"})


def test_an_input_called_like_a_column_of_the_dataset_keeps_its_values():
    labels = crowd("class")[0].with_columns(source=pl.lit("web"), input_source=pl.lit("mail"))
    row = cw.aggregate(labels).dataset.row(0, named=True)
    assert (row["source"], row["input_source"], row["input_input_source"]) == ("model", "mail", "web")


def test_the_history_stores_as_many_traits_as_the_model_has():
    assert STORED_TRAITS["pull"].shape == STORED_TRAITS["precision"].shape == (N_TRAITS,)


def test_no_code_outside_the_kinds_tests_a_name():
    def names_a_kind(node):
        # "text" also names a column, and a field of many exports.
        names = KINDS.keys() - (set() if "kind" in ast.unparse(node) else {"text"})
        return any(isinstance(part, ast.Constant) and part.value in names for part in ast.walk(node))

    found = [
        f"{path.name}:{node.lineno}"
        for path in (ROOT / "src").rglob("*.py")
        # In `view`, "number" is a sort of column.
        if {"kinds", "view"}.isdisjoint(path.relative_to(ROOT).parts)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Compare | ast.MatchValue) and names_a_kind(node)
    ]
    assert found == []
