"""The items among comparisons: two candidates on one prompt, whichever way round they were shown."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from crowdweave.core.errors import CrowdweaveError
from crowdweave.core.joined_ids import JOINT
from crowdweave.core.labels import DEFAULT_TASK
from crowdweave.core.receipt import dropping, noting
from crowdweave.core.values import MISSING, as_text, factorise, label_keys
from crowdweave.encoding.codes import SEPARATE, SHOWN
from crowdweave.encoding.inputs import INPUT
from crowdweave.kinds.pair.ids import pair_ids
from crowdweave.numerics.arrays import Bools, Ints, compact
from crowdweave.readers import hints
from crowdweave.readers.choices import Choices
from crowdweave.readers.comparisons.ballots import BALLOT
from crowdweave.readers.comparisons.candidates import Coded, coded, lookalike_warnings
from crowdweave.readers.comparisons.prompts import PROMPT, PROMPT_ID, is_filled, prompt_column, with_prompts
from crowdweave.readers.comparisons.rows import ONE_WORKER
from crowdweave.readers.comparisons.votes import LEFT_NAME, RIGHT_NAME
from crowdweave.readers.inputs import with_common_types
from crowdweave.readers.options import Options, Source
from crowdweave.writers.cells import whole_text

ITSELF = "self-comparison"


def with_pair_items(source: Source, options: Options, choices: Choices) -> Source:
    """Give the comparisons their items, and turn each to its item's order. Other rows stay as they are."""
    if SHOWN not in source.table:
        return source
    if options.spelling.mapped(pl.Series(["left", "right"])).to_list() != ["left", "right"]:
        raise CrowdweaveError("map= (--map) cannot change 'left' or 'right' in comparisons. Leave those out.")
    table = source.table
    others = table.filter(pl.col(SHOWN).is_null())
    table = table.filter(pl.col(SHOWN).is_not_null()) if len(others) else table
    by_task = table.partition_by("task", as_dict=True) if "task" in table else {(DEFAULT_TASK,): table}
    parts, are_renamed, notes, doubts = [], False, list[str](), list[str]()
    for (task,), rows in by_task.items():
        candidates = coded(rows[LEFT_NAME], rows[RIGHT_NAME], choices.of(task))
        notes += candidates.notes
        doubts += lookalike_warnings(candidates, options.spelling)
        rows, is_renamed = _keyed(rows, candidates, source, notes, choices.of(task))
        parts.append(rows)
        are_renamed |= is_renamed
    n_kept = sum(map(len, parts))
    if not (n_kept or choices.is_part):
        raise CrowdweaveError("Every row compares a candidate with itself. Check the candidates' columns.")
    stated = {name.removeprefix(INPUT) for rows in parts for name in (*_two_sided(rows), PROMPT, PROMPT_ID)}
    style, tables = (
        source.style,
        with_common_types([rows for rows in (*parts, others) if len(rows)] or [others]),
    )
    if choices.anywhere("new ids", are_renamed):
        tables, style = [rows.with_columns(as_text(rows["item"])) for rows in tables], style.without("item")
    keyed_table = pl.concat(tables, how="diagonal_relaxed")
    if BALLOT in keyed_table and SEPARATE in keyed_table:  # Equal labels then lie in one order.
        keyed_table = keyed_table.sort(BALLOT, maintain_order=True)
    return replace(
        source,
        table=keyed_table,
        receipt=dropping(noting(source.receipt, *sorted(set(notes))), ITSELF, len(table) - n_kept),
        style=style,
        warnings=(*source.warnings, *doubts),
        stated_inputs={*source.stated_inputs, *stated},
        is_mapped=not len(others),
    )


def meeting_keys(rows: pl.DataFrame, by_prompt: Sequence[object] = ()) -> pl.Series:
    """Give what the rows of one item have in common, before `with_pair_items` has named it.

    So have all the comparisons on one prompt, if `by_prompt` lists the tasks whose prompts are `BESIDE_IDS`.
    """
    if SHOWN not in rows or not (by_prompt or rows["item"].has_nulls()):
        return rows["item"]
    is_by_prompt = rows["task"].is_in(by_prompt) if "task" in rows else bool(by_prompt)
    ids = pl.when(~pl.lit(is_by_prompt)).then(as_text(rows["item"]))
    left, right = (label_keys(rows[side]).str.normalize("NFC") for side in (LEFT_NAME, RIGHT_NAME))
    prompts = [whole_text(rows[column])] if (column := prompt_column(rows)) else []
    pair = pl.min_horizontal(left, right) + JOINT + pl.max_horizontal(left, right)
    return pl.select(pl.coalesce(ids, *prompts, pair)).to_series()


