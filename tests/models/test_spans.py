"""The maths of spans against enumeration, and the model against simulated and public crowds."""

from dataclasses import replace
from itertools import combinations, permutations, product

import numpy as np
import polars as pl
import pytest

import crowdweave as cw
from benchmarks.span_crowds import CHEATS, SPAN, f1, made_up, with_cheats
from crowdweave.core.questions import Reputation
from crowdweave.engine.run import Run
from crowdweave.models.spans import crowd, fit_task
from crowdweave.models.spans.candidates import Candidates
from crowdweave.models.spans.chains import Chains
from crowdweave.models.spans.flooding import Heard
from crowdweave.models.spans.overlaps import distinct, tally_of
from crowdweave.models.spans.question import SpanList
from crowdweave.models.spans.tags import AFTER, BEGINS, INSIDE, OUTSIDE, Tags
from tests.support import shared


def scattered(seed, n_spans, n_rows):
    row, start, length, label = np.random.default_rng(seed).integers([n_rows, 12, 4, 2], size=(n_spans, 4)).T
    return distinct(SpanList(row, start, start + length + 1, label))[0]


def overlap(one, other):
    return one[0] == other[0] and one[1] < other[2] and other[1] < one[2]


def question(labels):
    return cw.read(labels, kind="spans").tasks[0].questions[0]


def merged(labels, **options):
    return cw.aggregate(labels, kind="spans", **options)


@pytest.fixture(scope="module")
def job():
    return made_up(items=200)


@pytest.mark.parametrize("seed", range(4))
def test_chains_match_enumeration(seed):
    spans = scattered(seed, 11, 2)
    rows, scores = list(zip(*spans, strict=True)), np.random.default_rng(seed).normal(0, 2, len(spans.row))
    sets = np.array(list(product((False, True), repeat=len(rows))))
    for one, other in combinations(range(len(rows)), 2):
        sets = sets[~(sets[:, one] & sets[:, other] & overlap(rows[one], rows[other]))]
    weight, chains = np.exp(sets @ scores), Chains(spans)
    chance, totals = chains.chances(scores)
    assert chance == pytest.approx(weight @ sets / weight.sum())
    assert totals.sum() == pytest.approx(np.log(weight.sum()))
    assert (chains.best(scores) == sets[weight.argmax()]).all()


def test_the_tally_pairs_as_many_spans_as_any_order_would():
    said, true = scattered(0, 150, 50), scattered(1, 150, 50)
    for row, counts in enumerate(np.transpose(tally_of(said, true, 50))):
        ones, others = (set(zip(*own.take(own.row == row), strict=True)) for own in (said, true))
        few, many = sorted((ones - others, others - ones), key=len)
        near = max(sum(map(overlap, few, order)) for order in permutations(many, len(few)))
        assert list(counts) == [
            len(ones & others),
            near,
            len(ones - others) - near,
            len(others - ones) - near,
        ]


def test_a_candidates_score_is_the_likelihood_ratio_of_the_tags():
    labels = made_up(items=1, spans=4, loose=0.5, seed=3)[0].with_columns(
        end=pl.col("end") * 2 - 1, start=pl.col("start") * 2
    )
    candidates = Candidates.of(Heard(task := question(labels), task, np.ones(task.n_labels, bool)))
    assert len(set(candidates.spans.row)) == 1
    table = np.random.default_rng(0).normal(size=(task.n_workers, 2, 3, 4))
    tags = Tags.of(candidates, np.zeros(task.n_workers))
    cuts = sorted({*task.marked.start, *task.marked.end})

    def tag(cut, spans):
        return min((BEGINS if cut == s else INSIDE for s, e in spans if s <= cut < e), default=OUTSIDE)

    def likelihood(truth):
        total = 0
        for label, worker in enumerate(task.worker):
            own = list(zip(*task.marked.take(task.marked.row == label)[1:3], strict=True))
            said = [tag(cut, own) for cut in cuts]
            for cut, before, now in zip(cuts, [OUTSIDE, *said], said, strict=False):
                true = AFTER if truth and cut == truth[0][1] else tag(cut, truth)
                total += table[worker, int(before != OUTSIDE), now, true]
        return total

    expected = [likelihood([span]) - likelihood([]) for span in zip(*candidates.spans[1:3], strict=True)]
    assert tags.scores(tags.steps @ table.reshape(-1, 4)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("shape", "least"),
    [({}, 0.84), ({"nested": 0.5}, 0.8), ({"classes": 40}, 0.83), ({"items": 3, "spans": 150}, 0.8)],
)
def test_it_recovers_simulated_spans(shape, least):
    labels, gold = made_up(**{"items": 200} | shape)
    assert f1(merged(labels).marks, gold) > least


