"""Which classes the crowd mistakes for each other."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from crowdweave.core.labels import Task, Total
from crowdweave.numerics.arrays import Ints

if TYPE_CHECKING:
    from scipy.sparse import csc_array

_MOST_PAIRS = 10
_EXAMPLES = 3


def confused_classes(total: Total) -> pl.DataFrame:
    """The pairs of classes that most often meet on an item, each with the items split most evenly.

    Gives `label` and `other_label` as places among the classes, `n_items`, and each `item`'s id and `text`.
    """
    tallied = total.then(_tally)
    met = tallied(_meetings).tocoo()
    cells = np.flatnonzero(met.row < met.col)
    cells = cells[np.lexsort((met.col[cells], met.row[cells], -met.data[cells]))[:_MOST_PAIRS]]
    pairs = np.array([met.row[cells], met.col[cells], met.data[cells]], np.int64)
    examples: pl.DataFrame = tallied(_examples, pairs[:2].T).table
    about = zip(("label", "other_label", "n_items"), pairs[:, examples["pair"].to_numpy()], strict=True)
    return pl.DataFrame(dict(about)).hstack(examples.select("item", "text"))


@dataclass(frozen=True)
class _Examples:
    table: pl.DataFrame

    def __add__(self, other: "_Examples") -> "_Examples":
        both = pl.concat([self.table, other.table]).sort("pair", -pl.col("evenness"), "item")
        return _Examples(both.group_by("pair", maintain_order=True).head(_EXAMPLES))


def _tally(task: Task, _: Any) -> "csc_array":
    from scipy.sparse import csc_array

    cells = np.ones(len(task.label), np.int32), (task.layout.item, task.label)
    return csc_array(cells, shape=(len(task.items), len(task.values)))


def _meetings(_: Task, tally: "csc_array") -> "csc_array":
    given = tally.sign().astype(np.int64)
    return given.T @ given


def _examples(task: Task, tally: "csc_array", pairs: Ints) -> _Examples:
    rows = []
    for pair, classes in enumerate(pairs):
        one, other = (slice(*tally.indptr[own : own + 2]) for own in classes)
        items, *at = np.intersect1d(tally.indices[one], tally.indices[other], True, return_indices=True)
        evenness = np.minimum(tally.data[one][at[0]], tally.data[other][at[1]]) / task.layout.per_item[items]
        rows += [
            (pair, evenness[own], items[own]) for own in np.argsort(-evenness, kind="stable")[:_EXAMPLES]
        ]
    pair_of, evenness, item = np.reshape(rows, (-1, 3)).T
    items = item.astype(int)
    texts = pl.Series([None] * len(items), dtype=pl.String) if task.texts is None else task.texts[items]
    columns = {"pair": pair_of.astype(int), "evenness": evenness, "item": task.items[items], "text": texts}
    return _Examples(pl.DataFrame(columns))
