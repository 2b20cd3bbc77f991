"""Five simulated people: b rates 0.8 low, and d takes half of the refunds for billing."""

import json

import polars as pl
import pytest

import crowdweave as cw
from crowdweave.core.labels import long_table
from tests.guides.following import assert_certified, assert_shown, assert_written, follow, scored

KEY = ["task", "item"]


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    return follow("team", tmp_path_factory)


def test_five_exports_hold_the_same_labels_as_one(job):
    one = long_table(cw.read(job.folder / "project.json", item="ticket", include="unticked"))
    assert one.with_columns(pl.col("worker").replace(list("12345"), list("abcde"))).equals(
        long_table(job.labels)
    )
    assert job.pilot.tasks["kind", "n_items"].rows() == [("class", 5000), ("ordinal", 5000), ("tags", 5000)]
    with pytest.warns(cw.CrowdweaveWarning, match="only the worker '1'"):
        cw.read(job.folder / "exports")


def test_the_pilot_has_agreement_in_words_and_the_confused_classes(job):
    alpha = job.agreement.filter(measure="krippendorff_alpha")
    assert alpha["task"].to_list() == ["category", "rating", "tags"]
    assert ((alpha["low"] > 0.667) & (alpha["high"] < 0.9)).all()
    assert alpha["note"].str.contains("tentative|reliable").all()
    assert job.confused.head(3)["label", "other_label"].rows() == [("billing", "refund")] * 3
    assert not job.confused["text"].has_nulls()


def test_coaching_names_the_two_faults_and_no_other(job):
    workers = job.pilot.workers
    assert workers.filter(task="rating")["bias"].to_list() == pytest.approx([0, -0.7, 0, 0, 0], abs=0.1)
    faulted = workers.filter(pl.col("evidence").str.contains("Gave|Rates|scatter"))
    assert faulted["task", "worker"].rows() == [("category", "d"), ("rating", "b")]
    assert "'billing' for 'refund'" in faulted["evidence"][0]
    assert "stop inviting" not in workers["verdict"]


def test_disputes_are_settled_and_are_no_test_set(job):
    assert len(job.queue) == 200
    assert job.queue["expected_gain"].round(9).is_sorted(descending=True)
    assert all(len({part[3:] for part in given.split("; ")}) == 2 for given in job.queue["given"])
    settled = scored(job, job.final.answers).join(job.queue, on=KEY, how="semi")
    assert (settled["right"] & (settled["confidence"] == 1)).all()
    assert "gold_accuracy" not in job.final.tasks
    assert not job.final.workers["evidence"].str.contains("Gold").any()


def test_a_review_in_label_studio_comes_back_as_decisions(job, cli, tmp_path):
    result = [{"from_name": "category", "type": "choices", "value": {"choices": ["bug"]}}]
    tasks = json.loads((job.shell / "queue" / "label_studio.json").read_text())[:3]
    done = [
        task | {"id": n, "annotations": [{"completed_by": 9, "result": result}]}
        for n, task in enumerate(tasks)
    ]
    (tmp_path / "review.json").write_text(json.dumps(done))
    (tmp_path / "decisions.csv").write_text(cli("convert", "review.json").stdout)
    answers = cw.aggregate(job.labels, model="majority", settled="decisions.csv").answers
    reviewed = answers.filter(pl.col("item").is_in([task["data"]["item"] for task in tasks]), task="category")
    assert reviewed["label", "confidence"].rows() == [("bug", 1)] * 3


def test_screening_finds_wrong_labels_and_one_label_is_not_certainty(job):
    before, after = (scored(job, r.answers).filter(n_labels=1) for r in (job.pilot, job.final))
    assert before["confidence"].max() < 0.99
    assert after["confidence"].max() < 1
    wrong = before.select("task", wrong=~pl.col("right"), flagged=after["flag"] == "looks wrong")
    for (task,), own in wrong.group_by("task"):
        assert own.filter("flagged")["wrong"].mean() > 2 * own.filter(~pl.col("flagged"))["wrong"].mean(), (
            task
        )
    assert wrong.filter("wrong", task="category")["flagged"].mean() > 0.8
    assert (
        after.filter(task="category")["right"].mean() > before.filter(task="category")["right"].mean() + 0.05
    )


def test_own_text_must_be_there(job):
    with pytest.raises(cw.CrowdweaveError, match="no text"):
        cw.aggregate(long_table(job.labels).head(50), features="{text}")


def test_it_ends_with_a_certificate_that_is_true(job):
    assert_certified(job)


def test_the_commands_agree_with_python(job):
    assert_written(job, "agreement.csv", job.agreement)
    assert_written(job, "pilot/workers.csv", job.pilot.workers)
    assert_written(job, "pilot/details/confused_classes.csv", job.pilot.details["confused_classes"])
    assert_written(job, "queue/plan.csv", job.queue)
    assert_written(job, "final/answers.csv", job.final.answers)


def test_the_page_shows_what_was_printed(job):
    assert_shown(job)
