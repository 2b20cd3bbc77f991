"""A set of marks as one label, and as a table with a row for each mark.

The label is JSON text such as `[{"start":0,"end":2,"label":"LOC"}]`, and `[]` where nothing was marked. Its
marks are sorted and distinct, so equal sets have equal text.
"""

import json
import re
from collections.abc import Mapping
from typing import Any

import polars as pl

NO_MARKS = "[]"
_ENDING = r',"label":("(?:[^"\\\x00-\x1f]|\\["\\bfnrt]|\\u[0-9a-f]{4})*"|null)\}'
_CLASS = re.compile(rf"\d{_ENDING}")
Coordinates = Mapping[str, type[pl.DataType]]
"""The columns that place a mark, with their types."""
SPAN: Coordinates = dict.fromkeys(("start", "end"), pl.Int64)
BOX: Coordinates = dict.fromkeys(("x", "y", "width", "height"), pl.Float64)


def marks_in(labels: pl.Series, coordinates: Coordinates) -> pl.DataFrame:
    """List the labels' marks in order: `row`, which is the label's place, the coordinates, and `label`."""
    lists = labels.cast(pl.String).str.json_decode(pl.List(pl.Struct({**coordinates, "label": pl.String})))
    rows = pl.DataFrame({"row": pl.int_range(len(labels), eager=True), "mark": lists})
    return rows.explode("mark", empty_as_null=False, keep_nulls=False).unnest("mark")


def classes_in(label: str) -> list[str]:
    """List the classes of a label's marks, with "" for a mark that has none. Other text has no marks."""
    return [json.loads(own) or "" for own in _CLASS.findall(label)]


def classes_of(labels: pl.Series) -> pl.Series:
    """List the distinct classes in labels that `as_labels` wrote. It is far quicker than `marks_in`."""
    ends = labels.str.extract_all(_ENDING).explode(empty_as_null=False).drop_nulls().unique()
    return ends.str.extract(_ENDING).str.json_decode(pl.String).alias("label")


def as_labels(marks: pl.DataFrame, coordinates: Coordinates, n_labels: int) -> pl.Series:
    """Undo `marks_in`. The marks may come in any order, and further columns are ignored."""
    fields: Coordinates = {**coordinates, "label": pl.String}
    marks = marks.select(pl.col("row").cast(pl.Int64), *(pl.col(n).cast(own) for n, own in fields.items()))
    # Marks mostly come in order, which sorting sees at once, and sorted rows are grouped without hashing.
    marks = marks.sort(pl.all()).unique(maintain_order=True).set_sorted("row")
    texts = marks.select("row", mark=pl.struct(*fields).struct.json_encode())
    sets = texts.group_by("row").agg("mark").with_columns(pl.col("mark").list.join(","))
    return (
        pl.repeat(NO_MARKS, n_labels, eager=True)
        .scatter(sets["row"], "[" + sets["mark"] + "]")
        .alias("label")
    )


def in_words(label: str, text: str | None) -> str:
    """Word a label for a reviewer: each mark's class, with a span's own text or else its coordinates."""

    def place(mark: dict[str, Any]) -> str:
        if text is not None and "start" in mark:
            return json.dumps(text[mark["start"] : mark["end"]], ensure_ascii=False)
        return f"({', '.join(f'{name} {own:g}' for name, own in mark.items() if name != 'label')})"

    return ", ".join(f"{mark['label']} {place(mark)}" for mark in json.loads(label)) or "nothing"
