"""From whatever the user passes to `Labels`, with the warnings on how it was read."""

from dataclasses import replace
from itertools import islice

import polars as pl

from crowdweave.core.errors import counted, listed
from crowdweave.core.labels import DEFAULT_TASK, Labels
from crowdweave.core.receipt import noting
from crowdweave.core.values import text_of
from crowdweave.core.watching import step
from crowdweave.encoding.codes import SEPARATE, Rules, encode
from crowdweave.encoding.declarations import with_own_gold
from crowdweave.encoding.oddities import warnings_on
from crowdweave.readers import hints
from crowdweave.readers.chosen_workers import with_chosen_workers
from crowdweave.readers.headers import is_blank
from crowdweave.readers.item_keys import part_columns, with_item_parts
from crowdweave.readers.options import OWN_ITEM, Options, Source
from crowdweave.readers.readings import as_flags
from crowdweave.readers.repeats import Repeated
from crowdweave.readers.sources import load_labels

_REAL_SHARE = 0.05
_LOSSES = "self-comparison", "failed", "rejected", "tainted", "span", "empty-slot"
_MOST_WARNINGS = 10


@step("Reading the labels")
def read_labels(given: object, options: Options, rules: Rules) -> tuple[Labels, list[str]]:
    """Read and encode labels, and give the warnings."""
    source, is_text = load_labels(given, options)
    source = with_stated_kinds(source, options)
    has_rule = rules.repeats is not None
    source = replace(source, table=source.table.drop(SEPARATE, strict=False)) if has_rule else source
    rules = replace(
        rules, repeats=rules.repeats or source.repeats, tidy_ids=is_text and not options.spelling.exact
    )
    # All the rows show how the file is to be read, whoever is chosen.
    chosen = with_chosen_workers(source, options, rules.tidy_ids)
    labels, warnings, advice = _encoded(chosen, rules), list[str](), None
    if not has_rule and "repeat" in labels.account.dropped:
        repeated = Repeated(source, options)
        if (parts := repeated.item_parts()) and not repeated.look_like_revisions(parts):
            warnings.append(repeated.check(parts))
            source = with_item_parts(source, parts)
            chosen = with_chosen_workers(source, options, rules.tidy_ids)
            labels, repeated = _encoded(chosen, rules), Repeated(source, options)
        advice = repeated.advice()
    names = replace(options.column_names, item_parts=source.item_parts)
    names = replace(names, item=names.item or source.item_column) if source.item_parts else names
    if "gold" in source.table and len(gold := own_gold(source.table, chosen.table)):
        labels = with_own_gold(labels, gold)
    warnings += [] if has_rule or warnings else _merged_items(source, labels)
    warnings += doubts_on(labels, advice)
    labels = replace(labels, account=noting(labels.account, *warnings), column_names=names)
    labels = replace(labels, unwanted=tuple(sorted(map(text_of, options.without_workers or ()))))
    return replace(labels, user_numbers=source.user_numbers), [*chosen.warnings, *warnings]


def with_stated_kinds(source: Source, options: Options) -> Source:
    """Put the kinds that the user states over those of the source."""
    if not options.kind:
        return source
    tasks = source.table["task"].unique() if "task" in source.table else [DEFAULT_TASK]
    stated = {task: kind.name for task in tasks if (kind := options.kind_for(task))}
    return replace(source, kinds={**source.kinds, **stated})


def _encoded(source: Source, rules: Rules) -> Labels:
    own = replace(rules, spelling=replace(rules.spelling, mapping={})) if source.is_mapped else rules
    labels = encode(source.table, source.receipt, own, source.style, source.kinds, source.stated_inputs)
    return replace(labels, spelling=rules.spelling)


def own_gold(table: pl.DataFrame, kept: pl.DataFrame) -> pl.DataFrame:
    """Give the gold of the items that are kept, on whichever worker's row it stands."""
    ids = [name for name in ("task", "item") if name in table]
    gold = table.filter(~is_blank(table["gold"])).select(*ids, label="gold").unique()
    return gold if len(kept) == len(table) else gold.join(kept, on=ids, how="semi")


def doubts_on(labels: Labels, advice: str | None) -> list[str]:
    """Warn of odd labels, and of each real share that was dropped unasked.

    `advice` is on repeats, and is None if the user has said what to do with those.
    """
    found = []
    for reason, n in labels.account.dropped.items():
        if n < _REAL_SHARE * (n + len(labels)):
            continue
        if reason == "repeat" and advice:
            whole = counted(n + len(labels), "label")
            found.append(f"Dropped {n:,} of {whole} as repeats by one worker on one item. {advice}")
        elif reason.startswith(_LOSSES):
            kept = counted(len(labels), "label")
            found.append(f"Dropped {counted(n, reason)}, and kept {kept}. Check that this is as you expect.")
    odd = (text for task in labels.tasks for text in warnings_on(task, labels.spelling))
    return [*found, *islice(odd, _MOST_WARNINGS)]


def _merged_items(source: Source, labels: Labels) -> list[str]:
    """Where no worker sees two systems' answers to one question, no repeat shows that items were merged."""
    kept = {name for task in labels.tasks for name in task.inputs.columns}
    lost = {name: own for name, own in part_columns(source.table).items() if name not in kept}
    parts = [name for name, own in lost.items() if _splits_items(name, source.table, own)]
    flags = as_flags({"item": [source.item_column or OWN_ITEM, *source.item_parts, *parts]})
    text = f"The rows of one item differ in {listed(parts)}. If that makes them different items, say {flags}."
    return [text] if parts else []


def _splits_items(name: str, table: pl.DataFrame, column: str) -> bool:
    """Whether a column is named like part of an item, differs within items, and is shared among workers."""
    if not (hints.is_item_part(name) or hints.is_item_id(name)):
        return False
    rows = table.select(item=pl.struct("^(task|item)$"), worker="worker", cell=column).drop_nulls("cell")
    n_parts, n_items = rows.n_unique(["item", "cell"]), rows["item"].n_unique()
    is_trait = rows.n_unique(["worker", "cell"]) == rows["worker"].n_unique()
    return n_parts > n_items and not is_trait and (hints.is_item_part(name) or 3 * n_parts < 2 * len(rows))
