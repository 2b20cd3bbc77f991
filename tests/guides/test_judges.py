"""Six simulated judges of two systems: 50% of the old one's rows should pass, and 70% of the new one's."""

import polars as pl
import pytest
from statsmodels.stats.proportion import proportion_confint

import crowdweave as cw
from tests.guides.following import assert_shown, assert_written, follow, scored


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    return follow("judges", tmp_path_factory)


def test_spellings_meet_and_refusals_are_missing_for_each_judge(job):
    wide = pl.read_csv(job.folder / "verdicts.csv").drop("item", "prompt", "system")
    refusals = {column.name: column.str.contains("cannot").sum() for column in wide}
    assert dict(job.result.workers["worker", "n_labels"].rows()) == {j: 2000 - n for j, n in refusals.items()}
    assert set(job.result.probabilities["label"]) == {"no", "yes"}
    assert "abstentions by worker: 'beta' {beta}, 'gamma' {gamma}".format(**refusals) in job.messages


def test_judges_are_scored_on_the_checked_rows_and_twins_are_not_told_apart(job):
    said = scored(job, pl.read_csv(job.shell / "labels.csv").drop("task"))
    checked = said.join(pl.read_csv(job.folder / "checked.csv"), on="item", how="semi")
    on_gold, on_all = (
        t.group_by("worker").agg(pl.mean("right")).sort("worker")["right"] for t in (checked, said)
    )
    workers = job.result.workers
    assert workers["accuracy"].to_list() == pytest.approx(on_gold.to_list())
    assert on_all.is_between(workers["low"], workers["high"]).sum() >= 5
    apart = {frozenset(row[1:3]): row[-1] for row in job.result.details["comparisons"].rows()}
    assert not apart[frozenset({"alpha-large", "alpha-large-rerun"})]
    assert apart[frozenset({"beta", "delta"})]
    assert "Gave" not in workers.filter(worker="gamma")["evidence"].item()


def test_a_family_of_judges_is_no_fresh_evidence(job):
    copies = job.result.details["copies"]
    assert {*copies["worker"], *copies["other_worker"]} == {"alpha-large", "alpha-large-rerun", "alpha-small"}
    (task,) = job.result.tasks.to_dicts()
    assert task["effective_workers"] < 4
    assert task["gold_accuracy"] > max(task["vote_accuracy"], task["best_worker_accuracy"])
    ours, vote = (scored(job, r.answers) for r in (job.result, cw.aggregate(job.labels, model="majority")))
    assert ours["right"].mean() > vote["right"].mean() + 0.02
    assert ours["confidence"].mean() == pytest.approx(ours["right"].mean(), abs=0.025)


def test_the_rate_is_corrected_and_narrower_than_gold_alone(job):
    (rate,) = job.rate.filter(label="yes").to_dicts()
    assert rate["low"] < 0.6 < rate["high"] < rate["raw_share"]
    low, high = proportion_confint(rate["n_gold"], 100, method="wilson")
    assert rate["high"] - rate["low"] < 0.7 * (high - low)


def test_sure_rows_can_be_accepted_and_the_queue_finds_errors(job):
    assert len(job.sure) > 1000
    assert scored(job, job.sure)["right"].mean() >= 0.975
    before, after = (scored(job, result.answers) for result in (job.result, job.final))
    mended = (~before.join(job.queue, on="item", how="semi")["right"]).sum()
    assert len(job.queue) == 50
    assert after["right"].sum() - before["right"].sum() == mended >= 12
    assert job.final.tasks["gold_accuracy"].item() == job.result.tasks["gold_accuracy"].item()


def test_the_comparison_is_decided_as_the_truth_has_it_though_the_judges_flatter(job):
    new, old = job.systems.filter(label="yes").to_dicts()
    assert new["low"] < 0.7 < new["high"]
    assert old["low"] < 0.5 < old["high"] < old["raw_share"]
    (row,) = job.differences.filter(label="yes").to_dicts()
    assert (row["first"], row["second"], row["told_apart"]) == ("new", "old", True)
    assert 0 < new["raw_share"] - old["raw_share"] < row["low"] < 0.7 - 0.5 < row["high"]


def test_each_judges_own_spelling_does_not_make_the_table_look_turned(job):
    assert "agree no better" not in job.messages


def test_the_commands_agree_with_python(job):
    assert_written(job, "out/workers.csv", job.result.workers)
    assert_written(job, "out/details/comparisons.csv", job.result.details["comparisons"])
    assert_written(job, "rate.csv", job.rate)
    assert_written(job, "systems.csv", job.systems)
    assert_written(job, "differences.csv", job.differences)
    assert_written(job, "next/plan.csv", job.queue.drop("text"))  # labels.csv has no prompts.
    assert_written(job, "final/answers.csv", job.final.answers)
    assert f"{job.accepted['n_accepted'].item():,} can be accepted at an expected error of 2%" in job.messages


def test_the_page_shows_what_was_printed(job):
    assert_shown(job)
