"""Ids from typed files, where `ann` and `ann ` are one, though the two may lie in different blocks."""

import operator
from functools import partial

import polars as pl

from crowdweave.core.spelling import merge_notes
from crowdweave.encoding.vocabulary import id_changes, lookalike_notes
from crowdweave.readers.choices import Choices


def with_tidy_ids(table: pl.DataFrame, choices: Choices) -> pl.DataFrame:
    """Merge a block's ids as one machine would merge all of them."""
    for role in ("task", "item", "worker"):
        if role not in table or table[role].dtype != pl.String:
            continue
        if role == "item":  # All the forms of one item are dealt to one block.
            changes = id_changes(table[role])
        else:
            ids = table[role].unique()
            changes = choices.choose(f"{role} ids", ids, _union, id_changes)
            if role == "worker":
                choices.note("lookalikes", ids.replace(changes) if changes else ids, _union, _lookalikes)
        choices.note(f"merged {role} ids", changes, operator.or_, partial(merge_notes, f"{role} ids"))
        table = table.with_columns(table[role].replace(changes)) if changes else table
    return table


def _union(one: pl.Series, other: pl.Series) -> pl.Series:
    return pl.concat([one, other]).unique()


def _lookalikes(workers: pl.Series) -> list[str]:
    return lookalike_notes(workers.unique().sort())
