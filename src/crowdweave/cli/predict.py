"""`crowdweave predict`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

import crowdweave as cw
from crowdweave.cli.help import CommandWithHelp
from crowdweave.cli.output import INPUTS, give_table, likeliest_option, out_option
from crowdweave.cli.terminal import progress_bar, say

if TYPE_CHECKING:
    import polars as pl

    from crowdweave.learn.estimators import CrowdEstimator
    from crowdweave.learn.inputs import Features

_BATCH = 10_000
"""An item counts as so many, when the table of probabilities is held against its input."""


@click.command(cls=CommandWithHelp, examples=("model.zip new_items.csv > predictions.csv",))
@click.argument("classifier")
@click.argument("features")
@click.option("--as-worker", metavar="WORKER", help="Predict what this worker would say (--model personal).")
@click.option(
    "--embedding", metavar="MODEL", help="Where the classifier's embedding model is, if it has moved."
)
@out_option
@likeliest_option
def predict(
    classifier: str,
    features: str,
    as_worker: str | None,
    embedding: str | None,
    out: Path | None,
    likeliest: bool,
) -> None:
    """Label new items with a saved classifier.

    CLASSIFIER is a file from `crowdweave train`. FEATURES has a row for each new item, with the columns that
    the classifier was trained on. Put the ids in a column named item, or like id or image_id. Otherwise
    the predictions are numbered by row, from 0.
    """
    from crowdweave.readers.features import load_features

    click.get_current_context().meta[INPUTS] = [classifier, features]
    estimator, rows = cw.load_classifier(classifier, embedding=embedding), load_features(features)
    if as_worker is not None:
        estimator = estimator.of_worker(as_worker)
    tables = _tables(estimator, rows, _ids(estimator, rows), out is not None, likeliest)
    give_table("predictions", tables["predictions"], out, tables)


def _ids(estimator: "CrowdEstimator", rows: "Features") -> "pl.DataFrame":
    """Without a column of ids, the row numbers."""
    import polars as pl

    from crowdweave.readers.features import id_columns

    if isinstance(rows, pl.DataFrame):
        weighed = list(getattr(estimator, "feature_names_in_", ()))
        found = ["item"] if "item" in rows else [name for name in id_columns(rows) if name not in weighed]
        if len(found) == 1:
            return rows.select(*(["task"] if "task" in rows else []), item=rows[found[0]])
        say("Each item is its row's number, from 0. To keep your own ids, name their column item.")
    return pl.select(item=pl.int_range(rows.shape[0]))


def _tables(
    estimator: "CrowdEstimator", rows: "Features", ids: "pl.DataFrame", is_long: bool, is_cut: bool
) -> "dict[str, pl.DataFrame]":
    """Predict a batch at a time. Only if it `is_long` is there a row for each item and class."""
    import numpy as np
    import polars as pl

    from crowdweave.writers.cuts import likeliest, note_on_probabilities

    classes = pl.Series(estimator.classes_.tolist() if hasattr(estimator, "predict_proba") else [])
    n_rows, best, every = len(ids) * len(classes), [], []
    with progress_bar() as progress:
        for first in range(0, max(len(ids), 1), _BATCH):
            progress("Predicting", first, len(ids))
            own, batch = ids[first : first + _BATCH], rows[first : first + _BATCH]
            if not len(classes):
                best.append(own.with_columns(label=estimator.predict(batch)))
                continue
            table = estimator.predict_proba(batch)
            best.append(own.with_columns(label=classes[table.argmax(axis=1)], confidence=table.max(axis=1)))
            if is_long:
                row, place = np.nonzero(kept := likeliest(table) if is_cut else np.ones(table.shape, bool))
                every.append(own[row].with_columns(label=classes[place], probability=table[kept]))
    if every and (note := note_on_probabilities(sum(map(len, every)), n_rows, len(ids))):
        say(note)
    return {name: pl.concat(own) for name, own in (("predictions", best), ("probabilities", every)) if own}
