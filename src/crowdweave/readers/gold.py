"""Gold and settled answers, from a file, a frame or a mapping."""

import os
from collections.abc import Mapping
from typing import Any

import polars as pl

from crowdweave.core.address import is_address
from crowdweave.core.errors import CrowdweaveError
from crowdweave.core.joined_ids import JOINT
from crowdweave.core.labels import DEFAULT_TASK, ColumnNames, Labels, long_table, verbatim_kinds
from crowdweave.core.other_tables import is_dataset, is_pandas
from crowdweave.core.spelling import tag_set
from crowdweave.core.values import as_text, series_of
from crowdweave.core.watching import step
from crowdweave.readers.annotations.formats import format_in
from crowdweave.readers.annotations.gold import read_gold
from crowdweave.readers.columns import Columns
from crowdweave.readers.comparisons.gold import gold_on_pairs, laid_on_pairs, warn_of_bare_sides
from crowdweave.readers.documents import Document
from crowdweave.readers.files import in_memory, read_document
from crowdweave.readers.item_keys import joined_ids
from crowdweave.readers.marks.cells import cell_text
from crowdweave.readers.marks.gold import known_marks
from crowdweave.readers.options import Options
from crowdweave.readers.readings import UnclearTableError


@step("Reading the known answers")
def load_gold(source: Any, named: ColumnNames, labels: Labels | None = None) -> pl.DataFrame | None:
    """`[task,] item, label`, or None for no source. A mapping or a pandas series runs from item to answer.

    Gold that names candidates is laid on the items of the `labels`.
    """
    if source is None:
        return None
    if isinstance(source, Labels):
        gold = long_table(source).drop("worker")
        gold = gold if labels is None else laid_on_pairs(gold, source, labels)
        return gold.drop("task") if len(source.tasks) == 1 and source.tasks[0].name == DEFAULT_TASK else gold
    if is_pandas(source, "Series"):
        levels = ["task", "item"][-source.index.nlevels :]
        source = source.rename_axis(levels).rename("label").reset_index()
    if isinstance(source, Mapping) and not is_dataset(source):
        return warn_of_bare_sides(_gold_by_item(source), labels)
    if isinstance(source, Document):
        return _gold_in(source.changed(source.content), named, labels)
    if not isinstance(source, str | os.PathLike):
        return _table_of_gold(in_memory(source, "The gold"), named, labels)
    if is_address(source):
        from crowdweave.readers.live.gold import gold_of_project

        return gold_of_project(str(source), labels)
    if format := format_in([source], Options()):
        return read_gold(source, format, labels)
    return _gold_in(read_document(source), named, labels)


def opened(source: Any) -> Any:
    """Read the file of a table now, for `load_gold` to make sense of once the labels are known."""
    is_file = isinstance(source, str | os.PathLike) and not is_address(source)
    return read_document(source) if is_file and not format_in([source], Options()) else source


def by_candidates(source: Any, labels: Labels) -> pl.DataFrame | None:
    """Lay known answers that name candidates on the labels' items. Other answers, and paths, give None."""
    if isinstance(source, Labels):
        return load_gold(source, labels.column_names, labels)
    if isinstance(source, Mapping | str | os.PathLike | None) or is_pandas(source, "Series"):
        return None
    is_open = isinstance(source, Document)
    return gold_on_pairs(source.changed(source.content) if is_open else in_memory(source, "The gold"), labels)


def _gold_in(document: Document, named: ColumnNames, labels: Labels | None) -> pl.DataFrame | None:
    has_items = document.has("item") or document.has(str(named.item))
    if document.is_json and len(document.content) == 1 and document.columns and not has_items:
        return warn_of_bare_sides(_gold_by_item(document.content[0]), labels)
    return _table_of_gold(document, named, labels)


def _table_of_gold(document: Document, named: ColumnNames, labels: Labels | None) -> pl.DataFrame:
    try:
        if labels is None:
            return _long_gold(document, named, {})
        if (on_pairs := gold_on_pairs(document, labels)) is not None:
            return on_pairs
        gold = known_marks(document, labels, lambda own: _long_gold(own, named, verbatim_kinds(labels)))
        return warn_of_bare_sides(gold, labels)
    except UnclearTableError as error:  # Its flags would be taken for the labels' own.
        cause = error.cause.partition(" Name it with")[0]
        raise CrowdweaveError(
            f"{cause} Call the columns item and label. Or, if the labels' file has the same columns, name "
            "them with item= (--item) and label= (--label)."
        ) from None


def _gold_by_item(answers: Mapping[Any, Any]) -> pl.DataFrame:
    answers = {item: answer for item, answer in answers.items() if answer is not None and answer == answer}
    if any(isinstance(answer, Mapping) for answer in answers.values()):
        raise CrowdweaveError(
            "The gold maps items to mappings. Give a table of task, item and label instead."
        )
    return pl.DataFrame({"item": series_of(answers), "label": series_of(map(_as_cell, answers.values()))})


def _as_cell(answer: Any) -> Any:
    """Write a collection of tags or of marks as text."""
    if not isinstance(answer, list | tuple | set):
        return answer
    has_parts = any(isinstance(own, Mapping | list | tuple) for own in answer)
    return cell_text(list(answer)) if has_parts else tag_set(series_of(answer))


def _long_gold(document: Document, named: ColumnNames, kinds: Mapping[str | None, str]) -> pl.DataFrame:
    """`[task,] item, label`, from the columns that were named for the labels, or else by the usual names."""
    parts = named.item_parts if document.has(*named.item_parts) else ()
    item, task = _also_in(document, named.item, "item"), _also_in(document, named.task, "task")
    options = Options(item=item, item_parts=parts, task=task, kind=kinds)
    columns = Columns(document, options)
    label = columns.find("label", as_role="gold")
    asked = [
        name
        for name in named.labels
        if label is None and not document.has("label") and document.has(str(name))
    ]
    answers = {name: columns.claim(columns.named(name), "label") for name in dict.fromkeys(asked)}
    label = next(iter(answers.values())) if answers else columns.find("label") if label is None else label
    is_alone = options.item is None and label is not None and len(columns.free) == 1
    item = columns.free.pop() if is_alone else columns.need("item", options.item)
    task = columns.task(item)
    if label is None:
        label = columns.free[0] if len(columns.free) == 1 else columns.need("label")
    table = pl.DataFrame(
        [columns.ids(name, role) for role, name in {"item": item, "task": task}.items() if name is not None]
    )
    # The tables written here hold the joined id already.
    if parts and not as_text(table["item"]).str.contains(JOINT, literal=True).all():
        others = (columns.take(columns.named(part), "part") for part in parts)
        table = table.with_columns(joined_ids([table["item"], *others]))
    if answers and len(named.labels) > 1 and task is None:  # As in the labels, each column is a task.
        return pl.concat(
            table.with_columns(as_text(columns.values(name, "label")), task=pl.lit(str(name)))
            for name in answers.values()
        )
    return table.with_columns(columns.values(label, "label", table.get_column("task", default=None)))


def _also_in(gold: Document, name: str | None, role: str) -> str | None:
    """A column named for the labels, if the gold has it too.

    The tables written here keep their own names: beside `item`, a `task` is a task whatever the labels' was.
    """
    is_ours = name in ("task", "item", "label") and gold.has(role)
    return name if name is not None and gold.has(str(name)) and not is_ours else None
