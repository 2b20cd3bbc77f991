"""What `aggregate` writes grows with the labels."""

import polars as pl

import crowdweave as cw


def test_tasks_with_crowds_of_their_own_write_no_row_for_each_others(cli):
    labels = cw.simulate(items=5, workers=6, labels_per_item=3, tasks=24).labels
    is_everywhere = pl.col("worker") == "w1"
    own = pl.when(is_everywhere).then("worker").otherwise(pl.col("task") + pl.col("worker"))
    labels.with_columns(worker=own).write_csv("labels.csv")
    said = cli("aggregate", "labels.csv", "-o", "out").stderr
    whole = cw.aggregate("labels.csv").details
    assert len(whole["abilities"]) == 24 * whole["abilities"]["worker"].n_unique()
    written = pl.read_csv("out/details/abilities.csv")
    assert written.rows() == whole["abilities"].filter(pl.col("n_labels") > 0).rows()
    assert pl.read_csv("out/details/relatedness.csv")["task"].value_counts()["count"].max() == 20
    assert "details/abilities has only" in said
    assert "details/relatedness has only" in said


def test_a_few_predicted_abilities_are_written(cli):
    labels = cw.simulate(items=20, workers=6, labels_per_item=3, tasks=2).labels
    labels.remove(task="t2", worker="w1").write_csv("labels.csv")
    assert "has only" not in cli("aggregate", "labels.csv", "-o", "out").stderr
    assert pl.read_csv("out/details/abilities.csv").filter(n_labels=0)["worker"].to_list() == ["w1"]


def test_many_classes_are_all_written_unless_the_likeliest_are_asked_for(cli, monkeypatch):
    monkeypatch.setattr("crowdweave.writers.cuts._LARGE_TABLE", 1000)
    monkeypatch.setattr("crowdweave.report.page.html_of", lambda _: "")
    cw.simulate(items=150, workers=6, labels_per_item=2, classes=120).labels.write_csv("labels.csv")
    pl.DataFrame({"item": cw.aggregate("labels.csv").answers["item"], "x": range(150)}).write_csv("x.csv")
    cli("train", "labels.csv", "--features", "x.csv", "--model", "majority", "--penalty", 1, "-o", "m.zip")
    for command in ("aggregate", "labels.csv"), ("predict", "m.zip", "x.csv"):
        assert "For a far smaller file, say --likeliest." in cli(*command, "-o", "whole").stderr
        said = cli(*command, "-o", "cut", "--likeliest").stderr
        whole, cut = (pl.read_csv(f"{folder}/probabilities.csv") for folder in ("whole", "cut"))
        assert f"{len(cut):,} of {len(whole):,} rows." in said
        assert ((whole.group_by("item").agg(pl.sum("probability"))["probability"] - 1).abs() < 1e-6).all()
        lost = whole.join(cut, on=whole.columns, how="anti")
        assert len(lost) + len(cut) == len(whole) > 5 * len(cut)
        least = cut.group_by("item").agg(least=pl.min("probability"))
        assert len(least) == 150
        assert lost.join(least, on="item").filter(pl.col("probability") > pl.col("least")).is_empty()
