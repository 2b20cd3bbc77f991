import itertools

import krippendorff
import numpy as np
import pandas as pd
import polars as pl
import pytest
from statsmodels.stats import inter_rater

import crowdweave as cw
from crowdweave.core.total import at_hand
from crowdweave.quality import agreement
from crowdweave.quality.panel import panels_of
from tests.quality.crowds import full_panel, table_of
from tests.support import panel


def figures(*arguments, column="value", **options):
    return dict(cw.agreement(*arguments, **options).select("measure", column).rows())


def alpha(*arguments, **options):
    return figures(*arguments, **options)["krippendorff_alpha"]


def test_one_class_only_is_undefined():
    table = cw.agreement(panel("000 000 000"))
    assert table["value"].to_list() == [1, None, None, None, None]
    assert set(table["note"][1:]) == {"undefined: one class only"}


def test_a_missing_label_is_no_class():
    assert alpha(panel("00 11 01 11 0.")) == pytest.approx(8 / 15)


@pytest.mark.parametrize(
    ("kind", "right"), [("ordinal", 729 / 1048), ("number", 274 / 395), ("class", 6 / 17)]
)
def test_alpha_follows_the_kind(kind, right):
    assert alpha(panel("12 22 25 55 11 45"), kind=kind) == pytest.approx(right)


def test_ordinal_words_take_their_declared_order():
    words = panel("11 12 22 23 33 33").with_columns(
        pl.col("label").replace({"1": "low", "2": "mid", "3": "high"})
    )
    assert alpha(words, kind="ordinal", classes=["low", "mid", "high"]) == pytest.approx(0.763558, abs=1e-6)
    with pytest.raises(cw.CrowdweaveError, match="order"):
        cw.agreement(words, kind="ordinal")


def test_zero_and_negative_values_stand_and_are_explained():
    labels = panel("000 " * 9 + "001")
    assert list(figures(labels).values()) == pytest.approx([14 / 15, 0, -1 / 29, 0, 391 / 421])
    assert "because 97% of the labels are one class" in alpha(labels, column="note")
    assert alpha(labels, column="high") > 0.5
    assert alpha(panel("01 10 01")) == pytest.approx(-2 / 3)


def test_counts_are_a_separate_input():
    assert figures(panel("111 300 210"))["fleiss_kappa"] == pytest.approx(1 / 6)
    counted = figures(counts=[[0, 3, 0, 0], [2, 0, 0, 1], [1, 1, 1, 0]])
    assert (counted["fleiss_kappa"], counted["cohen_kappa"]) == (pytest.approx(1 / 6), None)
    named = cw.agreement(
        counts=pd.DataFrame({"item": ["x", "y"], "no": [2, 0], "yes": [0, 2]}), by_class=True
    )
    assert list(named["label"].unique()) == ["no", "yes"]


@pytest.mark.parametrize(
    "counts", [[[1, -1]], [[0.5, 1]], [[1], [1, 2]], [[0, 0]], pl.DataFrame({"id": ["a"]})]
)
def test_unsound_counts_are_refused(counts):
    with pytest.raises(cw.CrowdweaveError, match="counts"):
        cw.agreement(counts=counts)


def test_kappa_has_an_interval_that_stops_at_one():
    labels = panel("aa " * 8 + "ab " + "ba " * 2 + "bb " * 9)
    (task,) = cw.read(labels).tasks
    kappa = agreement.cohen_kappa(panels_of(at_hand(task)))
    assert (kappa.value, kappa.standard_error) == pytest.approx((0.7, 0.159), abs=5e-4)
    assert kappa.high < 1
    assert kappa.high - kappa.low == pytest.approx(1.011 - 0.389, abs=0.03)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    ("kind", "level"), [("class", "nominal"), ("ordinal", "ordinal"), ("number", "interval")]
)
def test_alpha_equals_the_krippendorff_package(kind, level, seed):
    rng = np.random.default_rng(seed)
    given = full_panel([0.7] * (2 + seed), 40, 2 + seed, seed)[0] ** 2.0
    given[rng.random(given.shape) < 0.35] = np.nan
    assert alpha(table_of(given), kind=kind) == pytest.approx(
        krippendorff.alpha(given.T, level_of_measurement=level)
    )


