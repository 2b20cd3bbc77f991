"""DawidSkene and OneCoinDawidSkene, both without priors."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pandas as pd

from crowdweave.compat.crowdkit._base import Aggregator, loss_history, tolerance, whole
from crowdweave.compat.crowdkit._encoded import EncodedFrame
from crowdweave.core.errors import CrowdweaveError, listed, unknown
from crowdweave.core.fit import TaskFit
from crowdweave.engine.run import Run
from crowdweave.models import dawid_skene
from crowdweave.models.one_coin import OneCoin
from crowdweave.models.shared import confusion
from crowdweave.models.shared.confusion import Confusions
from crowdweave.models.shared.start import start_of
from crowdweave.numerics.arrays import Floats, column_sums, ratio
from crowdweave.numerics.logspace import safe_log

_LEAST_CHANCE = 1e-10
_STRATEGIES = "assign", "addition"


@dataclass(eq=False)
class _ConfusionModel(Aggregator):
    n_iter: int = 100
    tol: float = 1e-5
    initial_error_strategy: Literal["assign", "addition"] | None = None

    def _keep(self, encoded: EncodedFrame, fit: TaskFit[Floats]) -> None:
        self.probas_, self.labels_ = encoded.tables(fit.answers)
        self.priors_ = self.probas_.mean().rename("prior")
        self.loss_history_ = loss_history(encoded, fit.ending, self.tol)


class DawidSkene(_ConfusionModel):
    """A confusion matrix for each worker (`errors_`), and the classes' shares (`priors_`)."""

    def fit(
        self,
        data: pd.DataFrame,
        true_labels: pd.Series | None = None,
        initial_error: pd.DataFrame | None = None,
    ) -> Self:
        """`initial_error`, shaped like `errors_`, replaces the first counts ("assign") or joins them."""
        encoded = EncodedFrame(data, true_labels)
        n_iter, tol = whole(self.n_iter, "n_iter", 0), tolerance(self.tol)
        votes = encoded.votes
        fit, start = TaskFit(start_of(votes)), None
        strategy = self.initial_error_strategy
        if n_iter and votes.n_labels and initial_error is not None and strategy is not None:
            # The first iteration, which is the only one that they bear on.
            first = self._first_confusions(encoded, fit.answers, initial_error)
            fit, n_iter = TaskFit(confusion.probabilities_of(votes, first)), n_iter - 1
            start = confusion.count(votes, fit.answers)
        if n_iter and votes.n_labels:
            model = dawid_skene.DawidSkene(max_iter=n_iter, tol=tol, prior_labels=0)
            fit = model.fit_from(votes, Run(), start)
        self._keep(encoded, fit)
        self.errors_ = _as_chances(encoded.by_pair(votes.matrix.T @ fit.answers))
        return self

    def _first_confusions(self, encoded: EncodedFrame, vote: Floats, initial: pd.DataFrame) -> Confusions:
        if self.initial_error_strategy not in _STRATEGIES:
            raise unknown("initial_error_strategy", self.initial_error_strategy, _STRATEGIES)
        counts = encoded.by_pair(encoded.votes.matrix.T @ vote)
        _check_shape(initial)
        if self.initial_error_strategy == "assign":
            _check_complete(initial, counts)
        else:
            initial = counts.add(initial, fill_value=0).fillna(0)
        chances = _as_chances(initial).reindex(index=counts.index, columns=encoded.labels.names)
        table = np.full((len(counts), encoded.votes.n_classes), _LEAST_CHANCE)
        table[:, : chances.shape[1]] = chances.to_numpy(float)
        return Confusions(np.log(table), safe_log(column_sums(vote) / len(vote)))


class OneCoinDawidSkene(_ConfusionModel):
    """One accuracy for each worker. Fits what DawidSkene does, and `skills_`."""

    def fit(self, data: pd.DataFrame) -> Self:
        encoded, n_iter, tol = EncodedFrame(data), whole(self.n_iter, "n_iter", 0), tolerance(self.tol)
        votes = encoded.votes
        if n_iter and votes.n_labels:
            fit = OneCoin(max_iter=n_iter, tol=tol, prior_labels=0, learn_shares=True).fit_task(votes, Run())
        else:
            fit = TaskFit(start_of(votes))
        self._keep(encoded, fit)
        skills = ratio(votes.support_by_worker(fit.answers), votes.per_worker)
        right = skills[votes.pairs.worker]
        errors = confusion.right_or_wrong(votes, right, (1 - right) / (votes.n_classes - 1))
        self.skills_ = encoded.workers.series(skills, "skill")
        self.errors_ = encoded.by_pair(errors.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE))
        return self


def _as_chances(counts: pd.DataFrame) -> pd.DataFrame:
    counts = counts.clip(lower=_LEAST_CHANCE)
    return counts / counts.groupby(level="worker", observed=True).transform("sum")


def _check_shape(initial: pd.DataFrame) -> None:
    if not isinstance(initial, pd.DataFrame) or list(initial.index.names) != ["worker", "label"]:
        raise CrowdweaveError("initial_error must be a frame indexed by worker and label, as errors_ is.")
    if not initial.index.is_unique or not initial.columns.is_unique:
        raise CrowdweaveError("initial_error has a row or a column twice. Keep one of each.")
    numbers = initial.select_dtypes("number")
    if numbers.shape != initial.shape or (numbers.lt(0) | np.isinf(numbers)).any(axis=None):
        raise CrowdweaveError("initial_error must hold counts or probabilities: finite, and 0 or more.")


def _check_complete(initial: pd.DataFrame, counts: pd.DataFrame) -> None:
    lacking = initial.reindex_like(counts).isna().any(axis=1)
    if lacking.any():
        raise CrowdweaveError(
            f"initial_error lacks values for (worker, label) {listed(counts.index[lacking].tolist())}. "
            "Give one for every class, or use initial_error_strategy='addition'."
        )
    totals = initial.groupby(level="worker", observed=True).sum()
    if initial.le(1).all(axis=None) and not np.allclose(totals, 1):
        raise CrowdweaveError(
            "initial_error holds probabilities, so a worker's must sum to 1 in each column."
        )