@pytest.mark.parametrize("cheat", CHEATS)
def test_cheats_do_not_spoil_the_answers_and_rank_last(job, cheat):
    labels, gold = job
    result = merged(with_cheats(labels, cheat, 3))
    assert f1(result.marks, gold) > f1(merged(labels).marks, gold) - 0.03
    assert result.workers.sort("ability")["worker"][:6].str.starts_with("cheat").all()


def test_the_unit_of_the_offsets_does_not_matter(job):
    scaled = merged(job[0].with_columns(pl.col("start", "end") * 7 + 1)).marks
    marks = merged(job[0]).marks.with_columns(pl.col("start", "end") * 7 + 1)
    assert scaled.select(SPAN).equals(marks.select(SPAN))
    assert scaled["confidence"].to_numpy() == pytest.approx(marks["confidence"].to_numpy())


def test_nor_does_a_blank_between_the_tokens():
    labels = made_up(items=100, classes=1)[0]
    spaced = labels.with_columns(start=pl.col("start") * 6, end=pl.col("end") * 6 - 1)
    one, other = (merged(own).answers["confidence"].to_numpy() for own in (labels, spaced))
    assert one == pytest.approx(other)


def test_workers_figures_are_near_the_true_ones(job):
    blind, true = (merged(job[0], gold=known).workers for known in (None, job[1]))
    for figure in "misses", "false_alarms", "looseness":
        assert np.corrcoef(blind[figure], true[figure])[0, 1] > 0.7
        assert blind[figure].mean() == pytest.approx(true[figure].mean(), abs=0.1)


def two_camps():
    """Two workers always end a span where the other two do not."""
    rows = [(item, worker, 3, 5 + worker // 2, "A") for item in range(40) for worker in range(4)]
    return pl.DataFrame(rows, ["item", "worker", "start", "end", "label"], orient="row")


@pytest.mark.parametrize("end", [5, 6])
def test_gold_says_which_workers_to_believe(end):
    gold = pl.DataFrame({"item": range(5), "start": 3, "end": end, "label": "A"})
    assert merged(two_camps(), gold=gold).marks["end"].to_list() == [end] * 40


@pytest.mark.parametrize(("errors", "end"), [([0.3, 0.3, 3, 3], 5), ([3, 3, 0.3, 0.3], 6)])
def test_so_does_reputation(errors, end):
    task = replace(question(two_camps()), reputation=Reputation(np.array(errors), np.full(4, 2.0)))
    assert fit_task(task, Run()).answers.spans.end.tolist() == [end] * 40


def test_gold_vouches_for_workers_who_mark_whole_texts():
    labels = two_camps().with_columns(start=0, end=pl.when(pl.col("worker") < 2).then(4).otherwise(50))
    gold = pl.DataFrame({"item": range(10), "start": 0, "end": 50, "label": "A"})
    assert set(merged(labels).marks["end"]) == {4}
    assert set(merged(labels, gold=gold).marks["end"]) == {50}


def test_gold_mends_the_confidences():
    labels, gold = made_up(items=400)
    gaps = []
    for known in None, gold.filter(pl.col("item") < 100):
        marks = merged(labels, gold=known).marks.filter(pl.col("item") >= 100)
        gaps.append(abs(marks["confidence"].mean() - len(marks.join(gold, on=SPAN)) / len(marks)))
    assert gaps[1] < gaps[0] / 2


def test_a_fit_that_runs_out_of_iterations_says_so(job, monkeypatch):
    assert fit_task(question(job[0]), Run()).ending.state == "converged"
    monkeypatch.setattr(crowd, "_MAX_ITER", 1)
    assert fit_task(question(job[0]), Run()).ending.state == "out of iterations"


def test_a_heap_of_overlapping_spans_is_refused():
    n = np.arange(9000)
    labels = pl.DataFrame({"item": 1, "worker": n // 900, "start": n, "end": n + 9000, "label": "A"})
    with pytest.raises(cw.CrowdweaveError, match="too many different spans"):
        merged(labels)


@pytest.mark.parametrize(
    ("name", "least"), [("spans_conll", 0.725), ("spans_oei", 0.645), ("spans_interventions", 0.67)]
)
def test_public_crowds(name, least):
    labels, gold = (pl.read_csv(shared("data", name, file)) for file in ("labels.csv", "gold.csv"))
    result = merged(labels)
    marks, answers = (table.join(gold, on="item", how="semi") for table in (result.marks, result.answers))
    assert f1(marks, gold) > least
    true, found = set(gold.drop_nulls("start").select(SPAN).rows()), set(marks.select(SPAN).rows())
    assert marks["confidence"].mean() == pytest.approx(len(true & found) / len(found), abs=0.08)
    wrong = {span[0] for span in true ^ found}
    assert answers["confidence"].mean() == pytest.approx(1 - len(wrong) / len(answers), abs=0.08)
