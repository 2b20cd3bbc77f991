"""`History`: the workers' past batches, in one file."""

import datetime
import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import polars as pl

from crowdweave.api.read import labels_of
from crowdweave.api.result import Result, outcome_of
from crowdweave.core.address import name_of_source
from crowdweave.core.errors import CrowdweaveError, listed, warn
from crowdweave.core.receipt import Receipt, noting
from crowdweave.core.values import text_of
from crowdweave.core.watching import told_to
from crowdweave.encoding.declarations import Classes, Kinds, declare
from crowdweave.engine.run import Progress, Run, ignore_progress
from crowdweave.history import tables
from crowdweave.history.batch import add_batch
from crowdweave.history.file import existing, reading, recognise, writing
from crowdweave.history.store import Store
from crowdweave.models.auto import Auto
from crowdweave.pipeline.job import Job
from crowdweave.pipeline.stages.settled import SetAsideDisputes
from crowdweave.readers.gold import load_gold


class History:
    """Past batches in one SQLite file, for `aggregate(..., history=)`. The first `add` creates it.

    Each call is one transaction, and nothing stays open between calls. Tables come as polars frames, with
    ids and labels as text.

    Example:
        >>> history = cw.History("workers.db")
        >>> history.add(cw.simulate(items=50).labels, name="week 1").notes[-1]
        '250 labels added to the history as batch 1'
        >>> history.batches()["name"].item(), len(history.workers(worker="w01")), len(history.labels(batch=1))
        ('week 1', 1, 250)
        >>> history.forget(batch=1)
        250
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if not isinstance(path, str | os.PathLike) or os.fspath(path) in ("", "-", ":memory:"):
            raise CrowdweaveError(
                f"A history is the path of a file, such as 'workers.db', not {listed([path])}."
            )
        self.path = Path(os.path.expanduser(path)).absolute()  # noqa: PTH111 (Path's own fails on an unknown user)
        recognise(self.path)

    def add(
        self,
        labels: object,
        gold: object = None,
        *,
        kind: Kinds = None,
        classes: Classes = None,
        name: str | None = None,
        date: datetime.date | str | None = None,
        progress: Progress | None = None,
    ) -> Receipt:
        """Store the labels that are not stored yet, as one batch, and return a receipt of what was done.

        Args:
            labels: A path, a frame or `Labels`; or a `Result`, with its gold, kinds and classes.
            gold: Known answers, as for `aggregate`. Likewise `kind`, `classes` and `progress`.
            name: Shown beside the batch's number. For a path, the file's name if left out.
            date: When the work was done, such as "2025-03-17". The labels' own times if left out.
        """
        if name is None and isinstance(labels, str | os.PathLike):
            name = name_of_source(labels)
        seconds = None if date is None else _seconds(date)
        run = Run(progress=progress or ignore_progress)
        with ExitStack() as held:
            if isinstance(labels, Result):
                outcome = held.enter_context(outcome_of(labels, gold, kind, classes).opened())
                job = Job(outcome.labels, [Auto()], run, blocks=outcome.blocks)
            else:
                with told_to(progress):
                    given = labels_of(labels, kind)
                    given = declare(given, kind, classes, load_gold(gold, given.column_names, given))
                job = SetAsideDisputes().before(Job(given, [Auto()], run))
            with writing(self.path) as connection:
                notes, doubts = add_batch(Store(connection), job, _text(name), seconds)
                # Before the commit, so that a warning taken as an error leaves the file as it was.
                warn(*doubts)
        return noting(job.labels.receipt, *notes)

    def batches(self) -> pl.DataFrame:
        """Return each batch's tasks: batch, name, date, task, kind, n_labels, n_workers and n_gold."""
        with reading(self.path) as connection:
            return tables.batches(Store(connection))

    def workers(self, *, worker: object = None, batch: int | None = None) -> pl.DataFrame:
        """Return each worker's record: worker, batch, name, date, task, n_labels, accuracy, low, high."""
        with reading(self.path) as connection:
            store = Store(connection)
            return tables.workers(store, _text(worker), tables.parts_with(store, self.path, worker, batch))

    def labels(self, *, worker: object = None, batch: int | None = None) -> pl.DataFrame:
        """Return the stored labels: batch, task, item, worker, label, gold, time, seconds[, left, right]."""
        with reading(self.path) as connection:
            store = Store(connection)
            return tables.labels(store, _text(worker), tables.parts_with(store, self.path, worker, batch))

    def forget(self, *, worker: object = None, batch: int | None = None) -> int:
        """Erase a worker, a batch, or a worker's share of one batch. Returns the number of labels erased."""
        if worker is None and batch is None:
            raise CrowdweaveError(
                "Say whom or what to forget: worker= (--worker), batch= (--batch), or both."
            )
        with writing(existing(self.path), erasing=True) as connection:
            store = Store(connection)
            return store.erase(_text(worker), tables.parts_with(store, self.path, worker, batch))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """There is nothing to close."""

    def __repr__(self) -> str:
        return f"History({str(self.path)!r})"


def _text(value: object) -> str | None:
    """A file's name may hold bytes that are not text."""
    return None if value is None else text_of(value).encode(errors="replace").decode()


def _seconds(date: object) -> float:
    try:
        moment = datetime.datetime.fromisoformat(str(date))
    except ValueError:
        raise CrowdweaveError(f"date= (--date) takes a date such as 2025-03-17, not {date!r}.") from None
    return moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp()


def path_of(history: Any) -> Path:
    """A `History` may still be empty, but a path must have its file."""
    return history.path if isinstance(history, History) else existing(History(history).path)
