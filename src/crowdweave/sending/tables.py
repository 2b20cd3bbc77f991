"""The table of items that a caller hands back from `plan` or `Audit.next`, in either frame library."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from crowdweave.certify.decisions import numbered
from crowdweave.certify.progress import State
from crowdweave.certify.review import Review
from crowdweave.core.errors import CrowdweaveError, listed
from crowdweave.core.labels import Labels, place_of
from crowdweave.core.other_tables import is_pandas
from crowdweave.core.values import as_text, text_of
from crowdweave.numerics.arrays import Ints

_TEXTS = pl.List(pl.String)


def plan_from(items: object, labels: Labels) -> pl.DataFrame:
    """Give the plan's rows with the labels' own ids."""
    cells = _columns(items, ["task", "item", "n_more", "invite", "exclude"], "plan")
    places = [place_of(labels, name) for name in cells["task"]]
    known = {at: dict(zip(as_text(own := labels.tasks[at].items), own, strict=True)) for at in {*places}}
    ids = [known[at].get(text_of(item)) for at, item in zip(places, cells["item"], strict=True)]
    if strays := [item for item, own in zip(cells["item"], ids, strict=True) if own is None]:
        raise CrowdweaveError(
            f"The result has no items {listed(strays)}. Give the one that the plan is from."
        )
    return pl.DataFrame(
        [
            labels.task_names.gather(places).alias("task"),
            pl.Series("item", ids, labels.tasks[0].items.dtype),
            pl.Series("n_more", list(map(int, cells["n_more"])), pl.Int64),
            *(
                pl.Series(name, [[*map(text_of, own)] for own in cells[name]], _TEXTS)
                for name in ("invite", "exclude")
            ),
            *(
                pl.Series(name, [own if isinstance(own, str) else None for own in cells[name]], pl.String)
                for name in ("given", "text")
                if name in cells
            ),
        ]
    )


def answers_from(items: object, review: Review) -> Ints:
    """Number the audit's rows, less those decided since. Whether one is blind is the audit's to say."""
    cells = _columns(items, ["task", "item"], "audit.next")
    rows = pl.DataFrame(pl.Series(name, map(text_of, cells[name]), pl.String) for name in ("task", "item"))
    answers = numbered(rows, review.frozen)["answer"].to_list()
    with review.turn():
        progress = review.progress
        if strays := [
            item for item, own in zip(rows["item"], answers, strict=True) if own not in progress.why
        ]:
            raise CrowdweaveError(
                f"The audit has not handed out {listed(strays)}. Give items= the table from audit.next."
            )
        waiting = (own for own in answers if progress.state[own] in (State.WAITING, State.SKIPPED))
        return np.array(list(dict.fromkeys(waiting)), np.int64)


def _columns(table: Any, needed: Sequence[str], maker: str) -> dict[str, list[Any]]:
    if not (isinstance(table, pl.DataFrame) or is_pandas(table)) or {*needed} - {*table.columns}:
        raise CrowdweaveError(f"items= takes the table from {maker}, with the columns {listed(needed)}.")
    return {name: table[name].to_list() for name in table.columns}
