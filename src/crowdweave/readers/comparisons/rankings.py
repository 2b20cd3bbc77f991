"""Plain tables of rankings: in lists, in a column of ranks, in numbered columns, or as best and worst."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from crowdweave.core.errors import CrowdweaveError, counted, listed
from crowdweave.core.receipt import dropping
from crowdweave.core.values import as_text
from crowdweave.encoding.inputs import INPUT
from crowdweave.readers import hints, names
from crowdweave.readers.comparisons.ballots import BALLOT, as_comparisons, entries_in, ranks_in
from crowdweave.readers.comparisons.prompts import prompt_column
from crowdweave.readers.comparisons.rows import Rows, cells_of
from crowdweave.readers.comparisons.sides import TEXTS, candidates_in
from crowdweave.readers.comparisons.votes import is_stated
from crowdweave.readers.documents import Document
from crowdweave.readers.item_keys import joined_ids
from crowdweave.readers.options import Options, Source
from crowdweave.writers.cells import whole_text

_RANKINGS = "ranking", "rankings", "rank", "ranks", "ranked", "ordering"
_CANDIDATES = "candidate", "system", "model", "option", "player", "team"
_EXTREMES = ("best", "worst"), ("bestitem", "worstitem")
_ENOUGH_ITEMS = 5


def read_rankings(document: Document, options: Options) -> Source | None:
    """Read a table of rankings, or give None if it is none."""
    free = {names.plain(name): name for name in document.columns if name not in options.columns}
    if len(options.label) > 1 or not all(document.has(str(name)) for name in options.label):
        return None
    stated = [names.named(name, document.columns, "column named") for name in options.label]
    labels = stated or names.likely("label", [name for word, name in free.items() if word not in TEXTS])
    ranks = [name for name in stated if names.plain(name) in _RANKINGS or is_stated(options)]
    if not stated and (is_stated(options) or not labels):
        ranks = [free[word] for word in _RANKINGS if word in free]
        if source := _read_numbered(document, options) or _read_extremes(document, options, free):
            return source
    if ranks and _are_rankings(cells_of(document, ranks[0]), is_named=True):
        return _read_lists(document, options, ranks[0])
    candidates = [free[w + end] for w in _CANDIDATES for end in ("", "id", "name") if w + end in free]
    if ranks and candidates and names.plain(ranks[0]) in _RANKINGS and (is_stated(options) or not stated):
        return _read_ranks(document, options, candidates[0], ranks[0])
    is_open = is_stated(options) or not (options.kind or options.later_kind)
    if (
        not is_open
        or len(labels) != 1
        or not _are_rankings(cells_of(document, labels[0], sample=True), is_stated(options))
    ):
        return None
    return _read_lists(document, options, labels[0], is_sure=is_stated(options))


def _are_rankings(cells: pl.Series, is_named: bool) -> bool:
    """Whether cells have a ranking's form. Text has it only where a name or the user says so."""
    if cells.dtype == pl.String and is_named:
        return bool(cells.str.contains(r"^\[|>").any())
    return cells.dtype in (pl.List, pl.Array)


def _read_lists(document: Document, options: Options, column: Any, is_sure: bool = True) -> Source | None:
    cells = cells_of(document, column)
    if not is_sure and (cells.dtype != pl.List or cells.list.len().min() in (0, 1)):
        return None
    try:
        rows = Rows(document, options, taken=[column])
        table, entries = rows.table(), entries_in(cells)
    except CrowdweaveError:
        if is_sure:
            raise
        return None
    if not (is_sure or _differ_only_in_order(table, cells, column, rows)):
        return None
    lists = [name.removeprefix(INPUT) for name, dtype in table.schema.items() if dtype == pl.List]
    if lists and entries["name"].dtype.is_numeric():
        raise CrowdweaveError(
            f"The numbers in {column!r} may be the ranks of {lists[0]!r}, or places in that list. List the "
            f"candidates themselves, best first, or drop {lists[0]!r} if the numbers are their names."
        )
    return _source(rows, table, entries, f"read each cell of {column!r} as a ranking, best first")


