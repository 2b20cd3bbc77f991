"""The scikit-learn estimators."""

# ruff: noqa: N803 (scikit-learn names the features X)

import numbers
import os
from typing import Any, Self, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from crowdweave.core.errors import CrowdweaveError, counted, unknown
from crowdweave.core.values import LARGEST, text_of
from crowdweave.core.watching import step
from crowdweave.engine.run import Progress, Run, ignore_progress, seed_of
from crowdweave.learn.best_model import Settings, fit_linear
from crowdweave.learn.classifier_file import Fitted, write
from crowdweave.learn.encoder import fit_encoder
from crowdweave.learn.examples import Examples
from crowdweave.learn.inputs import Features, features_of
from crowdweave.learn.linear import Linear
from crowdweave.learn.losses import loss_for
from crowdweave.learn.methods import METHODS, Penalties
from crowdweave.learn.solvers import SOLVERS
from crowdweave.learn.training_labels import TrainingLabels, training_labels_of
from crowdweave.learn.wrapped_base import WrappedBase, fit_base
from crowdweave.numerics.arrays import Floats

MODELS = "auto", *METHODS
Value = TypeVar("Value")


class CrowdEstimator(BaseEstimator):  # type: ignore[misc]
    """What the classifier and the regressor share."""

    def __init__(
        self,
        model: str = "auto",
        *,
        base: Any = None,
        penalty: float | None = None,
        worker_penalty: float | None = None,
        solver: str = "auto",
        standardize: bool = True,
        embedding: bool | str | os.PathLike[str] | None = None,
        random_state: int = 0,
    ) -> None:
        self.model = model
        self.base = base
        self.penalty = penalty
        self.worker_penalty = worker_penalty
        self.solver = solver
        self.standardize = standardize
        self.embedding = embedding
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Train on features and the workers' labels, and return the estimator.

        `y` has an entry for each row of `X`: `{worker: label}`, or a row with a column for each worker.
        """
        run = checked_run(self)
        teach(self, features_of(X), training_labels_of(y, isinstance(self, CrowdClassifier), run), run)
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that `crowdweave.load_classifier` opens, in this release and in every later one."""
        check_is_fitted(self)
        write(self._fitted, self.get_params(deep=False), path)

    @property
    def n_features_in_(self) -> int:
        return self._fitted.encoder.width

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        return np.array(_present(self._fitted.encoder.columns, "names for a matrix's columns"), dtype=object)

    @property
    def coef_names_(self) -> NDArray[Any]:
        """The name of each encoded feature: what `coef_` weighs."""
        return np.array(self._fitted.encoder.outputs, dtype=object)

    @property
    def coef_(self) -> Floats:
        return self._shaped(self._linear.weights[:-1].T)

    @property
    def intercept_(self) -> Floats:
        return self._shaped(self._linear.weights[-1])

    @property
    def base_(self) -> Any:
        """The fitted copy of `base`. It knows the classes by their places in `classes_`."""
        model = self._fitted.model
        return _present(model.estimator if isinstance(model, WrappedBase) else None, "base")

    @property
    def penalty_(self) -> float:
        return float(_present(self._fitted.penalties, "penalty with a base").penalty)

    @property
    def worker_penalty_(self) -> float:
        value = self._fitted.penalties.worker_penalty if self._fitted.penalties else None
        return float(_present(value, "worker penalty but for model='personal'"))

    @property
    def blend_(self) -> dict[str, float]:
        """The weight of each method's scores in the model."""
        return dict(self._fitted.blend)

    @property
    def notes_(self) -> tuple[str, ...]:
        """What was guessed, filled in or left out."""
        return self._fitted.notes

    @property
    def workers_(self) -> NDArray[Any]:
        return self._fitted.workers

    @property
    def distances_(self) -> Floats:
        """How far each of `workers_` lies from the base model."""
        deviations = _present(self._linear.deviations, "workers' models but for model='personal'")
        return deviations.distances(len(self.workers_))

    def of_worker(self, worker: object) -> Self:
        """Return a fitted copy that predicts what this worker would say. Needs `model="personal"`."""
        check_is_fitted(self)
        model, names = self._fitted.model, [text_of(name) for name in self.workers_]
        if not isinstance(model, Linear) or model.deviations is None:
            raise CrowdweaveError("Only model='personal' has a model for each worker. Train with that.")
        if text_of(worker) not in names:
            raise unknown("worker", worker, names)
        copy = type(self)(**self.get_params(deep=False))
        copy._fitted = self._fitted._replace(model=model.of_worker(names.index(text_of(worker))))
        return copy

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    _fitted: Fitted

    @property
    def _linear(self) -> Linear:
        model = self._fitted.model
        return _present(model if isinstance(model, Linear) else None, "weights of its own with a base")

    def _shaped(self, weights: Floats) -> Floats:
        return weights

    def _scores(self, X: Any) -> Floats:
        check_is_fitted(self)
        features, encoder = features_of(X), self._fitted.encoder
        are_matrices = encoder.columns is None and not isinstance(features, pl.DataFrame)
        if are_matrices and features.shape[1] != encoder.width:
            raise CrowdweaveError(
                f"X has {features.shape[1]} features, but {type(self).__name__} is expecting {encoder.width} "
                "features as input. Give it the columns that it was trained on."
            )
        return self._fitted.model.scores(encoder.encode(features))

    def _held_out(self, X: Any, y: Any, weights: Any) -> tuple[TrainingLabels, NDArray[Any], Floats]:
        """The labels in `y`, the predictions, and each row's weight, which is zero without labels."""
        crowd = training_labels_of(y, isinstance(self, CrowdClassifier), checked_run(self))
        predicted = self.predict(X)
        _match_lengths(len(predicted), crowd)
        return crowd, predicted, (crowd.labels.per_item > 0) * np.asarray(1.0 if weights is None else weights)


