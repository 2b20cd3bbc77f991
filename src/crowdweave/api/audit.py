"""`audit`: a certified ceiling on the share of wrong answers."""

import os
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral, Real
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from crowdweave.api.export import write_export
from crowdweave.api.result import Result
from crowdweave.certify import handover, tables, words
from crowdweave.certify.card import card_of
from crowdweave.certify.exports import sheets_of
from crowdweave.certify.filled import filled
from crowdweave.certify.frozen import freeze
from crowdweave.certify.opening import opened
from crowdweave.certify.review import Review
from crowdweave.certify.scope import tolerances_of
from crowdweave.core.errors import CrowdweaveError, warn
from crowdweave.core.labels import are_classes
from crowdweave.core.prices import amount_of
from crowdweave.core.receipt import Receipt
from crowdweave.core.values import text_of
from crowdweave.readers.options import Options
from crowdweave.writers.files import replacing, write_folder
from crowdweave.writers.frames import Table, styled

FilePath = str | os.PathLike[str]
Found = TypeVar("Found")


def audit(
    result: Result | None = None,
    error_rate: float | None = None,
    confidence: float | None = None,
    seed: int | None = None,
    path: FilePath | None = None,
    *,
    task: object = None,
    tolerance: float | Mapping[Any, float] | None = None,
    price: float | None = None,
) -> "Audit":
    """Start a review that ends once it can state "at most 5% of these answers are wrong".

    Returns an `Audit`, which hands out the answers to review. Its bound holds however wrong the model is.

    Args:
        result: What `aggregate` returned. Leave it out to go on with the audit at `path`.
        error_rate: The share of answers that may stay wrong: 0.05, unless the file has another.
        confidence: Of the bound: 0.95, unless the file has another.
        seed: Seeds the random draws: 0, unless the file has another.
        path: A file that keeps the audit between sittings. If it holds one already, that one goes on.
        task: Cover this task alone.
        tolerance: For numbers, how far off an answer may be and still be right. It may be a mapping by task.
        price: What one review costs.

    Example:
        >>> crowd = cw.simulate(items=300)
        >>> audit = cw.audit(cw.aggregate(crowd.labels), error_rate=0.1)
        >>> while not audit.done:
        ...     _ = audit.record(crowd.gold.join(audit.next(20), on=["task", "item"], how="semi"))
        >>> audit.bound <= 0.1
        True
    """
    terms = _terms(error_rate, confidence, seed, price)
    if result is None and (path is None or task is not None or tolerance is not None):
        raise CrowdweaveError("Give audit what aggregate returned. Only path= alone goes on with an audit.")
    if not isinstance(result, Result | None):
        raise CrowdweaveError(
            f"audit takes what aggregate returned, not {type(result).__name__}. Give a file as path=."
        )
    frozen = None
    if result is not None:
        with result._outcome.opened() as outcome:
            frozen = freeze(outcome, tolerances_of(outcome.labels, task, tolerance))
    review = opened(frozen, terms, None if path is None else _path(path, "audit.db"))
    if frozen is not None and not review.progress.events:
        warn(*words.costly(review))
    return Audit(review)


def _terms(error_rate: object, confidence: object, seed: object, price: object) -> dict[str, float]:
    terms: dict[str, float] = {}
    for name, share, example in ("error_rate", error_rate, 0.05), ("confidence", confidence, 0.95):
        if isinstance(share, Real) and 0 < float(share) < 1:
            terms[name] = float(share)
        elif share is not None:
            raise CrowdweaveError(f"{name} must lie between 0 and 1, such as {example}, not {share!r}.")
    if terms.get("confidence", 1) < 0.5:
        raise CrowdweaveError(f"A confidence of {confidence} certifies nothing. Give one such as 0.95.")
    if price is not None:
        terms["price"] = amount_of(price, "The price of a review")
    return terms if seed is None else terms | {"seed": _whole("The seed", seed, 0)}


def _whole(name: str, value: object, least: int) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise CrowdweaveError(f"{name} must be a whole number, {least} or more, not {value!r}.")
    return int(value)


def _path(path: object, example: str) -> Path:
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise CrowdweaveError(f"Give a path such as {example!r}, not {path!r}.")
    return Path(path)


