"""Known answers to comparisons, which name their candidates in either order."""

from itertools import product
from typing import cast

import polars as pl

from crowdweave.core.errors import CrowdweaveError, counted, listed, warn
from crowdweave.core.joined_ids import JOINT
from crowdweave.core.labels import DEFAULT_TASK, Labels, Task
from crowdweave.core.values import as_text, text_of
from crowdweave.encoding.codes import SHOWN
from crowdweave.encoding.inputs import INPUT
from crowdweave.kinds.pair import Pair
from crowdweave.kinds.pair.ids import pair_ids
from crowdweave.kinds.pair.sides import OPPOSITES, SIDES
from crowdweave.models.pairs.question import Comparisons
from crowdweave.readers import names
from crowdweave.readers.comparisons.prompts import prompt_column
from crowdweave.readers.comparisons.sides import candidates_in
from crowdweave.readers.comparisons.tables import read_comparisons
from crowdweave.readers.comparisons.votes import LEFT_NAME, RIGHT_NAME
from crowdweave.readers.documents import Document
from crowdweave.readers.item_keys import joined_ids
from crowdweave.readers.options import ROW_NUMBER, Options

_FURTHER = "turn", "left_text", "right_text"


def gold_on_pairs(document: Document, labels: Labels) -> pl.DataFrame | None:
    """Give `[task,] item, label` in the items' own order, or None if the table names no candidates."""
    tasks = {text_of(task.name): task for task in labels.tasks if isinstance(task.kind, Pair)}
    if not tasks or (source := read_comparisons(document, _options(document, labels))) is None:
        return None
    table = source.table
    parts = [INPUT + part for part in labels.column_names.item_parts]
    if parts and {*parts} <= {*table.columns}:
        table = table.with_columns(joined_ids([table[name] for name in ("item", *parts)]))
    if "task" not in table and len(labels.tasks) > 1:
        return table.select("item", "label")  # Refused later, as any gold that names no task.
    by_task = table.partition_by("task", as_dict=True) if "task" in table else {(*tasks,): table}
    found = []
    for (name,), rows in by_task.items():
        task = tasks.get(text_of(name)) if rows[SHOWN].count() else None
        own = (
            rows.select(as_text(rows["item"]).fill_null(""), "label")
            if task is None
            else _matched(rows, task)
        )
        found.append(own.with_columns(task=pl.lit(text_of(name))))
    return pl.concat(found)


def laid_on_pairs(gold: pl.DataFrame, source: Labels, labels: Labels) -> pl.DataFrame:
    """Match the long table of gold that was read as labels, whose pairs have ids and sides of their own."""
    tasks, parts, start = {text_of(task.name): task for task in labels.tasks}, [], 0
    for own in source.tasks:
        rows, start = gold.slice(start, own.layout.n_labels), start + own.layout.n_labels
        task = labels.tasks[0] if len(tasks) == len(source.tasks) == 1 else tasks.get(text_of(own.name))
        if task is not None and isinstance(task.kind, Pair) and isinstance(own.kind, Pair):
            inputs = own.inputs[own.layout.item]
            known = rows.with_columns(item=inputs.get_column("prompt_id", default=rows["item"]))
            found = _matched(known.hstack(inputs.rename(lambda name: INPUT + name)), task)
            rows = rows.head(1).select("task").join(found, how="cross")
        parts.append(rows)
    return pl.concat(parts, how="vertical_relaxed")


def warn_of_bare_sides(gold: pl.DataFrame, labels: Labels | None) -> pl.DataFrame:
    """Warn of the gold's `bare_sides`, and hand it on."""
    if labels is not None:
        warn_of_sides(bare_sides(gold, labels))
    return gold


def bare_sides(gold: pl.DataFrame, labels: Labels) -> pl.Series:
    """List the pairs of which gold says only left or right, though neither id nor showing fixes the sides."""
    found = [pl.Series(dtype=pl.String)]
    for task in labels.tasks:
        if not isinstance(task.kind, Pair) or not task.layout.n_labels or gold["label"].dtype != pl.String:
            continue
        own = gold.filter(as_text(gold["task"]) == text_of(task.name)) if "task" in gold else gold
        sided = as_text(own["item"]).filter(own["label"].str.to_lowercase().is_in(SIDES))
        shown, ids = cast(Comparisons, task.questions[0]).shown, as_text(task.items)
        is_unsure = pl.Series(task.layout.by_item(shown != 1) > 0) & ~ids.str.contains(JOINT, literal=True)
        found.append(ids.filter(is_unsure & ids.is_in(sided.implode())))
    return pl.concat(found)


