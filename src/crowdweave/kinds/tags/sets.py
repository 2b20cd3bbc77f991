"""Sets of tags, which are kept as text such as `a|b`."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import polars as pl

from crowdweave.core.spelling import Spelling, tag_set, tags_in
from crowdweave.core.values import NO_TAGS, TAG_SEPARATOR, as_text, places
from crowdweave.numerics.arrays import Bools


def split_tags(sets: pl.Series) -> pl.Series:
    """Turn each set into a sorted list without repeats."""
    tag = pl.element().str.strip_chars()
    lists = as_text(sets).str.split(TAG_SEPARATOR)
    return lists.list.eval(tag.filter(~tag.is_in(["", NO_TAGS]))).list.unique().list.sort()


def held_in(sets: pl.Series, tags: pl.Series) -> Bools:
    """Tags by sets: whether the set holds the tag. A null holds none."""
    rows = split_tags(sets).to_frame("tag").with_row_index().drop_nulls().explode("tag", empty_as_null=False)
    holds = np.zeros((len(tags) + 1, len(sets)), bool)  # The last row takes any tag that is not asked about.
    holds[places(rows["tag"], tags), rows["index"].to_numpy()] = True
    return holds[:-1]


def lists_of(holds: Bools, tags: pl.Series) -> pl.Series:
    """List the tags that each row holds."""
    row, tag = np.nonzero(holds)
    lists = (
        pl.DataFrame({"row": row, "tag": tags.gather(tag)}).group_by("row", maintain_order=True).agg("tag")
    )
    has_any = holds.any(axis=1)
    return pl.concat([pl.Series([[]], dtype=pl.List(pl.String)), lists["tag"]]).gather(
        has_any.cumsum() * has_any
    )


def merged_tags(counts: Mapping[str, int], spelling: Spelling) -> dict[str, str]:
    """Choose the spelling of each single tag, from how often these sets were given."""
    tags: Counter[str] = Counter()
    for text, n in counts.items():
        tags.update(dict.fromkeys(tags_in(text), n))
    return spelling.merged(tags)


def respelled(text: str, spellings: Mapping[str, str]) -> str:
    return tag_set(spellings[tag] for tag in tags_in(text))
