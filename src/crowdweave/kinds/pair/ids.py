"""The ids of pairs, such as `q7 | north | south`."""

import hashlib
from collections.abc import Sequence

import polars as pl

from crowdweave.core.joined_ids import JOINT, id_part
from crowdweave.core.values import as_text, factorise, pick
from crowdweave.numerics.arrays import Ints

_LONGEST_PART, _KEPT_OF_LONGER = 60, 24


def pair_ids(parts: Sequence[pl.Series | tuple[pl.Series, Ints]]) -> pl.Series:
    """Join the parts of each id. A long text gives its opening and a digest, and a null gives nothing.

    A part is a column, or what `factorise` makes of one.
    """
    pieces = []
    for part in parts:
        distinct, codes = factorise(part) if isinstance(part, pl.Series) else part
        texts = id_part(as_text(distinct))
        is_long = (texts.str.len_chars() > _LONGEST_PART) | texts.str.contains("\n", literal=True)
        texts = texts.scatter(is_long.arg_true(), [_shortened(text) for text in texts.filter(is_long)])
        pieces.append(pl.lit(pick(texts, codes)))
    return pl.select(item=pl.concat_str(pieces, separator=JOINT, ignore_nulls=True)).to_series()


def ids_in_full(items: pl.Series, inputs: pl.DataFrame) -> pl.Series:
    """Give the ids that these items have where prompts have several pairs. The sides are in text order."""
    pair = pair_ids([inputs["left"], inputs["right"]])
    turns = [own for own in inputs if own.name.lower() == "turn"]
    is_full = pl.lit(JOINT + as_text(items) + JOINT).str.contains(pl.lit(JOINT + pair + JOINT), literal=True)
    full = pair_ids([items, *turns]) + JOINT + pair
    return pl.select(item=pl.when(is_full).then(as_text(items)).otherwise(full)).to_series()


def _shortened(text: str) -> str:
    opening = " ".join(text[:_KEPT_OF_LONGER].split())
    return f"{opening}~{hashlib.blake2b(text.encode(), digest_size=6).hexdigest()}"