def warn_of_sides(unsure: pl.Series) -> None:
    if len(unsure):
        warn(
            f"The known answers say only left or right of {counted(len(unsure), 'pair')} with no one "
            f"order of showing: {listed(unsure)}. Left was taken for the first candidate in alphabetical "
            "order. To be sure, give the winner's name, or the columns left and right.",
            depth=4,
        )


def _options(document: Document, labels: Labels) -> Options:
    named = labels.column_names
    item, task = (
        name if name is not None and document.has(name) else None for name in (named.item, named.task)
    )
    own = names.likely("gold", document.columns)[:1] or [n for n in named.labels if document.has(str(n))]
    kinds: dict[str | None, str] = {text_of(task.name): task.kind.name for task in labels.tasks}
    kinds |= {DEFAULT_TASK: Pair.name} if len(labels.tasks) == 1 else {}
    return Options(item=item, task=task, worker=ROW_NUMBER, label=own, kind=kinds, spelling=labels.spelling)


def _matched(rows: pl.DataFrame, task: Task) -> pl.DataFrame:
    """Find each row's item by its candidates, or their texts, and by whichever prompt or id it gives."""
    prompt = prompt_column(rows)
    cells = {"item": "item", "prompt": prompt or "", "left": LEFT_NAME, "right": RIGHT_NAME}
    cells |= {name: INPUT + name for name in _FURTHER}
    known = _as_keys({name: rows[own] for name, own in cells.items() if own in rows and rows[own].count()})
    known = known.with_columns(rows["label"]).with_row_index("row")
    inputs = {name: own for name, own in task.inputs.to_dict().items() if name in (*cells, "prompt_id")}
    items = _as_keys({**inputs, "item": task.items}).with_columns(found=as_text(task.items))
    turned = items.rename(lambda name: "_".join([OPPOSITES.get(word, word) for word in name.split("_")]))
    items = pl.concat(
        [items.with_columns(is_turned=False), turned.with_columns(is_turned=True)], how="diagonal"
    )

    given = [name for name in ("item", "prompt") if name in known]
    prompts = [name for name in ("prompt_id", "prompt") if name in items]
    keys = [([mine], [theirs]) for mine, theirs in product(given, ("item", *prompts))]
    keys += [] if given and prompts else [([], [])]
    found, rest = [], known
    for (mine, theirs), suffix in product(keys, ("", "_text") if "left_text" in items else ("",)):
        further = [name for name in _FURTHER[: 1 if suffix else None] if name in known and name in items]
        sides = ["left" + suffix, "right" + suffix]
        own = items.select("found", "is_turned", key=pl.concat_list(*theirs, *sides, *further))
        hits = rest.with_columns(key=pl.concat_list(*mine, "left", "right", *further))
        _refuse_several(hits.join(own.filter(pl.col("key").is_duplicated()), on="key", how="semi"), task)
        found.append(hits.join(own, on="key").select("row", "label", "is_turned", item="found"))
        rest = rest.join(found[-1], on="row", how="anti")
    label = pl.when("is_turned").then(pl.col("label").replace(OPPOSITES)).otherwise("label")
    matched = pl.concat(found).select("item", label=label)
    if not len(rest):
        return matched
    # Under ids of their own, the rest are reported like any gold that matches no item.
    strays = pair_ids([rest[name] for name in (*given[:1], "left", "right")])
    return pl.concat([matched, rest.select(item=strays, label="label")])


def _as_keys(columns: dict[str, pl.Series]) -> pl.DataFrame:
    texts = {name: as_text(candidates_in(own)) for name, own in columns.items()}
    return pl.DataFrame(texts).select(pl.all().str.strip_chars().str.normalize())


def _refuse_several(rows: pl.DataFrame, task: Task) -> None:
    if len(rows):
        raise CrowdweaveError(
            f"The known answer on {listed([rows['left'][0], rows['right'][0]])} fits several items of task "
            f"{task.name!r}. Give each row its prompt, or the item's id as the answers have it."
        )
