"""A table's columns: which plays each role, and their cells in the form that the role needs."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from crowdweave.core.errors import CrowdweaveError, counted, listed
from crowdweave.core.joined_ids import JOINT
from crowdweave.core.labels import DEFAULT_TASK
from crowdweave.core.receipt import Receipt, Tally, noting
from crowdweave.core.values import as_numbers, as_text
from crowdweave.readers import names
from crowdweave.readers.documents import Document
from crowdweave.readers.headers import is_blank
from crowdweave.readers.inputs import carried
from crowdweave.readers.numbers import may_need_tidying, plain_numbers
from crowdweave.readers.options import PLACES, Options, Source
from crowdweave.readers.readings import Reading, UnclearTableError
from crowdweave.readers.times import seconds_of

_NEEDED = "item", "worker", "label"
TOOK_NO = "took no {about}: {examples}"


class Columns:
    """Finds each role's column, by the user's word or by its usual names, and keeps the notes."""

    def __init__(self, document: Document, options: Options) -> None:
        self.document, self.frame, self.options = document, document.frame, options
        self.notes: list[str] = []
        self.warnings: list[str] = []
        spoken_for = {str(name).casefold() for name in options.columns}
        self.free = [name for name in self.frame.columns if str(name).casefold() not in spoken_for]
        self.text: list[Any] = []
        """The column of the item's text, if there is one."""

    def named(self, name: Any) -> Any:
        what = f"column of {self.frame.name} named"
        return name if name in PLACES else names.named(name, self.frame.columns, what)

    def find(self, role: str, given: Any = None, as_role: str | None = None) -> Any:
        """None if the table has no such column."""
        if given is not None:
            return self.named(given)
        found = names.likely(as_role or role, self.free)
        return self.choose(found, role) if len(found) == 1 or role in _NEEDED else None

    def choose(self, found: Sequence[Any], role: str) -> Any:
        """Claim the one column found, refuse several, and give None for none."""
        if len(found) > 1:
            raise self.unclear(
                f"In {self.frame.name}, each of {listed(found)} could be the {role}.", role, found
            )
        return self.claim(found[0], role) if found else None

    def unclear(self, cause: str, role: str, found: Sequence[Any], *others: Reading) -> UnclearTableError:
        readings = [
            Reading(f"{name!r} is the {role}", {role: [name] if role == "label" else name}) for name in found
        ]
        return UnclearTableError(f"{cause} Name it with {role}= (--{role}).", [*others, *readings])

    def missing(self, role: str, found: Sequence[Any] = (), *others: Reading) -> UnclearTableError:
        cause = f"{self.frame.name} has no column {role!r}; it has {listed(self.frame.columns, 12)}."
        return self.unclear(cause, role, found, *others)

    def claim(self, name: Any, role: str) -> Any:
        self.free.remove(name)
        if names.plain(name) != role:
            self.notes.append(f"read the column {name!r} as the {role}")
        return name

    def release(self, name: Any, role: str) -> None:
        """Take back a claim."""
        self.free.append(name)
        self.notes.remove(f"read the column {name!r} as the {role}")

    def need(self, role: str, given: Any = None) -> Any:
        found = self.item() if role == "item" and given is None else self.find(role, given)
        if found is None:
            raise self.missing(role)
        return found

    def item(self) -> Any:
        """Beside a `task`, an `id` that repeats is the item, and one that does not is a row's number."""
        likely = names.likely("item", self.free)
        ids = [name for name in self.free if names.plain(name) == "id"]
        is_beside_task = ids and [names.plain(name) for name in likely] in (["task"], ["question"])
        if is_beside_task and self.frame.take(ids[0], "id").is_duplicated().any():
            return self.claim(ids[0], "item")
        return self.find("item") if likely else self.find("item", as_role="text")

    def task(self, item: Any) -> Any:
        """A `question` that never differs within an item is the item's own text."""
        likely = names.likely("task", self.free)
        if self.options.task is None and [names.plain(name) for name in likely] == ["question"]:
            pairs = pl.DataFrame([self.take(item, "item"), self.frame.take(likely[0], "question")]).unique()
            if not pairs["item"].is_duplicated().any():
                return None
        return self.find("task", self.options.task)

    def find_text(self) -> Any:
        name = self.find("text", self.options.text)
        self.text = [] if name in (None, *PLACES) else [name]
        return name

    def take(self, name: Any, role: str) -> pl.Series:
        if name in PLACES:
            return self.document.place(name, role)
        if self.document.is_json and role in ("item", "worker", "text") and self._holds_parts(name):
            lists: pl.Series = self.frame.source[name]
            return lists.list.join(JOINT).alias(role)
        return self.frame.take(name, role)

    def _holds_parts(self, name: Any) -> bool:
        """Whether each cell is a list that makes one id, such as a judge's model and prompt."""
        return self.frame.source[name].dtype == pl.List and not str(name).endswith("s")

    def ids(self, name: Any, role: str) -> pl.Series:
        ids = self.take(name, role)
        if (missing := is_blank(ids)).any():
            rows = missing.arg_true() + 1
            raise CrowdweaveError(
                f"{self.frame.name} has no {role} id in {counted(len(rows), 'row')} of column {name!r}: "
                f"{listed(rows.head(5))} (the first row of data is 1). Fill in the ids or remove the rows."
            )
        return ids

    def values(self, name: Any, role: str, tasks: pl.Series | None = None) -> pl.Series:
        """Labels or gold. Each task's numbers are read apart, since another's words may hold commas."""
        cells = self.frame.take(name, role)
        if not (self.document.is_text and may_need_tidying(cells, self.options.decimal)):
            return cells
        # With no column of tasks, each of several label columns is one.
        alone = name if str(name) in self.options.kind else DEFAULT_TASK
        rows = pl.DataFrame({"cell": cells, "task": tasks}).with_row_index()
        parts = [
            part
            if self.options.is_verbatim(alone if tasks is None else part["task"][0])
            else part.with_columns(
                plain_numbers(part["cell"], self.options.decimal, f"column {name!r}", self.notes)
            )
            for part in rows.partition_by("task")
        ]
        return pl.concat(parts).sort("index")["cell"].alias(role)

    def extras(self) -> list[pl.Series]:
        """The time, the work time and the item's text, where the table has them."""
        found = {role: self.find(role, getattr(self.options, role)) for role in ("time", "seconds")}
        found["text"] = self.find_text()
        readers = {"time": self._times, "seconds": self._seconds, "text": as_text}
        extras = []
        for role, name in found.items():
            use = f"{role} from the column {name!r}"
            try:
                if use in self.document.unusable:
                    raise CrowdweaveError(self.document.unusable[use])
                extras += [] if name is None else [readers[role](self.take(name, role)).alias(role)]
            except CrowdweaveError as error:
                if getattr(self.options, role) is not None:
                    raise
                self.notes.append(Tally(TOOK_NO, 0, [str(error)], about=use))
                self.free.append(name)
        return extras

    def _times(self, cells: pl.Series) -> pl.Series:
        return seconds_of(cells, self.notes)

    def _seconds(self, cells: pl.Series) -> pl.Series:
        if cells.dtype == pl.Duration:
            return cells.dt.total_microseconds() / 1e6
        seconds = as_numbers(plain_numbers(cells, self.options.decimal, "the work times", []))
        if len(words := cells.filter(seconds.is_null() & ~is_blank(cells))):
            raise CrowdweaveError(
                f"The work times {listed(words.unique().sort(), 3)} are no numbers. Give seconds."
            )
        return seconds

    def gold(self, tasks: Sequence[str]) -> dict[str, Any]:
        """Each task's gold column. A frame's is used only when named, as it may be there for scoring."""
        if self.options.gold_column:
            return {
                task: self.named(name) for task, name in gold_columns(self.options.gold_column, tasks).items()
            }
        likely = [
            name for name in self.free if names.plain(name).startswith("gold") and names.plays("gold", name)
        ]
        if self.document.path is None or len(likely) != 1 or len(tasks) != 1:
            return {}
        return {tasks[0]: self.claim(likely[0], "gold")}

    def spare(self, taken: Collection[Any] = ()) -> list[Any]:
        """List the columns that may be inputs: the text, and those with no role."""
        spare = {*self.free, *self.text, *map(self.named, self.options.item_parts)}.difference(taken)
        if gold := names.likely("gold", [name for name in self.free if name in spare]):
            self.notes.append(f"read no gold from the column {gold[0]!r} (--gold-column takes it)")
        return [name for name in self.frame.columns if name in spare]

    def inputs(self, columns: Sequence[Any] | Mapping[str, Any]) -> list[pl.Series]:
        """Carry these columns, under their own names or under a mapping's."""
        pairs = columns.items() if isinstance(columns, Mapping) else zip(columns, columns, strict=True)
        return carried(((name, self.document.cells(column)) for name, column in pairs), self.notes)

    def source(self, table: pl.DataFrame, receipt: Receipt, tagged: Iterable[object], item: Any) -> Source:
        """Finish a reading, in which the tasks `tagged` hold tags."""
        receipt = noting(receipt, *self.notes, *self.frame.notes)
        kinds: dict[object, str] = dict.fromkeys(tagged, "tags")
        return Source(
            table,
            receipt,
            self.frame.style,
            kinds,
            warnings=tuple(self.warnings),
            by_position=item is None,
            stated_inputs=list(map(str, self.text)),
            item_column=None if item in (None, *PLACES) or names.NUMBER in str(item) else str(item),
        )


def gold_columns(given: Sequence[str], tasks: Sequence[str]) -> dict[str, str]:
    """From `TASK=COLUMN`, or from a bare column whose name holds its task's."""
    found = {}
    for text in map(str, given):
        task, has_task, column = text.partition("=")
        if not (has_task and task in tasks):
            fits = [name for name in tasks if len(tasks) == 1 or name.casefold() in text.casefold()]
            if not fits:
                raise CrowdweaveError(
                    f"Say which of the tasks {listed(tasks)} the gold in {text!r} is for: --gold-column "
                    "TASK=COLUMN."
                )
            task, column = max(fits, key=len), text
        found[task] = column
    return found
