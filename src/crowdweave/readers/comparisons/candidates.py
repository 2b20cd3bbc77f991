"""The candidates' names: which are one, and which only look alike."""

from typing import NamedTuple

import numpy as np
import polars as pl

from crowdweave.core.errors import CrowdweaveError, counted, listed
from crowdweave.core.spelling import Spelling
from crowdweave.core.values import as_text, factorise, label_keys
from crowdweave.encoding.vocabulary import merge_ids
from crowdweave.numerics.arrays import Ints
from crowdweave.readers.choices import Choices
from crowdweave.readers.comparisons.sides import candidates_in

_LONGEST_NAME = 60


class Coded(NamedTuple):
    names: pl.Series
    """In the order of their text, which no other batch or type changes."""
    left: Ints
    right: Ints
    notes: list[str]


def coded(left: pl.Series, right: pl.Series, choices: Choices) -> Coded:
    """Code both sides. Names are one if they differ only in outer spaces, Unicode form, or as 7 and 7.0."""
    sides = [candidates_in(side).alias("name") for side in (left, right)]
    if n_blank := sides[0].null_count() + sides[1].null_count():
        raise CrowdweaveError(
            f"The comparisons lack {counted(n_blank, 'candidate')}. Fill in both sides, or remove those rows."
        )
    names, codes = factorise(pl.concat(map(pl.Series.to_frame, sides), how="vertical_relaxed")["name"])
    merged, notes = choices.choose("candidates", names, _all_names, _merges)
    if names.dtype != pl.String:
        order = as_text(names).arg_sort().to_numpy()
        names, codes = names[order], np.argsort(order)[codes]
    elif merged:
        names, new_codes = factorise(names.replace(merged))
        codes = new_codes[codes]
    return Coded(names, codes[: len(left)], codes[len(left) :], notes)


def _all_names(some: pl.Series, others: pl.Series) -> pl.Series:
    return pl.concat([some, others]).unique().sort()


def _merges(given: pl.Series) -> tuple[dict[str, str], list[str]]:
    """Give the new spelling of each name that has one, and notes."""
    if given.dtype != pl.String:
        return {}, []
    (names, codes), notes = merge_ids(given, np.arange(len(given)), "candidate")
    if (is_twice := (keys := label_keys(names)).is_duplicated()).any():
        notes.append(f"merged the candidates that read the same among {listed(names.filter(is_twice))}")
        names = keys.zip_with(is_twice, names)
    is_new = (spelled := names.gather(codes)) != given
    return dict(zip(given.filter(is_new), spelled.filter(is_new), strict=True)), notes


def lookalike_warnings(candidates: Coded, spelling: Spelling) -> list[str]:
    """Warn of `GPT-4` beside `gpt-4`. Answers that each take part only once are no names."""
    names = candidates.names
    if names.dtype != pl.String or len(names) > 1.5 * len(candidates.left):
        return []
    names = names.filter(names.str.len_chars() <= _LONGEST_NAME)
    alike = names.filter(pl.Series(list(map(spelling.key, names)), dtype=pl.String).is_duplicated())
    return [f"The candidates {listed(alike)} were kept apart. If some are one, spell them alike."] * (
        len(alike) > 0
    )
