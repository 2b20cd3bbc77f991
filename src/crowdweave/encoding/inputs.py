"""Items' inputs: which of a table's further columns belong to the item, and not to a worker or a label."""

import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import polars as pl

from crowdweave.core.errors import listed
from crowdweave.core.values import MISSING, factorise, pick
from crowdweave.numerics.arrays import Ints, offsets_of
from crowdweave.writers.cells import whole_text

INPUT = "input:"
"""Opens the name of each column of a long table that may be an input. Its blanks are null."""
PRIVATE = "workers' addresses or places"
IP_ADDRESS = r"\s*(\d{1,3}(\.\d{1,3}){3}|([0-9a-fA-F]{0,4}:){3,7}[0-9a-fA-F.]{1,15})\s*"


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


PRIVATE_NAMES = _set(
    "ip ipaddress userip workerip clientip city town region country countrycode location geolocation "
    "latitude longitude locationlatitude locationlongitude postcode zipcode"
)
REMARKS = _set("note notes comment comments feedback remark remarks reason explanation rationale")
_PEOPLE = _set("worker annotator rater labeler labeller coder judge user client respondent participant")
_PLACES = PRIVATE_NAMES | _set("address geo gps lat lng lon nationality postal province state timezone zip")
_DOUBTFUL = _PLACES | REMARKS | _set("annotation assignment confidence reasoning session phone")
_DOUBTFUL |= _PEOPLE - _set("user client")  # As in `user_prompt`, those are more often the item's.
_EMAIL = r"^[^@\s]+@[^@\s]+$"
_DIFFERING, _PERSONAL, _BLANK = "differing within an item", "more likely a worker's or a label's", "blank"

Fates = Mapping[str, str | None]
"""For each column: why it is no input of a task, or None if it is one."""


def inputs_by_task(
    table: pl.DataFrame, task: Ints | None, item: Ints, worker: Ints, stated: Collection[str], is_part: bool
) -> tuple[Mapping[int, pl.DataFrame], list[Fates]]:
    """Find each task's inputs, a row an item in the order of their codes, and its `Fates`.

    `task`, `item` and `worker` code the table's rows. The `stated` names are known to be about the item, so
    they need only be the same throughout it. A part keeps its blank columns, since another may fill them.
    """
    columns = {name.removeprefix(INPUT): table[name] for name in table.columns if name.startswith(INPUT)}
    if not columns:
        return {}, []
    # What is the workers' own in one task is no input of another, in which each item has one worker.
    personal = [name for name, own in columns.items() if task is not None and _is_trait(own, item, worker)]
    inputs, verdicts = {}, list[Fates]()
    for index, rows in enumerate(_rows_by_task(task)):
        own_item, own_worker = factorise(pl.Series(item[rows]))[1], worker[rows]
        kept, verdict = {}, {}
        for name, column in columns.items():
            values, why = _by_item(column[rows], name, own_item, own_worker, name in stated, name in personal)
            verdict[name] = why
            if why is None or (why == _BLANK and is_part):
                kept[name] = values
        inputs[index] = pl.DataFrame(kept)
        verdicts.append(verdict)
    return inputs, verdicts


def _rows_by_task(task: Ints | None) -> Sequence[Ints | slice]:
    if task is None or not task.any():
        return [slice(None)]
    return np.split(np.argsort(task, kind="stable"), offsets_of(np.bincount(task))[1:-1])


def _by_item(
    column: pl.Series, name: str, item: Ints, worker: Ints, is_stated: bool, is_personal: bool
) -> tuple[pl.Series, str | None]:
    """Take a value for each item, and say why the column is no input, if it is none."""
    filled = np.flatnonzero(column.is_not_null().to_numpy())
    item_row = _any_row(item, filled)
    values, peer = pick(column, item_row), item_row[item[filled]]
    if not len(filled):
        return values, _BLANK
    if not is_stated and _is_private(values, name):
        return values, PRIVATE
    if not _same(column, peer):
        if not _read_alike(column, peer):
            return values, _DIFFERING
        least = pl.DataFrame({"item": item, "text": column}).group_by("item").min().sort("item")["text"]
        values, column = least, least.gather(item).set(column.is_null(), None)
    # Only two workers who give one item the same value show that it is the item's.
    is_confirmed = (worker[filled] != worker[peer]).any()
    is_doubtful = is_personal or not _DOUBTFUL.isdisjoint(words_in(name)) or _holds_emails(values)
    if is_stated or (is_confirmed and not is_doubtful):
        return values, None
    follows_workers = _follows_workers(column, item, worker)
    if is_doubtful:
        return values, _PERSONAL if follows_workers or not is_confirmed else None
    return values, _PERSONAL if follows_workers and values.drop_nulls().n_unique() > 1 else None


