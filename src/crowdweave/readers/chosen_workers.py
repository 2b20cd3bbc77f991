"""Keeping only the workers whom the user wants."""

from dataclasses import replace
from typing import NamedTuple

import polars as pl

from crowdweave.core.errors import CrowdweaveError, counted, listed, unknown
from crowdweave.core.receipt import dropping, noting
from crowdweave.core.values import as_text, series_of
from crowdweave.readers.headers import is_blank
from crowdweave.readers.options import Options, Source

_ITEM, _MOST_NAMED = pl.col("^(task|item)$"), 3


class Choice(NamedTuple):
    """What a choice of workers did to some items' rows. It adds over blocks."""

    everyone: pl.Series
    n_kept: int
    n_labels: int
    """Those left out, as are the blanks."""
    n_blanks: int
    n_items: int
    n_lost: int
    lost: pl.DataFrame
    """The first few items that have no label left."""
    tasks: frozenset[object]
    kept_tasks: frozenset[object]

    def plus(self, other: "Choice") -> "Choice":
        lost, everyone = pl.concat([self.lost, other.lost]), pl.concat([self.everyone, other.everyone])
        counts = (a + b for a, b in zip(self[1:6], other[1:6], strict=True))
        tasks = self.tasks | other.tasks, self.kept_tasks | other.kept_tasks
        return Choice._make([everyone.unique().sort(), *counts, _first_few(lost), *tasks])


def with_chosen_workers(source: Source, options: Options, tidy_ids: bool) -> Source:
    """Drop the other workers' rows, account for them, and warn of the items that have no label left."""
    table, choice = chosen_rows(source.table, options, tidy_ids)
    return accounted(replace(source, table=table), choice, options, tidy_ids)


def chosen_rows(table: pl.DataFrame, options: Options, tidy_ids: bool) -> tuple[pl.DataFrame, Choice | None]:
    if options.only_workers is None and not options.without_workers:
        return table, None
    everyone = table["worker"].unique().sort()
    stays = table["worker"].is_in(everyone.filter(_wanted(everyone, options, tidy_ids)).implode())
    has_label = ~is_blank(table["label"])
    before, after = (table.filter(rows).select(_ITEM).unique() for rows in (has_label, stays & has_label))
    lost = before.join(after, on=before.columns, how="anti")
    counts = (int(own.sum()) for own in (stays & has_label, ~stays & has_label, ~stays & ~has_label))
    tasks = (frozenset(own["task"].unique() if "task" in own else ()) for own in (before, after))
    return table.filter(stays), Choice._make(
        [everyone, *counts, len(before), len(lost), _first_few(lost), *tasks]
    )


def accounted(source: Source, choice: Choice | None, options: Options, tidy_ids: bool) -> Source:
    """Refuse a choice that cannot be meant, and add the rest to the receipt and the warnings."""
    if choice is None:
        return source
    known, only, without = _keys(choice.everyone, options, tidy_ids)
    for name in sorted({*only, *without} - {*known}):
        raise unknown("worker", name, known.unique(maintain_order=True))
    if both := sorted({*only} & {*without}):
        raise CrowdweaveError(f"{listed(both)} cannot be both kept and left out. Name each worker once.")
    others = choice.everyone.filter(~_wanted(choice.everyone, options, tidy_ids))
    if not choice.n_kept:
        raise CrowdweaveError(f"No label is left without the workers {listed(others)}. Leave out fewer.")
    receipt = dropping(
        dropping(source.receipt, "left-out label", choice.n_labels), "blank label", choice.n_blanks
    )
    notes = [f"left out {len(others):,} of {counted(len(known), 'worker')}: {listed(others)}"] * bool(
        len(others)
    )
    warnings = _losses(choice)
    return replace(source, receipt=noting(receipt, *notes, *warnings), warnings=(*source.warnings, *warnings))


def _keys(everyone: pl.Series, options: Options, tidy_ids: bool) -> list[pl.Series]:
    """Give the ids of all, of those to keep and of those to leave out. They match as text, so 7 finds "7"."""
    named = (series_of(own or ()) for own in (options.only_workers, options.without_workers))
    texts = map(as_text, (everyone, *named))
    return [own.str.strip_chars().str.normalize("NFC") if tidy_ids else own for own in texts]


def _wanted(everyone: pl.Series, options: Options, tidy_ids: bool) -> pl.Series:
    known, only, without = _keys(everyone, options, tidy_ids)
    return known.is_in(only.implode()) if len(only) else ~known.is_in(without.implode())


def _first_few(items: pl.DataFrame) -> pl.DataFrame:
    return items.sort(items.columns).head(_MOST_NAMED)


def _losses(choice: Choice) -> list[str]:
    if not choice.n_lost:
        return []
    tasks, n_more = sorted(choice.tasks - choice.kept_tasks), choice.n_lost - len(choice.lost)  # type: ignore[type-var]
    named = listed(choice.lost["item"]) + f" and {n_more:,} more" * bool(n_more)
    return [
        f"Leaving out workers took every label from {choice.n_lost:,} of {counted(choice.n_items, 'item')} "
        f"({named}), so those get no answer." + f" Nothing is left of the task {listed(tasks)}." * bool(tasks)
    ]
