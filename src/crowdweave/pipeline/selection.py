"""Choose among models or settings on a small gold set, which none of them sees while it is scored."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from crowdweave.core.errors import CrowdweaveError
from crowdweave.core.labels import Labels, Task, with_tasks
from crowdweave.core.watching import step
from crowdweave.engine.run import Run
from crowdweave.models.base import Model
from crowdweave.models.registry import name_of
from crowdweave.numerics.arrays import Ints
from crowdweave.pipeline.outcome import Outcome, fit_model


@step("Choosing a model")
def with_best_model(labels: Labels, models: Sequence[Model], run: Run) -> Outcome:
    """Fit the most accurate; of equals, the one with the lowest log loss and then the lowest RMSE."""
    if not any(len(_scored(task)) for task in labels.tasks):
        raise CrowdweaveError(
            "Choosing among models needs gold for labelled items. Give gold= (--gold), or name one model."
        )
    blind = with_tasks(labels, (task.without_gold() for task in labels.tasks))
    accuracy, log_loss, squares = np.array([_score(labels, fit_model(blind, one, run)) for one in models]).T
    best = np.lexsort(np.nan_to_num([squares, log_loss, -accuracy]))[0]
    table = {"model": np.array(list(map(name_of, models))), "accuracy": accuracy, "log_loss": log_loss}
    table |= {"rmse": squares**0.5, "chosen": np.arange(len(models)) == best}
    outcome = fit_model(labels, models[best], run)
    return replace(outcome, details={**outcome.details, "selection": [table.copy]})


def _scored(task: Task) -> Ints:
    return np.flatnonzero(task.has_gold & (task.layout.per_item > 0))


def _score(labels: Labels, blind: Outcome) -> list[float]:
    scores: dict[str, list[float]] = {"accuracy": [], "log_loss": [], "squared_error": []}
    for task, fit in zip(labels.tasks, blind.fits, strict=True):
        for name, values in task.kind.score(task, fit.answers, _scored(task)).items():
            scores[name] += values.tolist()
    return [float(np.mean(values)) if values else np.nan for values in scores.values()]