class CrowdClassifier(ClassifierMixin, CrowdEstimator):  # type: ignore[misc]
    """A classifier trained from several workers' noisy labels. `crowdweave.train` returns one, fitted.

    Args:
        model: "auto", "personal", "answers", "majority", "all-in-one" or "latent-class".
        base: Any scikit-learn classifier, in place of logistic regression.
        penalty: On the squared size of the weights. Chosen by cross-validation if left out.
        worker_penalty: On each personal classifier's squared distance from the base model. Likewise.
        solver: "auto", "newton", "truncated" or "alternating". All reach the same optimum.
        standardize: Whether to centre and scale dense columns of numbers.
        embedding: Adds sentence embeddings of text: True, a model's name, or its folder.
        random_state: Seeds the folds and whatever else is drawn at random.

    >>> y = [{"ann": "cat", "bo": "cat"}, {"ann": "cat"}, {"bo": "dog"}, {"ann": "dog", "bo": "dog"}]
    >>> cw.CrowdClassifier().fit([[1], [2], [8], [9]], y).predict([[0], [10]]).tolist()
    ['cat', 'dog']
    """

    @property
    def classes_(self) -> NDArray[Any]:
        assert self._fitted.classes is not None
        return self._fitted.classes

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the likeliest class for each row of `X`."""
        chosen = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[chosen])

    def predict_proba(self, X: Any) -> Floats:
        """Return the probabilities for each row of `X`, with a column for each of `classes_`."""
        scores = self._scores(X)
        return loss_for(len(self.classes_)).answers(scores)

    def decision_function(self, X: Any) -> Floats:
        """Return each row's score for each of `classes_`, or with two classes the second's log odds."""
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy. With several workers, it is that expected from their aggregated answers."""
        crowd, predicted, weights = self._held_out(X, y, sample_weight)
        assert crowd.classes is not None
        said = np.array([text_of(value) for value in predicted])
        known = np.array([text_of(value) for value in crowd.classes])
        return float(np.average((crowd.answers * (said[:, None] == known)).sum(axis=1), weights=weights))