def _differ_only_in_order(table: pl.DataFrame, cells: pl.Series, column: Any, rows: Rows) -> bool:
    """Tell rankings from tags, on which workers differ. Either way, warn if it might be the other."""
    lists = table.select(item=pl.struct("^(task|item)$")).with_columns(order=cells).drop_nulls("order")
    lists = lists.with_columns(members=pl.col("order").list.sort())
    items = lists.group_by("item").agg(pl.col("order", "members").n_unique(), n=pl.len())
    is_reordered = lists["order"].n_unique() > lists["members"].n_unique()
    if not is_reordered or 2 * (items["members"] > 1).sum() > (items["n"] > 1).sum():
        return False
    is_one_size = lists["order"].list.len().n_unique() == 1
    agree = is_one_size and (items["members"] == 1).all() and (items["order"] > 1).sum() >= _ENOUGH_ITEMS
    if lists["members"].n_unique() == 1 or agree:
        rows.columns.warnings.append(
            f"Read the lists in {column!r} as rankings, since workers differ only in their order. Say "
            "kind='pair' (--kind pair) to confirm it, or kind='tags' (--kind tags)."
        )
        return True
    rows.columns.document.warnings += (
        f"Read the lists in {column!r} as tags, whose order does not count. If they are rankings, say "
        "kind='pair' (--kind pair), and else kind='tags' (--kind tags).",
    )
    return False


def _read_ranks(document: Document, options: Options, candidate: Any, rank: Any) -> Source | None:
    """Read a row for each candidate. One worker's rows on one prompt are a ranking."""
    rows = Rows(document, options, taken=[candidate, rank])
    rows.columns.free = [name for name in rows.columns.free if names.plain(name) != "text"]
    table, texts = rows.table(), [name for name in document.columns if names.plain(name) in TEXTS]
    parts = [INPUT + str(name) for name in document.columns if names.plain(name) == "turn"]
    prompt = None if table["item"].count() else prompt_column(table)
    keys = "task", "item", "worker", BALLOT, prompt, *parts, *(INPUT + part for part in options.item_parts)
    ballot = joined_ids([table[name] for name in keys if name is not None and name in table])
    table = table.with_columns(row=ballot.rank("dense") - 1)
    if table["row"].is_unique().all() and not is_stated(options):
        return None  # Each item is one candidate, so its rank is a plain label.
    if document.is_part:
        raise CrowdweaveError(
            f"A cluster needs each ranking in one row, and {document.name} has a row for each candidate. "
            "Convert it with `crowdweave convert --to parquet`."
        )
    own = {name: name.removeprefix(INPUT) for name in table.columns if name.startswith(INPUT)}
    own = {name: new for name, new in own.items() if _differs_within(table["row"], table[name])}
    own = {name: new for name, new in own.items() if new not in ("name", "rank", "row", "place", "text")}
    entries = table.select("row", *(pl.col(name).alias(new) for name, new in own.items())).with_columns(
        name=candidates_in(rows.columns.ids(candidate, "candidate")), rank=ranks_in(cells_of(document, rank))
    )
    if texts and _differs_within(table["row"], cells := cells_of(document, texts[0])):
        entries = entries.drop(str(texts[0]), strict=False).with_columns(text=cells)
    table = table.drop(own).unique("row", keep="first").sort("row").drop("row")
    return _source(rows, table, entries, f"read {rank!r} as the place of each {candidate!r}, lowest best")


def _differs_within(group: pl.Series, cells: pl.Series) -> bool:
    return pl.DataFrame({"group": group, "cell": whole_text(cells)}).n_unique() > group.n_unique()


