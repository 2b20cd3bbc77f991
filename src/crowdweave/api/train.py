"""`train`: from labels and features to a fitted scikit-learn estimator."""

import os
from typing import Any

from crowdweave.api.aggregate import aggregate
from crowdweave.api.result import Result, outcome_of
from crowdweave.core.errors import CrowdweaveError, unknown
from crowdweave.encoding.declarations import Classes, Kinds
from crowdweave.engine.run import Progress, ignore_progress
from crowdweave.learn import classifier_file
from crowdweave.learn.estimators import CrowdClassifier, CrowdEstimator, checked_run, restored
from crowdweave.pipeline.lesson import trained
from crowdweave.readers.features import load_features


def train(
    labels: object,
    features: object = None,
    model: str = "auto",
    *,
    task: object = None,
    tag: str | None = None,
    gold: object = None,
    kind: Kinds = None,
    classes: Classes = None,
    seed: int = 0,
    progress: Progress | None = None,
    **settings: Any,
) -> CrowdEstimator:
    """Train a classifier, or for numbers a regressor, straight from noisy labels, and return it fitted.

    Args:
        labels: A path, a pandas or polars frame, `Labels`, or a `Result` whose answers are to be used.
        features: A frame with an `item` column, a matrix with a row an item, or the path of either. If left
            out, the items' own text in the labels.
        model: "auto", "personal", "answers", "majority", "all-in-one" or "latent-class".
        task: Which of several tasks to learn. The others still tell of the workers.
        tag: Which tag of a task of tags to learn, as True or False.
        gold: Known answers, as for `aggregate`. Likewise `kind` and `classes`.
        seed: Seeds the folds and whatever else is drawn at random.
        progress: Called with a stage's name, the steps done, and the most that it may take.
        settings: `CrowdClassifier`'s other arguments, such as `base=` and `embedding=`.

    Example:
        >>> crowd = cw.simulate(items=100)
        >>> features = crowd.gold.select("item", x=(pl.col("label") == "c2").cast(float))
        >>> cw.train(crowd.labels, features).predict(pl.DataFrame({"x": [0.0, 1.0]})).tolist()
        ['c1', 'c2']
    """
    known = CrowdClassifier().get_params().keys() - {"model", "random_state"}
    for name in settings.keys() - known:
        raise unknown("setting", name, sorted(known))
    if hasattr(model, "fit") and hasattr(model, "get_params"):
        raise CrowdweaveError(f"model= takes a name. Pass your own estimator as base={model!r}.")
    settings |= {"model": model, "random_state": seed}
    run = checked_run(CrowdClassifier(**settings), progress or ignore_progress)
    if settings.get("worker_penalty") is not None and model not in ("auto", "personal"):
        raise CrowdweaveError(
            f"The model {model!r} has no model for each worker. Leave out worker_penalty= (--worker-penalty)."
        )
    given = None if features is None else load_features(features)
    if isinstance(labels, Result):
        return trained(
            outcome_of(labels, gold, kind, classes), given, task, tag, settings, run, is_warned=False
        )
    result = aggregate(labels, gold, kind=kind, classes=classes, seed=run.seed, progress=progress)
    return trained(result._outcome, given, task, tag, settings, run, is_warned=True)


def load_classifier(path: str | os.PathLike[str], *, embedding: object = None) -> CrowdEstimator:
    """Return the estimator that `save`, or `crowdweave train`, wrote. No code in the file can run.

    Args:
        embedding: Where the embedding model that it was trained with is now, if it has moved.

    Example:
        >>> cw.CrowdClassifier().fit([[0], [1]], ["no", "yes"]).save("model.zip")
        >>> cw.load_classifier("model.zip").classes_.tolist()
        ['no', 'yes']
    """
    return restored(*classifier_file.read(path, embedding))
