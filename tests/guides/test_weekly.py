"""Two simulated weeks, in which W075 to W079 cheat."""

import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import crowdweave as cw
from tests.guides.following import assert_certified, assert_shown, assert_written, follow, scored

SIGNS = {
    "W075": "Gave 'positive' on",
    "W076": "s a label, where the usual",
    "W077": "same wrong answer",
    "W078": "same wrong answer",
    "W079": "under their record",
}


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    return follow("weekly", tmp_path_factory)


def n_wrong(job, result):
    return (~scored(job, result.answers)["right"]).sum()


def test_the_receipt_accounts_for_every_row(job):
    rows = pl.read_csv(job.folder / "week2.csv")
    kept = rows.filter(AssignmentStatus="Submitted")
    dropped = {
        "rejected assignment": 6000 - len(kept),
        "blank label": kept["Answer.sentiment.label"].null_count(),
    }
    assert job.labels.receipt.dropped == dropped
    assert len(job.labels) == 6000 - sum(dropped.values())


def test_the_record_helps_and_a_file_added_twice_changes_nothing(job):
    assert "75 of 150 workers returning" in str(job.result.receipt)
    alone = cw.aggregate(job.labels, job.folder / "gold2.csv")
    assert (
        n_wrong(job, job.result)
        < n_wrong(job, alone)
        < n_wrong(job, cw.aggregate(job.labels, model="majority"))
    )

    history = cw.History(job.shell / "workers.db")
    before = history.batches()
    assert before["n_labels"].to_list()[1:] == job.final.tasks["n_labels"].to_list()
    history.add(cw.read(job.shell / "week1.csv", item="item"), job.shell / "gold1.csv")
    assert history.batches().equals(before)


def test_honest_workers_are_kept(job):
    verdicts = job.result.workers.filter(~pl.col("worker").is_in(SIGNS))["verdict"]
    assert (verdicts == "stop inviting").sum() <= 1
    assert (verdicts == "keep").mean() > 0.9


def test_each_cheat_is_seen_for_what_it_is(job):
    evidence = dict(job.result.workers["worker", "evidence"].rows())
    for sign in SIGNS.values():
        assert {w for w in evidence if sign in evidence[w]} == {w for w in SIGNS if SIGNS[w] == sign}
    assert set(SIGNS) <= set(job.doubted["worker"])


def test_the_plan_goes_out_to_new_eyes_and_gains_about_what_it_promised(job):
    assert job.plan["n_more"].sum() == len(pl.read_csv(job.folder / "extra.csv")) == 500
    seen = pl.read_csv(job.shell / "labels.csv").group_by("item").agg(pl.col("worker").sort())
    plan = job.plan.join(seen, on="item")
    stopped = set(job.result.workers.filter(verdict="stop inviting")["worker"])
    last_week = cw.aggregate(cw.read(job.folder / "week1.csv", item="item"), job.folder / "gold1.csv").workers
    stopped |= set(last_week.filter(verdict="stop inviting")["worker"]) - set(job.result.workers["worker"])
    assert all({*barred} == {*before, *stopped} for barred, before in plan["exclude", "worker"].rows())
    assert not any({*invite} & {*barred, *SIGNS} for invite, barred in plan["invite", "exclude"].rows())
    mended = n_wrong(job, job.result) - n_wrong(job, job.final)
    assert mended == pytest.approx(plan["expected_gain"].sum(), rel=0.4)


def test_ambiguous_items_rank_above_clear_ones(job):
    truth = pl.read_csv(job.folder / "truth.csv")
    every = cw.plan(job.final, budget=2000, expert=True).join(truth, on="item")
    # With about 80 ambiguous items, luck gives 0.5 give or take 0.035. Other seeds give 0.75 to 0.81.
    assert roc_auc_score(every["ambiguous"], every["ambiguity"]) > 0.7
    # Of all items 4% are ambiguous. Other seeds put 19 to 30 among the likeliest hundred.
    assert every.sort("ambiguity", "item").tail(100)["ambiguous"].sum() >= 15


def test_the_answers_ship_with_their_errors_counted_and_teach_a_classifier(job):
    answers = scored(job, job.final.answers)
    assert job.final.tasks["expected_errors"].item() == pytest.approx((1 - answers["confidence"]).sum())
    clear = answers.filter(ambiguous="false")
    assert (1 - clear["confidence"]).sum() == pytest.approx((~clear["right"]).sum(), rel=0.35)
    predicted = pl.read_csv(job.shell / "predictions.csv")
    assert predicted["label"].to_list() == job.predictions.tolist()
    assert scored(job, predicted)["right"].mean() > 0.85


def test_it_ends_with_a_certificate_that_is_true(job):
    assert_certified(job)


def test_the_commands_agree_with_python(job):
    assert_written(job, "out/workers.csv", job.result.workers)
    assert_written(job, "next/plan.csv", job.plan)
    assert_written(job, "doubts.csv", job.doubts)
    assert_written(job, "final/answers.csv", job.final.answers)
    for folder in (job.folder, job.shell):
        assert cw.History(folder / "workers.db").batches()["batch"].to_list() == [1, 2]


def test_the_page_shows_what_was_printed(job):
    assert_shown(job)
