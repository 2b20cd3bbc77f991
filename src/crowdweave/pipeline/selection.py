"""Choose among models or settings on a small gold set, which none of them sees while it is scored."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from crowdweave.core.errors import CrowdweaveError
from crowdweave.core.labels import Labels, Task
from crowdweave.core.watching import step
from crowdweave.engine.run import Run
from crowdweave.models.base import Model
from crowdweave.models.registry import name_of
from crowdweave.pipeline.hidden_gold import changed, with_gold_back
from crowdweave.pipeline.outcome import Blocks, Outcome, fit_model
from crowdweave.quality.gold import labelled_gold

_SCORES = "accuracy", "log_loss", "squared_error"


@step("Choosing a model")
def with_best_model(labels: Labels, models: Sequence[Model], run: Run, blocks: Blocks) -> Outcome:
    """Fit the most accurate; of equals, the one with the lowest log loss and then the lowest RMSE."""
    if not any(blocks.together([partial(blocks.total(task), _n_scored) for task in labels.tasks])):
        raise CrowdweaveError(
            "Choosing among models needs gold for labelled items. Give gold= (--gold), or name one model."
        )
    blind, hidden = changed(labels, blocks, Task.without_gold)
    scores = [_score(labels, fit_model(blind, one, run, hidden)) for one in models]
    accuracy, log_loss, squares = np.array(scores).T
    best = np.lexsort(np.nan_to_num([squares, log_loss, -accuracy]))[0]
    table = {"model": np.array(list(map(name_of, models))), "accuracy": accuracy, "log_loss": log_loss}
    table |= {"rmse": squares**0.5, "chosen": np.arange(len(models)) == best}
    outcome = fit_model(labels, models[best], run, blocks)
    return replace(outcome, details={**outcome.details, "selection": [table.copy]})


def _n_scored(task: Task, _: Any) -> int:
    return len(labelled_gold(task))


def _score(labels: Labels, blind: Outcome) -> list[float]:
    each = blind.each(lambda task, _, total: with_gold_back(total, labels.tasks[task.layout.task])(_scores))
    scores = ([value for own in each for value in own[place]] for place in range(len(_SCORES)))
    # Summed exactly, so that the order of the blocks cannot break a tie.
    return [math.fsum(values) / len(values) if values else np.nan for values in scores]


def _scores(task: Task, answers: Any) -> tuple[list[float], ...]:
    found = task.kind.score(task, answers, labelled_gold(task))
    return tuple(found[name].tolist() if name in found else [] for name in _SCORES)
