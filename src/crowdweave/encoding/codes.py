"""From a long table to Labels: the one place where ids become codes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
import polars as pl

from crowdweave.core.errors import CrowdweaveError, counted, listed, unknown
from crowdweave.core.kind import Classed, Kind
from crowdweave.core.labels import DEFAULT_TASK, FrameStyle, Labels, Task
from crowdweave.core.memory import require_rows
from crowdweave.core.receipt import Receipt, Tally, dropping, noting
from crowdweave.core.spelling import Spelling
from crowdweave.core.values import MISSING, conform, factorise, pick, places, series_of
from crowdweave.core.votes import Layout
from crowdweave.encoding.inputs import input_notes, inputs_by_task
from crowdweave.encoding.oddities import failed_answers
from crowdweave.encoding.order import offsets_in, sorted_by, standing
from crowdweave.encoding.vocabulary import label_codes, lookalike_notes, merge_ids, merge_labels
from crowdweave.engine.run import Run
from crowdweave.kinds.registry import guess_kind, kind_named
from crowdweave.numerics.arrays import Bools, Ints, compact, offsets_of

Repeats = Literal["last", "first", "all"]
PARTICULAR = "particular:"
"""Opens the name of each column of a long table that goes into `Task.particulars`."""
SHOWN = PARTICULAR + "shown"
"""Which way round an item was shown: 1, -1, or 0 for unknown. Labels that differ in it are no repeats."""
SEPARATE = "is_separate"
"""Marks the rows that are no repeats, though one worker gave several of them on one item."""
DROPPED = "is_dropped"
"""Marks the rows whose loss the reader has counted. They only keep their item and worker in the output."""
MOST_SILENCES = 100_000_000
_MOST_NAMED = 12


@dataclass(frozen=True)
class Rules:
    """What the user says about repeats, abstentions, silence and spelling."""

    repeats: Repeats | None = None
    """The last stands, unless the user or the platform has a rule."""
    abstain: Sequence[object] = ()
    silence: object = None
    spelling: Spelling = field(default_factory=Spelling)
    tidy_ids: bool = False
    """Whether ids that differ only in outer spaces or Unicode form are one, as in a typed file."""
    is_part: bool = False
    """Whether the table holds only some of the items, and so may have no label at all."""

    def __post_init__(self) -> None:
        if self.repeats not in (None, *get_args(Repeats)):
            raise unknown("rule for repeats", self.repeats, get_args(Repeats))


class _Rows(NamedTuple):
    """One task's rows as codes, sorted by item, worker and time."""

    item: Ints
    worker: Ints
    label: Ints
    row: Ints
    """The place in the table, or MISSING for a silence."""

    def where(self, keep: Bools | Ints | slice) -> "_Rows":
        return _Rows(*(column[keep] for column in self))


