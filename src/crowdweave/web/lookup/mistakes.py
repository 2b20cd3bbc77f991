"""All of a worker's mistakes, in the light of the review so far."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from crowdweave.core.values import as_cells, as_text
from crowdweave.quality.mistakes import AGAINST, Mistakes, mistakes_of
from crowdweave.report.task_view import TaskView
from crowdweave.web.lookup.catalogue import Catalogue, Status
from crowdweave.web.lookup.index import Index

_SCHEMA = pl.Schema(
    {"row": pl.Int64, "label": pl.String, "answer": pl.String, "against": pl.Int64, "confidence": pl.Float64}
)
_BY_REVIEWER, _BY_OTHERS = AGAINST.index("settled"), AGAINST.index("others")


class MistakeBook:
    def __init__(self, index: Index) -> None:
        self._tolerances: dict[TaskView, float | None] = {}
        parts = [_SCHEMA.to_frame().with_columns(worker=pl.lit(0, pl.Int64))]
        for view in index.views:
            if found := mistakes_of(view.task, view.fit, most=None):
                self._tolerances[view] = found.tolerance
                labels = (as_text(as_cells(own)) for own in (found.label, found.answer))
                columns = index.first_row(view) + found.item, *labels, found.against, found.confidence
                worker = pl.Series("worker", view.task.layout.members[found.worker], pl.Int64)
                parts.append(pl.DataFrame(dict(zip(_SCHEMA, columns, strict=True)), _SCHEMA).hstack([worker]))
        keys = -pl.col("confidence"), pl.col("against") == _BY_OTHERS
        self._suspected = pl.concat(parts).sort(keys, maintain_order=True).rechunk()

    def of(self, worker: int, catalogue: Catalogue) -> pl.DataFrame:
        """List them, the surest first. On a decided item, the decision alone says what was a mistake."""
        is_decided = catalogue.with_status((Status.CONFIRMED, Status.CHANGED))
        suspected = self._suspected.filter(worker=worker).drop("worker")
        suspected = suspected.filter(~(is_decided | catalogue.is_blind)[suspected["row"].to_numpy()])
        labels = catalogue.index.labels_by(worker)
        labels = labels.filter(is_decided[labels["row"].to_numpy()]).unique(maintain_order=True)
        return pl.concat([*self._against_decisions(labels, catalogue), suspected])

    def one(self, view: TaskView, item: int, label: str, answer: str, against: int, sure: float) -> Mistakes:
        """Turn a row of that list into what the report shows."""
        tolerance = self._tolerances.get(view)
        labels = pl.Series([label]), pl.Series([answer if tolerance is None else float(answer)])
        worker, items, againsts = np.array([[0], [item], [against]])
        return Mistakes(worker, items, *labels, againsts, np.array([sure]), tolerance)

    def _against_decisions(self, labels: pl.DataFrame, catalogue: Catalogue) -> Iterator[pl.DataFrame]:
        rows = labels["row"].to_numpy()
        labels = labels.with_columns(answer=catalogue.decided(rows), task=catalogue.index.task[rows])
        for (task,), own in labels.partition_by("task", as_dict=True, include_key=False).items():
            view = catalogue.index.views[task]
            differs = view.task.kind.differ(own["label"], own["answer"], self._tolerances.get(view) or 0)
            yield own.filter(differs).with_columns(against=_BY_REVIEWER, confidence=1.0).cast(_SCHEMA)