def _keyed(
    rows: pl.DataFrame, named: Coded, source: Source, notes: list[str], choices: Choices
) -> tuple[pl.DataFrame, bool]:
    """Key one task's rows, and say whether the items got new ids."""
    candidates, left, right, _ = named
    rows = rows.with_columns(candidates[left].alias(LEFT_NAME), candidates[right].alias(RIGHT_NAME))
    if (is_pair := left != right).sum() < len(rows):
        rows, left, right = rows.filter(is_pair), left[is_pair], right[is_pair]
    if not len(rows):
        return rows, False
    turned, ids = _turned(rows, left > right), rows["item"]
    are_ours = ids.dtype == pl.String and not source.item_parts
    are_ours = are_ours and choices.everywhere("our ids", ids.str.contains(JOINT, literal=True).all())
    if are_ours and ids.count() and choices.everywhere("ids of bare pairs", _name_only_pairs(turned)):
        turned = turned.with_columns(ids := ids.clear(len(ids)))
    turned, keys = with_prompts(turned, bool(source.item_parts), choices)
    if choices.is_part and not keys and BALLOT in rows and rows[BALLOT].count():
        raise CrowdweaveError(
            "A cluster keeps the pairs of one ranking together by their prompt, and these rankings have "
            "none. Give them an item column, or run on one machine."
        )
    turned = _with_votes_apart(turned, bool(keys), notes)
    pair = np.minimum(left, right) * len(candidates) + np.maximum(left, right)
    item = _combined(compact(pair, len(candidates) ** 2)[1], keys)
    versions = _versions(turned, item, has_prompts=bool(keys))
    are_fit = not (ids.has_nulls() or versions) and item.max() + 1 == ids.n_unique()
    if choices.everywhere("an id for each item", are_fit):
        return turned if are_ours else _in_order_shown(turned, item, notes), False
    may_lose_ids = is_filled(ids, choices) and PROMPT_ID not in turned
    if may_lose_ids and not choices.everywhere("ids as prompts", turned[PROMPT].equals(ids)):
        turned = turned.with_columns(ids.alias(PROMPT_ID))
    item = _combined(item, versions)
    first = np.zeros(item.max() + 1, np.int64)
    first[item] = np.arange(len(rows))
    sides = ((candidates, own) for own in np.divmod(pair[first], len(candidates)))
    ids = pair_ids([*(key[first] for key in keys), *sides, *(own[first] for own in versions)])
    naming = f"named each item for its {'prompt and ' * bool(keys)}candidates"
    notes += choices.note("naming", str(ids.min()), min, lambda first: [f"{naming}, as in {first!r}"])
    notes += ["kept apart the comparisons of two candidates whose answers differ"] * bool(versions)
    return turned.with_columns(item=ids[item]), True


def _name_only_pairs(rows: pl.DataFrame) -> bool:
    """Whether the ids are those that were made for a table with no prompts."""
    made = pl.lit(pair_ids([rows[LEFT_NAME], rows[RIGHT_NAME]]))
    return bool(rows.select((pl.col("item") + JOINT).str.starts_with(made + JOINT).all()).item())


def _with_votes_apart(rows: pl.DataFrame, has_prompts: bool, notes: list[str]) -> pl.DataFrame:
    """Mark the votes that cannot be told to be repeats, and number the ballots."""
    if not has_prompts:
        notes.append("found no prompt column, so every vote counts, even if a worker saw a pair again")
        rows = rows.with_columns(pl.lit(True).alias(SEPARATE))
    elif rows["worker"].dtype == pl.String and (is_nobody := rows["worker"] == ONE_WORKER).any():
        rows = rows.with_columns(is_nobody.alias(SEPARATE))
    return rows.with_columns(pl.col(BALLOT).rank("dense").cast(pl.Int64) - 1) if BALLOT in rows else rows


def _in_order_shown(rows: pl.DataFrame, item: Ints, notes: list[str]) -> pl.DataFrame:
    """Turn back the user's own items that were always shown the other way round."""
    shown, sizes = rows[SHOWN].to_numpy(), np.bincount(item)
    lean = np.bincount(item, shown)
    if (np.abs(lean) < sizes).any():
        notes.append("an item that has no one order of showing has its candidates in alphabetical order")
    return _turned(rows, (lean == -sizes)[item])


def _two_sided(rows: pl.DataFrame) -> dict[str, str]:
    """Map each two-sided input to its fellow."""
    lefts = [name for name in rows.columns if name == LEFT_NAME or name.startswith(LEFT_NAME + "_")]
    twos = {name: own for name in lefts if (own := name.replace(LEFT_NAME, RIGHT_NAME, 1)) in rows}
    return twos | {right: left for left, right in twos.items()}


def _turned(rows: pl.DataFrame, is_turned: Bools) -> pl.DataFrame:
    """Swap the sides of these rows."""
    turn, fellows = pl.lit(pl.Series(is_turned)), _two_sided(rows)
    swapped = [pl.when(turn).then(new).otherwise(old).alias(old) for old, new in fellows.items()]
    for name in {"label", "gold"} & {*rows.columns}:
        said = pl.col(name)
        other = pl.when(turn & (said == "left")).then(pl.lit("right"))
        swapped.append(other.when(turn & (said == "right")).then(pl.lit("left")).otherwise(said).alias(name))
    return rows.with_columns(*swapped, pl.when(turn).then(-pl.col(SHOWN)).otherwise(SHOWN).alias(SHOWN))


def _versions(rows: pl.DataFrame, item: Ints, has_prompts: bool) -> list[pl.Series]:
    """Find the inputs that show two candidates to have met again with other answers.

    Each is null in the items that it does not split. With no prompts, even the answers' lengths show it.
    """
    found = []
    for name in sorted(_two_sided(rows).keys() - {LEFT_NAME, RIGHT_NAME}):
        stem = name.partition("_")[2]
        if stem == "text" or not (has_prompts or hints.is_label(stem) or stem == "confidence"):
            cells = pl.DataFrame({"item": item, "cell": whole_text(rows[name]).str.strip_chars()})
            differs = pl.col("cell").drop_nulls().n_unique().over("item") > 1
            found.append(cells.select(pl.when(differs).then("cell")).to_series())
    return [cells for cells in found if cells.count()]


def _combined(first: Ints, columns: Sequence[pl.Series]) -> Ints:
    """Number the distinct combinations of these codes and columns from 0."""
    for codes in (factorise(column)[1] - MISSING for column in columns):
        first = np.unique(first * (codes.max() + 1) + codes, return_inverse=True)[1]
    return first
