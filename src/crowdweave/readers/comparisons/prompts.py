"""What the candidates were compared on: a prompt's text, its id, or nothing."""

import operator

import polars as pl

from crowdweave.core.errors import CrowdweaveError
from crowdweave.encoding.inputs import INPUT
from crowdweave.readers import hints, names
from crowdweave.readers.choices import Choices
from crowdweave.readers.comparisons.sides import candidates_in
from crowdweave.readers.item_keys import part_columns

PROMPT, PROMPT_ID = INPUT + "prompt", INPUT + "prompt_id"
PROMPTS = "prompt", "instruction", "question", "query"
PROMPT_IDS = "promptid", "questionid", "queryid"
BESIDE_IDS = "prompts beside ids"
"""The choice that a task's prompts are a column of their own, so that several ids may share one."""


def prompt_column(table: pl.DataFrame, choices: Choices | None = None) -> str | None:
    """Find the input that holds the prompt, or its id."""
    words, choices = (*PROMPTS, *PROMPT_IDS), choices or Choices()
    columns = ((names.plain(name), column) for name, column in part_columns(table).items())
    own = {word: column for word, column in columns if word in words and is_filled(table[column], choices)}
    return next((own[word] for word in words if word in own), None)


def is_filled(column: pl.Series, choices: Choices) -> bool:
    return choices.anywhere(f"a cell in {column.name}", column.count())


def with_prompts(
    rows: pl.DataFrame, has_item_parts: bool, choices: Choices
) -> tuple[pl.DataFrame, list[pl.Series]]:
    """Settle the input `prompt`: its own text, or else the item's id. Also gives what tells prompts apart."""
    column, ids = prompt_column(rows, choices), rows["item"]
    has_ids = has_prompts = is_filled(ids, choices)
    turns = [rows[own] for name, own in part_columns(rows).items() if names.plain(name) == "turn"]
    turns = [] if has_item_parts else [candidates_in(own) for own in turns if is_filled(own, choices)]
    prompts = ids
    if column is not None:
        if choices.is_part and has_ids and ids.has_nulls():
            raise CrowdweaveError(
                "Only some files give their comparisons an item beside the prompt, so a cluster cannot keep "
                "each item's rows together. Give all the files the same columns."
            )
        texts = candidates_in(rows[column])
        are_texts = not has_ids or choices.anywhere(BESIDE_IDS, _stand_for(texts, ids, choices))
        prompts, rows = texts if are_texts else ids, rows.drop(column)
        has_prompts, has_text = True, "text" in rows and is_filled(rows["text"], choices)
        if texts.dtype == pl.String and not (hints.is_id(column) or has_text):
            rows = rows.with_columns(text=texts)
    if not has_prompts:
        return rows, turns
    return rows.with_columns(prompts.alias(PROMPT)), [ids if has_ids else prompts, *turns]


def _stand_for(texts: pl.Series, ids: pl.Series, choices: Choices) -> bool:
    """Whether each id has one text, which is more than an instruction that they all share."""
    is_one_each = pl.DataFrame({"text": texts, "id": ids}).n_unique() == ids.n_unique()
    if not choices.everywhere("a text for each id", is_one_each and not texts.has_nulls()):
        return False
    return _differ(texts, "texts", choices) or not _differ(ids, "ids", choices)


def _differ(cells: pl.Series, name: str, choices: Choices) -> bool:
    some = {*cells.unique().head(2)}
    return choices.choose(f"several {name}", some, operator.or_, lambda seen: len(seen) > 1)
