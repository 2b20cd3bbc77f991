"""The alternative annotator test, against its definition worked item by item."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import false_discovery_control, ttest_1samp

import crowdweave as cw
from crowdweave.core.total import at_hand
from crowdweave.quality.substitution import Sides, contest_of, n_discoveries
from tests.support import panel


def jaccard(one, other):
    one, other = ({*own.split("|")} - {"(none)"} for own in (one, other))
    return len(one & other) / len(one | other) if one | other else 1


def less_rmse(label, others):
    return -np.sqrt(np.mean((label - np.array(others)) ** 2))


SCORES = {
    "class": (list("abcd"), lambda label, others: np.mean([label == other for other in others])),
    "ordinal": ([1, 2, 3, 4], less_rmse),
    "number": ([0.1, 0.2, 0.3, 0.9], less_rmse),
    "tags": (
        ["(none)", "a", "a|b", "b|c"],
        lambda label, others: np.mean([jaccard(label, o) for o in others]),
    ),
}


def crowd(accuracies, values="abcd", n_items=120, present=0.8, seed=0):
    """Worker 0 is the judge."""
    rng = np.random.default_rng(seed)
    item, worker = np.nonzero(rng.random((n_items, len(accuracies))) < present)
    knows = rng.random(len(item)) < np.array(accuracies)[worker]
    said = np.where(knows, rng.integers(4, size=n_items)[item], rng.integers(4, size=len(item)))
    return pl.DataFrame({"item": item, "worker": worker, "label": pl.Series(list(values)).gather(said)})


@pytest.mark.parametrize("kind", SCORES)
def test_it_equals_the_definition(kind):
    values, score = SCORES[kind]
    labels, scores = crowd([0.7, 0.2, 0.4, 0.7, 0.9, 0.9], values), {human: [] for human in range(1, 6)}
    for rows in labels.partition_by("item"):
        said = dict(rows["worker", "label"].rows())
        for human in said.keys() - {0} if 0 in said and len(said) > 2 else ():
            others = [said[other] for other in said.keys() - {0, human}]
            scores[human].append(round(score(said[human], others) - score(said[0], others), 9))
    p_values = [ttest_1samp(np.sign(own), 0.15, alternative="less").pvalue for own in scores.values()]
    (task,) = cw.aggregate(labels, kind=kind)._outcome.labels.tasks
    is_judge, judged = task.layout.worker == 0, np.full(len(task.items), -1)
    judged[task.layout.item[is_judge]] = task.label[is_judge]
    assert contest_of(at_hand(task, Sides(~is_judge, judged)), 0.15).p_value == pytest.approx(p_values)
    row = cw.substitute(labels.reverse(), 0, epsilon=0.15, kind=kind).row(0, named=True)
    assert 0 < row["winning_rate"] == np.mean(false_discovery_control(p_values, method="by") <= 0.05) < 1
    assert row["advantage"] == pytest.approx(
        np.mean([np.mean(np.array(own) <= 0) for own in scores.values()])
    )
    assert (row["verdict"] == "can stand in") == (row["winning_rate"] >= 0.5)


def test_discoveries_equal_scipys():
    for p_values in np.random.default_rng(0).random((100, 6)) / 25:
        assert n_discoveries(p_values, 0.05) == (false_discovery_control(p_values, method="by") <= 0.05).sum()


def test_a_good_judge_passes_a_poor_one_does_not_and_neither_counts_as_a_human():
    labels = pd.DataFrame(crowd([0.95, 0.3, 0.7, 0.7, 0.7], present=1).to_dict(as_series=False))
    table = cw.substitute(labels, ["1", 0])
    assert table[["worker", "verdict", "n_humans", "n_items"]].to_numpy().tolist() == [
        [0, "can stand in", 3, 120],
        [1, "not shown", 3, 120],
    ]


def test_half_is_enough_and_two_humans_get_a_warning():
    with pytest.warns(cw.CrowdweaveWarning, match="two humans"):
        row = cw.substitute(panel("aab bba " * 10 + "aaa bbb " * 10), "w1").row(0, named=True)
    assert (row["winning_rate"], row["verdict"]) == (1, "can stand in")
    labels = panel("aaaab aaaba bbbba bbbab " * 8 + "baaaa abbbb " * 3)
    assert cw.substitute(labels, "w1", epsilon=0.05)["winning_rate", "verdict"].row(0) == (
        0.5,
        "can stand in",
    )


def test_a_pass_that_one_constant_answer_would_get_too_is_doubted():
    with pytest.warns(cw.CrowdweaveWarning, match="Always saying 'a' would pass too"):
        cw.substitute(panel("aaaa " * 196 + "bbbb " * 4), "w1")


def test_what_is_left_out_is_said():
    labels = pl.concat([panel("aaaa bbbb " * 15 + ".aaab " * 2, "full"), panel("aaaa", "thin")])
    with pytest.warns(cw.CrowdweaveWarning, match="task 'thin': The test needs 2 humans"):
        table = cw.substitute(labels, "w1")
    assert table["verdict"].to_list() == ["can stand in", "not tested"]
    assert "1 human had under 30" in table["evidence"][0]
    assert "no label on 2 items" in table["evidence"][0]


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("aaaa " * 29, {}, "It has 0, of 3 humans"),
        ("aa " * 40, {}, "It has 0, of 1 human"),
        ("a " * 40, {}, "It has 0, of 0 humans"),
        ("aaa", {"judges": "w11"}, "Did you mean 'w1'"),
        ("aaa", {"judges": []}, "Name the workers"),
        ("aaa", {"epsilon": 10}, "epsilon must be"),
    ],
    ids=range(6),
)
def test_too_little_is_refused(text, options, cause):
    with pytest.raises(cw.CrowdweaveError, match=cause):
        cw.substitute(panel(text), **{"judges": "w1", **options})


def test_the_command_gives_the_verdict_in_words(cli):
    panel("aaaa bbbb cccb " * 15).write_csv("labels.csv")
    run = cli("substitute", "labels.csv", "--judge", "w1", "--kind", "ordinal", "--classes", "b,a,c")
    assert "'w1' in task 'label': It can stand in for the humans" in run.stderr
    assert run.stdout.startswith("task,worker,verdict,winning_rate,advantage,n_humans,n_items,evidence\n")