def _follows_workers(column: pl.Series, item: Ints, worker: Ints) -> bool:
    """Whether each worker has one value, and some have it on several items."""
    filled = np.flatnonzero(column.is_not_null().to_numpy())
    own = _any_row(worker, filled)[worker[filled]]
    return bool((item[filled] != item[own]).any()) and _same(column, own)


def _is_trait(column: pl.Series, item: Ints, worker: Ints) -> bool:
    return _follows_workers(column, item, worker) and whole_text(column).drop_nulls().n_unique() > 1


def _holds_emails(values: pl.Series) -> bool:
    return values.dtype == pl.String and values.str.contains(_EMAIL).all()


def _any_row(group: Ints, rows: Ints) -> Ints:
    """Choose one of these rows for each group, or MISSING."""
    chosen = np.full(group.max(initial=MISSING) + 1, MISSING)
    chosen[group[rows]] = rows
    return chosen


def _same(column: pl.Series, others: Ints) -> bool:
    """Whether the filled cells equal those in the rows `others`, one for one."""
    return column.drop_nulls().eq_missing(column.gather(others)).all()


def _read_alike(column: pl.Series, others: Ints) -> bool:
    """Like `_same`, for texts that may differ in spaces or Unicode form."""
    if column.dtype != pl.String:
        return False
    pairs = pl.DataFrame({"a": column.drop_nulls(), "b": column.gather(others)}).filter(
        pl.col("a") != pl.col("b")
    )
    a, b = (pl.col(name).str.normalize().str.replace_all(r"\s+", " ").str.strip_chars() for name in "ab")
    # Most columns that differ do so at once.
    return all(rows.select((a == b).all()).item() for rows in (pairs.head(100), pairs))


def _is_private(values: pl.Series, name: str) -> bool:
    """Whether a column holds IP addresses, or it or a key within it is named like a worker's place."""
    names = [name]
    if values.dtype.is_nested() or values.dtype in (pl.String, pl.Categorical, pl.Enum):
        texts = whole_text(values).drop_nulls()
        addresses = texts.filter(texts.str.contains(f'^(\\[")?{IP_ADDRESS}($|[,"])'))
        if len(addresses) and 2 * addresses.n_unique() >= texts.n_unique():
            return True
        objects = texts.filter(texts.str.starts_with("{") | texts.str.starts_with("["))
        names += objects.str.extract_all(r"""["'][\w .-]+["']:""").explode().drop_nulls().unique().to_list()
    return any(
        "".join(words) in PRIVATE_NAMES or not (_PEOPLE.isdisjoint(words) or _PLACES.isdisjoint(words))
        for words in map(words_in, names)
    )


def words_in(name: str) -> list[str]:
    """Split `workerCity`, `worker_city` and `Worker city` alike."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def fates_together(one: Fates, other: Fates) -> Fates:
    """Give those of two parts of a task, of which either may rule a column out."""
    gravity = [_BLANK, None, _PERSONAL, _DIFFERING, PRIVATE].index
    return {
        name: max(one.get(name, _BLANK), other.get(name, _BLANK), key=gravity) for name in {**one, **other}
    }


def input_notes(verdicts: Sequence[Fates]) -> list[str]:
    """Say what became of each column. Being blank in one task is no news if another task fills it."""
    found: dict[str | None, list[str]] = {why: [] for why in (None, _DIFFERING, PRIVATE, _PERSONAL, _BLANK)}
    for name in {name: None for verdict in verdicts for name in verdict}:
        fates = {verdict.get(name, _BLANK) for verdict in verdicts} - {_BLANK} or {_BLANK}
        for why in fates:
            found[why].append(name)
    kept = found.pop(None)
    notes = [f"kept as the items' inputs: {listed(kept, 12)}"] if kept else []
    for why, names in found.items():
        for where, is_kept in ("", False), (" of some tasks", True):
            if own := [name for name in names if (name in kept) == is_kept]:
                notes.append(f"left out{where} as {why}: {listed(own, 12)}")
    return notes
