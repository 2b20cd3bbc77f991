"""One task's marks: mend what can be mended, and count and drop the rest."""

import polars as pl

from crowdweave.core.errors import CrowdweaveError, counted, listed
from crowdweave.core.mark_checks import (
    UNNAMED,
    described,
    first_fault,
    refuse_crowded,
    refuse_long_texts,
    with_faults,
)
from crowdweave.core.marks import SPAN, Coordinates
from crowdweave.core.spelling import Spelling
from crowdweave.core.values import as_numbers, as_text
from crowdweave.encoding.inputs import INPUT
from crowdweave.readers.marks.account import Account
from crowdweave.readers.marks.offsets import in_characters
from crowdweave.readers.marks.units import SIZE, in_one_unit

_REAL_SHARE = 0.05


def marks_of_rows(rows: pl.DataFrame, coordinates: Coordinates, account: Account) -> pl.DataFrame:
    """Take what the checks need. An item's text and size may stand on any of its rows."""
    label = as_text(rows["label"])
    marks = rows.select(
        "row",
        "item",
        "worker",
        label.set(label.str.strip_chars() == "", None),
        *(
            pl.col(name).cast(pl.Float64) if name in rows else pl.lit(None, pl.Float64).alias(name)
            for name in coordinates
        ),
        "^(quote|is_percent|text)$",
        *(as_numbers(rows[INPUT + name]).alias(name) for name in SIZE if INPUT + name in rows),
    )
    of_items = [pl.col(name) for name in ("text", *SIZE) if name in marks and marks[name].has_nulls()]
    marks = marks.with_columns(own.fill_null(own.drop_nulls().first().over("item")) for own in of_items)
    if coordinates == SPAN and "text" in marks:
        refuse_long_texts(marks, account.where)
        texts = marks.select("item", "text").unique()
        texts = texts.with_columns(pl.col("text").str.strip_chars_end().str.replace_all(r"\s", " ")).unique()
        if len(unclear := texts.filter(pl.col("item").is_duplicated())["item"].unique().sort()):
            raise CrowdweaveError(
                f"{account.where} has several texts for each of the items {listed(unclear)}, so their "
                "offsets cannot be compared. Make them the same, or name all the columns that make an "
                "item, as in --item doc --item sentence."
            )
    return marks


def sound(
    marks: pl.DataFrame, coordinates: Coordinates, spelling: Spelling, account: Account
) -> pl.DataFrame:
    """Give the `row`, coordinates and class of the marks that are fit, each once."""
    refuse_crowded(marks, account.where)
    marks = in_characters(marks, account) if coordinates == SPAN else in_one_unit(marks, account)
    if (
        len(marks)
        and not account.choices.anywhere("classes", marks["label"].count())
        and not spelling.names_blanks
    ):
        marks = marks.with_columns(label=pl.lit(UNNAMED))
        account.notes.append(f"{account.in_task} no mark has a class, so all have the class {UNNAMED!r}")
    further = {
        "misplaced span": pl.col("is_misplaced") if "is_misplaced" in marks else pl.lit(False),
        "classless mark": pl.col("label").is_null() & (not spelling.names_blanks),
    }
    marks = with_faults(marks, coordinates, account.where).with_columns(
        pl.col("fault").fill_null(first_fault(further))
    )
    _count_faults(marks, coordinates, account)
    marks = marks.filter(pl.col("fault").is_null())
    n_trimmed = int(marks["is_trimmed"].sum())
    account.count("trimmed", lambda n: f"trimmed the blanks from the ends of {counted(n, 'span')}", n_trimmed)
    distinct = marks.select("row", *coordinates, "label").unique()
    account.drop("duplicate mark", len(marks) - len(distinct))
    return distinct


def _count_faults(marks: pl.DataFrame, coordinates: Coordinates, account: Account) -> None:
    faulty = marks.drop_nulls("fault").sort("fault", "item", "worker", *coordinates)
    for (fault,), own in faulty.group_by("fault", maintain_order=True):
        first = own.row(0, named=True)
        example = f"{listed([first['worker']])} at {described(first, coordinates)}"
        text = f"{counted(len(own), fault)}, such as by {example}"
        if len(faulty) == len(marks) and not account.choices.is_part:
            raise CrowdweaveError(f"{account.where} has no sound mark. It has {text}. Check the coordinates.")
        account.drop(fault, len(own))
        if len(faulty) < _REAL_SHARE * len(marks):
            account.notes.append(f"{account.in_task} dropped {text}")
        else:
            account.warnings.append(f"{account.where} lost {text}. Correct them if they should count.")
