"""The steps by which blocks that were read apart come to share a skeleton."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from crowdweave.cluster import skeleton
from crowdweave.cluster.remote import Cluster, Future
from crowdweave.cluster.shuffle import loose
from crowdweave.cluster.survey import Encoded, Survey, described, merged, stacked, survey
from crowdweave.core.errors import warn
from crowdweave.core.labels import Labels, with_tasks
from crowdweave.encoding.codes import Rules
from crowdweave.encoding.declarations import Classes, Kinds, declare, for_each_task, with_own_gold
from crowdweave.readers.choices import Choices
from crowdweave.readers.comparisons.gold import bare_sides, warn_of_sides
from crowdweave.readers.gold import by_candidates, load_gold
from crowdweave.readers.labels import doubts_on
from crowdweave.readers.options import Options, Source
from crowdweave.readers.readings import in_a_line
from crowdweave.readers.repeats import as_repeats


class Declared(NamedTuple):
    """As the user gave them."""

    gold: object
    settled: object
    kind: Kinds
    classes: Classes
    features: object = None


class Surveyed(NamedTuple):
    blocks: list[Future]
    """Each holds an `Encoded`."""
    found: Survey


def surveyed(cluster: Cluster, encode: Callable[[Choices], list[Future]]) -> Surveyed:
    """Have the blocks encoded, and again until each has read its rows as all of them together would."""
    known: dict[Any, Any] = {}
    while True:
        blocks = encode(Choices(is_part=True, known=known))
        found = cluster.combined(cluster.watched("Encoding", cluster.each(blocks, survey)), merged)
        if not (known := found.reading.choices.to_revise()):
            return Surveyed(blocks, found)


def agreed(
    cluster: Cluster, read: Surveyed, whole: Source, options: Options, rules: Rules, declared: Declared
) -> tuple[Labels, list[Future]]:
    """Make the skeleton, and recode the blocks to it. `whole` is all the files as a source with no rows."""
    (blocks, found), (*sources, kind, classes, features) = read, declared
    labels, spelled = skeleton.skeleton(found, whole, options, rules)
    known = [load_gold(own, labels.column_names, labels) for own in sources]
    if len(found.gold) or any(table is not None for table in known):
        has_candidates = any(task.kind.refers_to for task in labels.tasks)
        given = [(own if has_candidates else None, table) for own, table in zip(sources, known, strict=True)]
        named, unsure = zip(*cluster.values(cluster.each(blocks, _named, given)), strict=True)
        labels = skeleton.with_items(labels, stacked(found.examples, *named))
        if has_candidates:
            known = [load_gold(own, labels.column_names, labels) for own in sources]
            warn_of_sides(pl.concat(unsure).sort())
    if len(found.gold):
        labels = with_own_gold(labels, found.gold)
    doubts = doubts_on(labels, None if rules.repeats else in_a_line(as_repeats(whole.repeats)))
    warn(*whole.warnings, *found.reading.warnings, *doubts, depth=4)
    labels = with_tasks(labels, labels.tasks, *doubts)
    labels = skeleton.with_kinds(labels, spelled, for_each_task(kind, labels, "kind"))
    labels = declare(labels, kind, classes, *known, settles_later=features is not None)
    labels, codes = skeleton.bare(labels, spelled)
    return labels, cluster.each(blocks, skeleton.recoded, labels, codes)


def _named(
    block: Encoded, given: Sequence[tuple[Any, pl.DataFrame | None]]
) -> tuple[pl.DataFrame, pl.Series]:
    """Describe the items that known answers may name. Also gives their `bare_sides`."""
    labels, ids, unsure = block.labels, [loose(block.gold["item"])], [pl.Series(dtype=pl.String)]
    for source, table in given:
        if (laid := by_candidates(source, labels)) is not None:
            ids.append(loose(laid["item"]))
        elif table is not None:
            ids.append(loose(table["item"]))
            unsure.append(bare_sides(table, labels))
    wanted = pl.concat(ids).implode()
    items = [np.flatnonzero(loose(task.items).is_in(wanted)) for task in labels.tasks]
    return described(labels, items), pl.concat(unsure)