class Audit:
    """A review under way, which `audit` makes. Printing it gives its status."""

    def __init__(self, review: Review) -> None:
        self._review = review

    def next(self, n: int = 20, *, out: FilePath | None = None) -> Table:
        """Hand out `n` answers to review, as a table of task, item, label and why: doubtful or random.

        The same rows come again until they are recorded, and none once the audit is done. A random row has no
        label, so that the reviewer is not led.

        Args:
            out: A folder to write them into with their inputs, as a sheet and as a Label Studio upload.
        """
        answers = handover.next_answers(self._review, _whole("The number of items", n, 1))
        if out is not None and len(answers):
            sheet, more = handover.files_for(self._review, answers, folder := _path(out, "review"))
            write_folder({"review.csv": sheet, **more}, folder)
        return self._styled(tables.asked(self._review, answers))

    def record(
        self,
        decisions: object,
        *,
        reviewer: str | None = None,
        skip_rest: bool = False,
        new_classes: Iterable[object] = (),
        include: str | None = None,
        decimal: str | None = None,
    ) -> Receipt:
        """Store a reviewer's decisions, on any items, and return a receipt. A new one corrects an earlier.

        Args:
            decisions: A table of `[task,] item, label[, reviewer]`, a mapping from item to label, a filled
                sheet, or the export of an upload. In a frame or a mapping, None skips the item, which then
                counts as wrong. In a file, a blank leaves it waiting.
            reviewer: Who decided, where the rows do not say.
            skip_rest: Skip whatever has been handed out and still has no decision.
            new_classes: Classes that the reviewer may give though no worker did.
            include: "unticked" reads an export's unticked boxes as "no tags".
            decimal: A file's decimal mark, "." or ",", where that is not clear.
        """
        name = None if reviewer is None else text_of(reviewer)
        classes = [new_classes] if isinstance(new_classes, str) else [*map(text_of, new_classes)]
        if include not in (None, "unticked"):
            raise CrowdweaveError(f"record can include only 'unticked', not {include!r}.")
        options = Options(include=[include] if include else [], decimal=decimal)
        given = filled(decisions, self._review.frozen, options)
        return handover.record(self._review, given, name, classes, skip_rest)

    @property
    def bound(self) -> float:
        """At most this share of all the answers is still wrong, with the audit's confidence."""
        return self._now(lambda review: review.bound)

    @property
    def done(self) -> bool:
        """Whether the bound has reached the error rate."""
        return self._now(lambda review: review.is_done)

    @property
    def estimates(self) -> Table:
        """The reviews that several targets should still take: error_rate, n_reviews, share, cost, note."""
        return self._styled(self._now(tables.estimates))

    @property
    def answers(self) -> Table:
        """The answers that the bound is about: task, item, label and source."""
        return self._styled(self._now(tables.dataset).select("task", "item", "label", "source"))

    @property
    def dataset(self) -> Table:
        """The same answers with their inputs, in the form of `Result.dataset`."""
        return self._styled(self._now(tables.dataset), self._review.frozen.inputs.columns)

    @property
    def decisions(self) -> Table:
        """Every decision: task, item, label, frozen_label, why, finding, stands, reviewer, time, note."""
        return self._styled(self._now(tables.decisions), ["time"])

    def certificate(self, path: FilePath) -> None:
        """Write one HTML page that states the bound, what was reviewed, and what the bound assumes."""
        page = self._now(words.certificate)
        with replacing(self._apart(_path(path, "certificate.html"))) as draft:
            draft.write_bytes(page.encode())

    def export(self, path: FilePath, format: str, *, task: object = None) -> None:
        """Write the answers with the reviewer's corrections, as `Result.export` does."""
        write_export(self._now(sheets_of), self._apart(_path(path, "merged.jsonl")), format, task)

    def _apart(self, path: Path) -> Path:
        if self._review.file is not None and path.exists() and path.samefile(self._review.file.path):
            raise CrowdweaveError(f"{path} is the audit's own file. Give another name.")
        return path

    def _now(self, look: Callable[[Review], Found]) -> Found:
        with self._review.turn():
            return look(self._review)

    def _styled(self, table: pl.DataFrame, inputs: Iterable[str] = ()) -> Table:
        frozen = self._review.frozen
        return styled(table, frozen.style, are_classes(frozen.labels), [*inputs])

    def __str__(self) -> str:
        return self._now(words.status)

    def _repr_html_(self) -> str:
        return self._now(card_of)

    def __repr__(self) -> str:
        return f"<Audit: {self._now(words.headline)}>"
