"""BinaryRelevance."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from crowdweave.compat.crowdkit._base import Aggregator
from crowdweave.compat.crowdkit._encoded import labelled_rows
from crowdweave.compat.crowdkit._votes import MajorityVote
from crowdweave.core.errors import CrowdweaveError, listed

_COLLECTIONS = list, tuple, set, frozenset, np.ndarray


@dataclass(eq=False)
class BinaryRelevance:
    """Merge lists of tags, by fitting a copy of `base_aggregator` to each tag's yes or no.

    Fits `labels_`, which has each task's tags in sorted order, and `aggregators_`, which has each tag's copy.
    """

    base_aggregator: Any = field(default_factory=MajorityVote)

    def __post_init__(self) -> None:
        if not isinstance(self.base_aggregator, Aggregator):
            raise CrowdweaveError(
                "base_aggregator must be one of these stand-ins for classes, such as DawidSkene(), not "
                f"{self.base_aggregator!r}."
            )

    def fit(self, data: pd.DataFrame) -> Self:
        data = labelled_rows(data)[["task", "worker", "label"]].reset_index(drop=True)
        if len(bare := data["label"][[not isinstance(own, _COLLECTIONS) for own in data["label"]]]):
            raise CrowdweaveError(f"Each label must be a list of tags, not {listed(bare.unique())}.")
        given = data["label"].map(list).explode().dropna()
        tasks = pd.Index(data["task"].unique(), name="task")
        chosen: list[list[Any]] = [[] for _ in tasks]
        self.aggregators_ = {}
        for tag, rows in given.groupby(given.infer_objects()):
            own = self.aggregators_[tag] = replace(self.base_aggregator)
            answers = own.fit_predict(data.assign(label=data.index.isin(rows.index).astype(int)))
            for place in np.flatnonzero(answers.reindex(tasks)):
                chosen[place].append(tag)
        self.labels_ = pd.Series(chosen, tasks, dtype=object, name="agg_label")
        return self

    def fit_predict(self, data: pd.DataFrame) -> pd.Series:
        """Fit, and return each task's list of tags."""
        return self.fit(data).labels_