@pytest.mark.parametrize("seed", range(8))
def test_kappas_equal_statsmodels(seed):
    given, _ = full_panel([0.6] * (2 + seed), 50, 2 + seed % 4, seed)
    theirs = inter_rater.fleiss_kappa(inter_rater.aggregate_raters(given)[0])
    assert figures(table_of(given))["fleiss_kappa"] == pytest.approx(theirs)
    (task,) = cw.read(table_of(given[:, :2])).tasks
    ours = agreement.cohen_kappa(panels_of(at_hand(task)))
    theirs = inter_rater.cohens_kappa(inter_rater.to_table(given[:, :2])[0])
    assert (ours.value, ours.standard_error) == pytest.approx((theirs.kappa, theirs.std_kappa))


def test_cohen_for_many_workers_averages_the_pairs_chances():
    given, _ = full_panel([0.9, 0.6, 0.7, 0.5], 60, 3)
    pairs, habits = list(itertools.combinations(given.T, 2)), lambda said: np.bincount(said) / 60
    seen, chance = np.mean([((a == b).mean(), habits(a) @ habits(b)) for a, b in pairs], axis=0)
    assert figures(table_of(given))["cohen_kappa"] == pytest.approx((seen - chance) / (1 - chance))
    one_off = table_of(given).with_columns(worker=pl.int_range(pl.len()))
    assert "too few labels" in figures(one_off, column="note")["cohen_kappa"]


def test_alpha_on_sets_equals_the_package_with_a_masi_distance():
    sets = [set(tags) for n in range(4) for tags in itertools.combinations("abc", n)]
    given = full_panel([0.6] * 4, 60, len(sets))[0]

    def masi(one, other):
        nesting = 1 if one == other else 2 / 3 if one <= other or other <= one else 1 / 3
        return 1 - nesting * (len(one & other) / len(one | other) if one | other else 1)

    distances = np.array([[masi(one, other) for other in sets] for one in sets])
    theirs = krippendorff.alpha(given.T, level_of_measurement=lambda *_, **__: distances)
    tags = pl.Series("label", [sorted(sets[k]) for k in given.ravel()], pl.List(pl.String))
    labels = table_of(given).with_columns(tags)
    assert alpha(labels) == pytest.approx(theirs)
    each = cw.agreement(labels, by_class=True).filter(measure="krippendorff_alpha", label="b")
    has_b = np.array(["b" in one for one in sets], float)[given]
    assert each["value"].item() == pytest.approx(krippendorff.alpha(has_b.T, level_of_measurement="nominal"))


def test_each_class_is_measured_against_the_rest():
    table = cw.agreement(table_of(np.array([[10, 10], [10, 10], [20, 30], [30, 20]])), by_class=True)
    assert table.filter(measure="raw").select("label", "value").rows() == [(10, 1), (20, 0.5), (30, 0.5)]


@pytest.mark.parametrize(("classes", "kind"), [(2, "class"), (5, "ordinal")])
def test_intervals_cover(classes, kind):
    def drawn(items, seed):
        given = full_panel([0.9, 0.8, 0.7, 0.85], items, classes, seed)[0].astype(float)
        given[np.random.default_rng(seed + 999).random(given.shape) < 0.3] = np.nan
        return cw.agreement(table_of(given), kind=kind)

    truth = drawn(100_000, 0)["value"]
    tables = [drawn(80, seed) for seed in range(1, 121)]
    coverage = np.mean([(t["low"] <= truth) & (truth <= t["high"]) for t in tables], axis=0)
    assert coverage == pytest.approx([0.95] * 5, abs=0.04)


@pytest.mark.parametrize("kind", ["class", "ordinal", "number", "tags"])
@pytest.mark.parametrize("text", ["1", "1. .2", "12", "11 22", "11"])
def test_thin_tables_get_a_figure_or_a_reason(text, kind):
    table = cw.agreement(pl.concat([panel(text, "thin"), panel("..", "blank")]), kind=kind)
    assert len(table) == 10
    assert (table["value"].is_null() == table["note"].str.starts_with("undefined")).all()
    assert table.drop_nulls().select(pl.col("value").is_between("low", "high").all()).item()


def test_repeats_are_warned_of():
    with pytest.warns(cw.CrowdweaveWarning, match="repeats"):
        cw.agreement(cw.read(pl.concat([panel("ab ba")] * 2), repeats="all"))