def _read_numbered(document: Document, options: Options) -> Source | None:
    """Read columns such as `system1Id` and `system1rank`."""
    families = {
        names.plain(names.without_number(key)): own for key, own in names.families(document.columns).items()
    }
    ranks = next((own for stem, own in families.items() if stem.endswith("rank") and len(own) > 1), {})
    stems = [word + end for word in _CANDIDATES for end in ("id", "name", "")]
    candidates = next((families[stem] for stem in stems if stem in families), {})
    if not ranks or candidates.keys() != ranks.keys():
        return None
    numbered = [name for own in families.values() if own.keys() == ranks.keys() for name in own.values()]
    rows = Rows(document, options, taken=numbered)
    slots = [
        pl.DataFrame(
            {
                "name": candidates_in(cells_of(document, name)),
                "rank": ranks_in(cells_of(document, ranks[number])),
            }
        )
        for number, name in candidates.items()
    ]
    entries = pl.concat((slot.with_row_index("row") for slot in slots), how="vertical_relaxed")
    note = f"read {listed(ranks.values(), 2)} as the places of {listed(candidates.values(), 2)}, lowest best"
    return _source(rows, rows.table(), entries, note)


def _read_extremes(document: Document, options: Options, free: dict[str, Any]) -> Source | None:
    """Read a best and a worst, among candidates that are in a list or in numbered or lettered columns."""
    extremes = next(([free[word] for word in own] for own in _EXTREMES if {*own} <= free.keys()), None)
    if extremes is None:
        return None
    best, worst = (as_text(candidates_in(cells_of(document, name))) for name in extremes)
    others = {name: cells_of(document, name) for name in free.values() if name not in extremes}
    offered = [name for name, own in others.items() if own.dtype == pl.List][:1] or _slots(list(others))
    if not offered:
        return None
    lists = pl.select(pl.concat_list(*(pl.lit(others[name]) for name in offered))).to_series()
    entries = entries_in(lists)
    name, row = as_text(entries["name"]), entries["row"]
    is_best, is_worst = ((name == own.str.strip_chars()[row]).fill_null(False) for own in (best, worst))
    n_found = np.bincount(row, (is_best ^ is_worst).to_numpy(), len(best))
    n_named = np.sum([best.is_not_null().to_numpy(), worst.is_not_null().to_numpy()], axis=0)
    if len(odd := np.flatnonzero(n_found != n_named) + 1):
        raise CrowdweaveError(
            f"{listed(extremes)} must name two different candidates among {listed(offered)}. That fails in "
            f"{counted(len(odd), 'row')} of {document.name}: {listed(odd[:5].tolist())}. Correct them."
        )
    rows = Rows(document, options, taken=[*extremes, *offered])
    entries = entries.with_columns(rank=is_worst.cast(pl.Int8) - is_best.cast(pl.Int8))
    note = f"read {listed(extremes)} as the best and the worst of {listed(offered)}"
    return _source(rows, rows.table(), entries, note, has_ties=False)


def _slots(columns: list[Any]) -> list[Any]:
    """Find the most columns that differ only in a last number or letter, such as `item1` to `item4`."""
    alike: dict[str, list[Any]] = {}
    for name in columns:
        if not hints.is_aside(name):
            word = names.plain(name)
            alike.setdefault(word.rstrip("0123456789") if word[-1:].isdigit() else word[:-1], []).append(name)
    return max((own for own in alike.values() if len(own) > 1), key=len, default=[])


def _source(
    rows: Rows, table: pl.DataFrame, entries: pl.DataFrame, note: str, has_ties: bool = True
) -> Source:
    ranked = entries.drop_nulls(["name", "rank"]).filter(pl.col("row").is_duplicated())
    ranked = ranked if has_ties else ranked.filter(pl.col("rank") != 0)
    source = rows.source_of_pairs(
        as_comparisons(table, entries, has_ties), note + ", with a label for each pair"
    )
    receipt = dropping(source.receipt, "empty ranking", len(table) - ranked["row"].n_unique())
    n_unranked = entries.filter(pl.col("name").is_not_null(), pl.col("rank").is_null()).height
    return replace(source, receipt=dropping(receipt, "unranked candidate", n_unranked))
