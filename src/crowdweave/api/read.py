"""`read`: from files or a frame to Labels."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from crowdweave.core.errors import CrowdweaveError, warn
from crowdweave.core.kind import Structured
from crowdweave.core.labels import Labels
from crowdweave.core.spelling import Spelling
from crowdweave.core.values import text_of
from crowdweave.core.watching import told_to
from crowdweave.encoding.codes import Repeats, Rules
from crowdweave.engine.run import Progress
from crowdweave.kinds.registry import KINDS
from crowdweave.readers.labels import read_labels
from crowdweave.readers.options import OWN_ITEM, Options


def read(
    source: object,
    *,
    item: str | Sequence[str] | None = None,
    worker: str | None = None,
    label: str | Sequence[str] | None = None,
    task: str | None = None,
    time: str | None = None,
    seconds: str | None = None,
    text: str | None = None,
    gold_column: str | Sequence[str] | None = None,
    format: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    include: str | Sequence[str] | None = None,
    repeats: Repeats | None = None,
    abstain: object = None,
    silence: object = None,
    map: Mapping[Any, Any] | None = None,
    keep_spellings: bool = False,
    only_workers: object = None,
    without_workers: object = None,
    kind: str | Mapping[Any, str] | None = None,
    progress: Progress | None = None,
) -> Labels:
    """Read and check labels, and return them as `Labels`, whose `receipt` says what was kept and guessed.

    Args:
        source: A file, folder, archive or Label Studio project's address, a list of them, "-" for standard
            input, or a table: a pandas or polars frame, a list of dicts, an Arrow table or a Hugging Face
            `Dataset`.
        item: The column, or an export's input field, that names the item, or a list of several that do so
            together. `{n}` pairs numbered columns.
        worker: The column of worker ids, or "{file}", "{sheet}" or "{row}" for where a row lies. Likewise
            `task`.
        label: The column of labels, or an export's question. Of several, each is a task.
        time: The column that says when each label was given, and so which repeat came last.
        seconds: The column that says how long each label took.
        text: The column with the item's own text.
        gold_column: A column of known answers. With several tasks, "TASK=COLUMN", or a list of them.
        format: Such as "mturk", "wide" or "snorkel". It is recognised by content if left out.
        separator: The mark between the cells of a text file. Guessed if left out, as are the next three.
        encoding: Such as "cp1252".
        decimal: The decimal mark, "." or ",".
        sheet: The sheet of a workbook.
        include: An export's "rejected" work, its "predictions" as workers, its "unticked" multi-selects
            as "no tags", Label Studio's "imported-gold", COCO's "bbox" beside a polygon or a mask, or a
            list of these.
        repeats: Which of a worker's labels on one item stand: "last" (but "first" for Zooniverse) or "all".
        abstain: A label, or a list of them, that means "I don't know".
        silence: The label to assume wherever a worker left an item alone.
        map: Labels to read as others, such as `{"PASS": "yes"}`. Gold is mapped too. The key "" makes
            a class of the blank labels.
        keep_spellings: Keep apart the labels that differ only in case, spaces, Unicode form or a full stop.
        only_workers: A worker's id, or a list of them. Everyone else's labels are left out.
        without_workers: Likewise, those whose labels are left out.
        kind: The kind of the labels, or a mapping from task to kind. Free text is read only if it is named.
        progress: While a live project is read, called with a stage's name, the tasks read, and their number.

    Example:
        >>> cw.read(pl.DataFrame({"photo": 1, "who": ["a", "b"], "label": "cat"}), item="photo", worker="who")
        <Labels: 2 labels, 1 item, 2 workers, 1 task>
    """
    options, rules = rules_of(
        **{k: value for k, value in locals().items() if k not in ("source", "progress")}
    )
    with told_to(progress):
        labels, warnings = read_labels(source, options, rules)
    warn(*warnings)
    return labels


def rules_of(
    *,
    repeats: Repeats | None = None,
    silence: object = None,
    map: Mapping[Any, Any] | None = None,
    keep_spellings: bool = False,
    only_workers: object = None,
    without_workers: object = None,
    kind: object = None,
    **others: Any,
) -> tuple[Options, Rules]:
    """From the arguments of `read`."""
    if not isinstance(map, Mapping | None):
        raise CrowdweaveError(f"map= takes a mapping such as {{'PASS': 'yes'}}, not {map!r}.")
    mapping = {text_of(old): "" if new is None else text_of(new) for old, new in (map or {}).items()}
    others |= {name: _as_list(others.get(name)) for name in ("label", "gold_column", "include", "abstain")}
    first, *others["item_parts"] = list(dict.fromkeys(_as_list(others.get("item")))) or [None]
    others["item"] = None if first == OWN_ITEM else first
    others["only_workers"] = None if only_workers is None else ids_of(only_workers)
    others["without_workers"] = ids_of(without_workers)
    options = Options(**others, kind=_kinds_by_task(kind), spelling=Spelling(mapping, exact=keep_spellings))
    return options, Rules(repeats, options.abstain, silence, options.spelling)


def labels_of(source: object, kind: object = None, **settings: Any) -> Labels:
    """Read labels for a verb that declares `kind` afterwards. Only a kind with parts bears on reading."""
    if isinstance(source, Labels):
        return source
    labels, warnings = read_labels(source, *rules_before(kind, **settings))
    warn(*warnings, depth=2)
    return labels


def rules_before(kind: object, **settings: Any) -> tuple[Options, Rules]:
    """`rules_of`, for a verb that declares `kind` after reading."""
    stated = {} if callable(kind) else _kinds_by_task(kind)
    has_parts = any(isinstance(KINDS.get(str(name)), Structured) for name in stated.values())
    return rules_of(**settings, kind=stated if has_parts else None, later_kind=stated)


def _kinds_by_task(kind: Any) -> dict[str | None, str]:
    stated = kind if isinstance(kind, Mapping) else {None: kind}
    return {
        None if task is None else text_of(task): name for task, name in stated.items() if name is not None
    }


def ids_of(given: object) -> list[Any]:
    """List one id, or several, which may be a column of a table."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else _as_list(given)


def _as_list(values: object) -> list[Any]:
    if values is None:
        return []
    return list(values) if isinstance(values, list | tuple | set | frozenset) else [values]