def encode(
    table: pl.DataFrame,
    receipt: Receipt,
    rules: Rules,
    style: FrameStyle,
    kinds: Mapping[object, str],
    stated_inputs: Collection[str] = (),
) -> Labels:
    """Encode `[task,] item, worker, label [, time, seconds, text, is_gold]`, whose ids are all present.

    `kinds` holds the kinds that the source itself states. The rest are guessed. For further columns,
    and `stated_inputs`, see `inputs_by_task`.
    """
    require_rows(len(table))
    columns = {role: table[role] for role in ("task", "item", "worker") if role in table}
    ids = dict(zip(columns, Run().map(factorise, [*columns.values()]), strict=True))
    for role in ids if rules.tidy_ids else ():
        ids[role], notes = merge_ids(*ids[role], role)
        receipt = noting(receipt, *notes)
    (items, item), (workers, worker) = ids["item"], ids["worker"]
    names, task = ids.get("task", (pl.Series([DEFAULT_TASK]), None))
    values, label, abstains, notes = label_codes(
        table["label"], rules.spelling, rules.abstain, rules.silence, "abstention" in receipt.dropped
    )
    receipt = noting(receipt, *notes, *(lookalike_notes(workers) if rules.tidy_ids else ()))
    if values.dtype != table["label"].dtype:
        style = style.without("label")
    inputs, fates = inputs_by_task(table, task, item, worker, stated_inputs, rules.is_part)
    receipt = noting(receipt, *input_notes(fates))

    shown = table[SHOWN].fill_null(0).to_numpy() + 1 if SHOWN in table else None
    keys = [(task, len(names)), (item, len(items)), (worker, len(workers)), (shown, 3)]
    marks = {name: table[name].fill_null(False).to_numpy() for name in (SEPARATE, DROPPED) if name in table}
    is_dropped = marks.get(DROPPED)
    order, is_new, (task, item, worker, _) = sorted_by(keys, table.get_column("time", default=None))
    everything = _Rows(item, worker, label.take(order), order)
    if rules.repeats != "all" and not is_new.all():
        is_exempt = np.logical_or.reduce([label == MISSING, *marks.values()])[order]
        stands = standing(is_new, is_exempt, rules.repeats or "last")
        everything, task = everything.where(stands), None if task is None else task[stands]
    receipt = dropping(receipt, "repeat", len(table) - len(everything.row))
    ends = [0, len(everything.row)] if task is None else offsets_of(np.bincount(task))
    if abstains.any():
        receipt = noting(receipt, *_who_abstained(everything, abstains, workers))
    tasks = []
    members: Ints
    for index, span in enumerate(pairwise(ends)):
        name, rows = names[index], everything.where(slice(*span))
        item_ids, members = items, np.arange(len(workers))
        if len(names) > 1:
            own_items, item = compact(rows.item, len(items))
            members, worker = compact(rows.worker, len(workers))
            item_ids, rows = items[own_items], rows._replace(item=item, worker=worker)
        texts = _texts(table["text"], rows, len(item_ids)) if "text" in table else None
        originals = _texts(table["original"], rows, len(item_ids)) if "original" in table else None
        rows = rows.where(~is_dropped[rows.row]) if is_dropped is not None else rows
        rows, receipt = _clean(rows, values, abstains, rules, receipt)
        kind = kind_named(kinds[name]) if name in kinds else None
        if not (kind and kind.is_verbatim) and (rules.is_part or not isinstance(kind, Classed)):
            rows, receipt = _without_failures(rows, values, rules.spelling, receipt)
        own_values, label, notes = merge_labels(values, rows.label, rules.spelling, kind)
        rows = rows._replace(label=label)
        if rules.repeats == "all" or SEPARATE in table:
            turn = ((np.diff(rows.item, prepend=0) | np.diff(rows.worker, prepend=0)) != 0).cumsum()
            rows = rows.where(sorted_by([(turn, len(turn) + 1), (rows.label, len(own_values))]).order)
        offsets = offsets_in(rows.item, len(item_ids))
        layout = Layout(task=index, offsets=offsets, worker=rows.worker, members=members)
        bare, receipt = new_task(name, item_ids, own_values, rows.label, layout, kind, receipt, notes)
        bare = replace(bare, originals=originals)
        tasks.append(
            replace(bare, texts=texts, inputs=inputs.get(index, bare.inputs), **_by_label(table, rows.row))
        )
    kept = sum(task.layout.n_labels for task in tasks)
    if not kept and not rules.is_part:
        raise nothing_left(receipt)
    labels = Labels(tuple(tasks), names, workers, replace(receipt, labels_kept=kept), style, rules.spelling)
    return replace(labels, input_fates=fates) if rules.is_part else labels


def new_task(
    name: object,
    items: pl.Series,
    values: pl.Series,
    label: Ints,
    layout: Layout,
    stated: Kind | None,
    receipt: Receipt,
    notes: Sequence[str],
) -> tuple[Task, Receipt]:
    """Without gold, and of the kind stated or else guessed. The receipt gains the notes that it lacks."""
    kind, doubts = (stated, []) if stated else guess_kind(values, name)
    task = Task(
        name=name,
        kind=kind,
        kind_is_guessed=stated is None,
        items=items,
        values=values,
        layout=layout,
        label=label,
        gold=values.clear(len(items)),
    )
    return task, noting(receipt, *(note for note in (*notes, *doubts) if note not in receipt.notes))


def nothing_left(receipt: Receipt) -> CrowdweaveError:
    return CrowdweaveError(
        f"No label is left of {counted(receipt.rows_read, 'row')}: all are blank or abstain. "
        "Check that label= (--label) names the right column."
    )