class CrowdRegressor(RegressorMixin, CrowdEstimator):  # type: ignore[misc]
    """A regressor trained from several workers' ratings. It takes `CrowdClassifier`'s arguments.

    >>> y = [{"ann": 1, "bo": 1.2}, {"ann": 2, "bo": 2.2}, {"ann": 3, "bo": 2.8}]
    >>> cw.CrowdRegressor().fit([[1], [2], [3]], y).predict([[1], [3]]).round().tolist()
    [1.0, 3.0]
    """

    def predict(self, X: Any) -> Floats:
        """Return the predicted number for each row of `X`."""
        return self._scores(X)[:, 0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R squared. With several workers, it is against their aggregated answers."""
        crowd, predicted, weights = self._held_out(X, y, sample_weight)
        return float(r2_score(np.nan_to_num(crowd.answers[:, 0]), predicted, sample_weight=weights))

    def _shaped(self, weights: Floats) -> Floats:
        return weights[0]  # type: ignore[no-any-return]


def checked_run(estimator: CrowdEstimator, progress: Progress = ignore_progress) -> Run:
    """Refuse unsound settings before any work is done."""
    for what, given, known in (("model", estimator.model, MODELS), ("solver", estimator.solver, SOLVERS)):
        if not isinstance(given, str) or given not in known:
            raise unknown(what, given, known)
    if estimator.model == "latent-class" and isinstance(estimator, CrowdRegressor):
        raise CrowdweaveError("The model 'latent-class' takes classes, not numbers. Use the model 'auto'.")
    for name in Penalties._fields:
        value = getattr(estimator, name)
        if value is not None and not (
            isinstance(value, numbers.Real) and value <= LARGEST and float(value) > 0
        ):
            raise CrowdweaveError(
                f"{name} must be a number above 0, up to {LARGEST:g}, or None to have it chosen, "
                f"not {value!r}."
            )
    seed = 0 if estimator.random_state is None else estimator.random_state
    return Run(seed_of(seed), progress)


def teach(
    estimator: CrowdEstimator, features: Features, crowd: TrainingLabels, run: Run, *notes: str
) -> None:
    """Fit to labels that are already coded and aggregated. Items without labels or gold teach nothing."""
    _match_lengths(features.shape[0], crowd)
    known = np.flatnonzero((crowd.labels.per_item > 0) | crowd.labels.has_gold)
    if crowd.classes is not None and len(crowd.classes) < 2:
        raise CrowdweaveError(
            "The labels hold one class only, and a classifier needs two. Collect more labels."
        )
    run.progress("Encoding features", 0, 1)
    if len(known) < features.shape[0]:
        features = features[known]
    with step("Preparing the features"):
        encoder, guesses = fit_encoder(features, estimator.standardize, estimator.embedding)
        crowd = crowd.on(known)
        examples = Examples(encoder.encode(features), crowd.labels, crowd.answers)
    model: Linear | WrappedBase
    if estimator.base is None:
        settings = Settings(*(getattr(estimator, name) for name in Settings._fields))
        model, penalties, blend = fit_linear(examples, settings, run)
    else:
        method = "answers" if estimator.model == "auto" else estimator.model
        model, penalties, blend = fit_base(estimator.base, method, examples, run), None, {method: 1.0}
    used = f"learned from {counted(examples.n_labels, 'label')} on {counted(len(known), 'item')}"
    notes = *notes, *guesses, used
    estimator._fitted = Fitted(encoder, model, crowd.classes, crowd.workers, penalties, blend, notes)


def restored(fitted: Fitted, settings: dict[str, Any]) -> CrowdEstimator:
    estimator = (CrowdRegressor if fitted.classes is None else CrowdClassifier)(**settings)
    estimator._fitted = fitted
    return estimator


def _match_lengths(n_rows: int, crowd: TrainingLabels) -> None:
    if n_rows != crowd.labels.n_items:
        raise CrowdweaveError(
            f"X has {counted(n_rows, 'row')} and y has {crowd.labels.n_items:,}: inconsistent numbers of "
            "samples. Give both a row for each item, or pass a table of labels to crowdweave.train."
        )


def _present(value: Value | None, what: str) -> Value:
    """An AttributeError keeps `hasattr` truthful."""
    if value is None:
        raise AttributeError(f"This estimator has no {what}.")
    return value
