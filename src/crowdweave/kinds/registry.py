"""The kinds by name, and the guess where none is named."""

import polars as pl

from crowdweave.core.errors import listed, unknown
from crowdweave.core.kind import Kind, Marked
from crowdweave.core.marks import Coordinates
from crowdweave.core.short_columns import remembered
from crowdweave.core.values import TAG_SEPARATOR, as_numbers
from crowdweave.kinds.boxes import Boxes
from crowdweave.kinds.classes import Classes
from crowdweave.kinds.numbers import Numbers
from crowdweave.kinds.ordinal import Ordinal
from crowdweave.kinds.pair import Pair
from crowdweave.kinds.shared.limits import refuse_too_many
from crowdweave.kinds.spans import Spans
from crowdweave.kinds.tags import Tags
from crowdweave.kinds.text import Text

KINDS: dict[str, Kind] = {
    kind.name: kind for kind in (Classes(), Ordinal(), Numbers(), Tags(), Pair(), Spans(), Boxes(), Text())
}
"""The first to ask a type of question is the usual kind for it."""
MOST_GUESSED_CLASSES = 20


def kind_named(name: object) -> Kind:
    if not isinstance(name, str) or name not in KINDS:
        raise unknown("kind", name, KINDS)
    return KINDS[name]


def usual_kind(question: type) -> Kind:
    return next(kind for kind in KINDS.values() if kind.asks is question)


def kind_with(coordinates: Coordinates) -> Marked:
    """Find the kind whose marks have these coordinates."""
    return next(own for own in KINDS.values() if isinstance(own, Marked) and own.coordinates == coordinates)


@remembered
def are_measurements(numbers: pl.Series) -> bool:
    """Whether these distinct numbers are too many for classes, or have fractions."""
    return len(numbers) > MOST_GUESSED_CLASSES or bool((as_numbers(numbers) % 1 != 0).any())


def guess_kind(values: pl.Series, task: object) -> tuple[Kind, list[str]]:
    """Guess the kind from the distinct labels, and give any reason to doubt it."""
    numbers = as_numbers(values)
    if not numbers.has_nulls():
        return Numbers() if are_measurements(values) else Classes(), []
    if values.dtype == pl.String and values.str.contains(TAG_SEPARATOR, literal=True).any():
        return Classes(), [
            f"labels of task {task!r} hold {TAG_SEPARATOR!r}: --kind tags reads them as sets of tags"
        ]
    refuse_too_many(values, task)
    if numbers.count() > numbers.null_count():
        words = listed(values.filter(numbers.is_null()))
        return Classes(), [f"task {task!r} holds numbers and also {words}: --abstain drops what is no label"]
    return Classes(), []