def _who_abstained(rows: _Rows, abstains: Bools, workers: pl.Series) -> list[str]:
    counts = np.bincount(rows.worker[np.append(abstains, False)[rows.label]])
    who = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    parts = [f"{listed([workers[int(worker)]])} {counts[worker]:,}" for worker in who[:_MOST_NAMED]]
    more = f" and {len(who) - _MOST_NAMED:,} more" if len(who) > _MOST_NAMED else ""
    return [f"abstentions by worker: {', '.join(parts)}{more}"] if parts else []


def _texts(column: pl.Series, rows: _Rows, n_items: int) -> pl.Series | None:
    """Of an item's several texts, the first worker's, which no order of the rows changes."""
    rows = rows.where(column.is_not_null().to_numpy()[rows.row])
    first = rows.where(np.diff(rows.item, prepend=MISSING) != 0)
    place = np.full(n_items, MISSING)
    place[first.item] = first.row
    return pick(column, place) if len(first.row) else None


def _by_label(table: pl.DataFrame, row: Ints) -> dict[str, Any]:
    """Take whichever of the time, work time, gold mark and particulars the table has for these rows."""
    found: dict[str, Any] = {}
    for name in ("time", "seconds"):
        if name in table and (values := pick(table[name], row)).null_count() < len(values):
            found[name] = values.to_numpy()
    if "is_gold" in table and (marks := pick(table["is_gold"], row).fill_null(False)).any():
        found["is_gold"] = marks.to_numpy()
    own = [
        pick(c, row).alias(c.name.removeprefix(PARTICULAR)) for c in table if c.name.startswith(PARTICULAR)
    ]
    if own := [column for column in own if column.count()]:
        found["particulars"] = pl.DataFrame(own)
    return found


def _clean(
    rows: _Rows, values: pl.Series, abstains: Bools, rules: Rules, receipt: Receipt
) -> tuple[_Rows, Receipt]:
    """Drop blanks and abstentions."""

    def keeping(keep: Bools, reason: str) -> _Rows:
        nonlocal receipt
        receipt = dropping(receipt, reason, len(keep) - int(np.count_nonzero(keep)))
        return rows if keep.all() else rows.where(keep)

    if rules.silence is None:
        rows = keeping(rows.label != MISSING, "blank label")
    else:
        (silent,) = places(conform(series_of([rules.silence]), values, "silence="), values)
        rows, n_filled = _fill_silence(rows, silent)
        receipt = noting(receipt, f"read {counted(n_filled, 'silence')} as {listed([rules.silence])}")
    if abstains.any():
        rows = keeping(~abstains[rows.label], "abstention")
    return rows, receipt


def _without_failures(
    rows: _Rows, values: pl.Series, spelling: Spelling, receipt: Receipt
) -> tuple[_Rows, Receipt]:
    if values.dtype.is_integer():
        return rows, receipt
    used, _ = compact(rows.label, len(values))
    if not len(failed := used[failed_answers(values.gather(used), spelling)]):
        return rows, receipt
    kept, note = (
        rows.where(~np.isin(rows.label, failed)),
        Tally("read {about} among numbers as gaps", 0, about=listed(values[failed])),
    )
    receipt = receipt if note in receipt.notes else noting(receipt, note)
    return kept, dropping(receipt, "failed answer", len(rows.label) - len(kept.label))


def _fill_silence(rows: _Rows, silent: int) -> tuple[_Rows, int]:
    """Give the label `silent` wherever one of the task's workers left one of its items alone."""
    n_items, n_workers = int(rows.item.max()) + 1, int(rows.worker.max()) + 1
    if n_items * n_workers > MOST_SILENCES:
        raise CrowdweaveError(
            f"silence= (--silence) would give {n_items:,} items a label from each of {n_workers:,} workers. "
            "It suits a few voters who all saw every item. Fill in the missing labels yourself instead."
        )
    rows = rows.where(rows.label != MISSING)
    quiet = np.ones((n_items, n_workers), bool)
    quiet[rows.item, rows.worker] = False
    item, worker = np.nonzero(quiet)
    silences = item, worker, np.full(len(item), silent), np.full(len(item), MISSING)
    filled = _Rows(*map(np.concatenate, zip(rows, silences, strict=True)))
    return filled.where(np.lexsort((filled.worker, filled.item))), len(item)
