"""What the classifiers share: labels, fitting, prediction and inspection."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags, column_or_1d

from ..arrays import Array, Floats
from ..data.labels import as_label_array, class_factors, class_responses, encode_labels, weighed
from ..data.threads import Workers
from ..data.validation import as_matrix, as_offset, as_row_weights
from ..inspection import Assessment, Contribution, Expectations, contributions
from ..solvers.driver import Callback
from .arguments import as_flag, as_numbers, column_names
from .base import Estimator, Training
from .block_predictions import by_blocks, score_by_blocks
from .blockwise import class_blocks, is_split


@dataclass(kw_only=True, repr=False, eq=False)
class Classifier(ClassifierMixin, Estimator):
    """A model in which each row is an example with a class."""

    fit_intercept: bool = True
    class_weight: dict[Any, float] | str | None = None

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        callback: Callback | None = None,
    ) -> Self:
        """Fit the model. If this raises or is interrupted, an earlier fit stays as it was.

        Parameters
        ----------
        X : n_samples rows of features
            In a form that the class describes, or in blocks on disk or on Dask.
        y : array of shape (n_samples,) or (n_samples, n_classes)
            Class labels, or a count or probability for each class.
        sample_weight : array of shape (n_samples,), optional
            A weight of 2 counts the row twice in the objective.
        offset : array with the shape of `decision_function`'s result, optional
            Fixed numbers that are added to the scores.
        callback : callable, optional
            Called with a `Progress` after each iteration. Returning True stops the fit.
        """
        return self._fit(X, y, callback, sample_weight=sample_weight, offset=offset)

    @by_blocks
    def decision_function(self, X: Any, offset: Any = None) -> Floats:
        """Return each class's score; with two classes, the log-odds of ``classes_[1]``."""
        scores = self._model().class_scores(self._scorable(X), offset)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    @by_blocks
    def predict(self, X: Any, offset: Any = None) -> Array:
        """Return each row's likeliest class."""
        places = self._model().class_scores(self._scorable(X), offset).argmax(axis=1)
        return self.classes_[places]

    @by_blocks
    def predict_proba(self, X: Any, offset: Any = None) -> Floats:
        """Return the probabilities of `classes_`, a row for each row of X."""
        return self._model().probabilities(self._scorable(X), offset)

    @by_blocks
    def predict_log_proba(self, X: Any, offset: Any = None) -> Floats:
        """Return the logarithms of `predict_proba`, accurate even where that rounds to 0 or 1."""
        return self._model().probabilities(self._scorable(X), offset, log=True)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of the labels, hard or soft, that falls on the predicted class."""
        if is_split(X):
            return score_by_blocks(self, X, y=y, sample_weight=sample_weight)
        if getattr(y, "ndim", 1) == 2 and y.shape[1] > 1:
            return self._assess(X, y, sample_weight, None).accuracy()
        return self._accuracy(X, y, sample_weight)

    def _scorable(self, X: Any) -> Any:
        """As `_matrix`, in a form that only the model's scores need accept."""
        return self._matrix(X)

    def _accuracy(self, X: Any, y: Any, sample_weight: Any) -> float:
        return float(super().score(X, y, sample_weight))

    def log_likelihood(
        self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None
    ) -> float:
        """Return the sum of log P(y | x) over the rows, in nats."""
        return self._assess(X, y, sample_weight, offset).log_likelihood()

    def conditional_entropy(self, X: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """Return the mean entropy of P(· | x) over the rows, in nats."""
        return self._assess(X, None, sample_weight, offset).conditional_entropy()

    def expectations(
        self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None
    ) -> Expectations:
        """Return each feature's mean in the data and under the model; equal if unpenalised."""
        return self._assess(X, y, sample_weight, offset).expectations(self._model().k)

    def explain(self, row: Any) -> list[Contribution]:
        """List what each feature of one row adds to its scores, the most telling first.

        Together with `intercept_` they add up to the scores, one for each row of `coef_`.
        """
        X, model = self._matrix(self._one_row(row)), self._model()
        if len(model.scores(X)) != 1:
            raise ValueError(f"explain takes one row, but was given {X.shape[0]}.")
        return contributions(X, model.coef, self._feature_names(), per_row=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _prepare(self, workers: Workers, X: Any, y: Any, **data: Any) -> Training:
        return self._training(workers, X, y, column_names(X), False, **data)

    def _training(
        self,
        workers: Workers,
        X: Any,
        y: Any,
        names: Callable[[], Sequence[Any]] | None,
        observed_only: bool,
        sample_weight: Any = None,
        offset: Any = None,
    ) -> Training:
        if y is None:
            raise ValueError("fit requires y to be passed, but the target y is None.")
        intercept, blocks = as_flag(self.fit_intercept, "fit_intercept"), None
        if is_split(X):
            data = {"y": y, "sample_weight": sample_weight, "offset": offset}
            (blocks, matrix, responses), classes = class_blocks(
                workers, X, data, self._encode, self.class_weight, observed_only
            )
            counted = responses
        else:
            matrix, (classes, outcomes) = as_matrix(as_numbers(X), workers), self._encode(y)
            weights = as_row_weights(sample_weight, matrix.shape[0])
            responses = class_responses(outcomes, len(classes), weights, softmax=observed_only)
            responses = responses.with_offset(as_offset(offset, len(weights), responses.k))
            factors = class_factors(self.class_weight, classes, responses.class_weights)
            counted = responses if self.class_weight is None else weighed(responses, factors)
        problem = self._problem(
            matrix, counted, names, blocks, intercept=intercept, observed_only=observed_only
        )
        return Training(problem, matrix, responses, {"classes_": classes})

    def _one_row(self, row: Any) -> Any:
        if np.ndim(row) != 1:
            return row
        return (
            row.to_frame().T
            if hasattr(row, "to_frame")
            else row.reshape(1, -1)
            if hasattr(row, "reshape")
            else [row]
        )

    @staticmethod
    def _encode(y: Any) -> tuple[Array, Array]:
        """Return the classes, and each row's place among them or its count for each."""
        array = as_label_array(y)
        if array.ndim == 2 and array.shape[1] > 1:
            return np.asarray(getattr(y, "columns", range(array.shape[1]))), array
        return encode_labels(array if array.ndim == 1 else column_or_1d(array, warn=True))

    def _output_names(self) -> Sequence[Any]:
        return self.classes_[-self._model().k :].tolist()

    def _assess(self, X: Any, y: Any, sample_weight: Any, offset: Any) -> Assessment:
        X = self._matrix(X)
        log_p = self._model().probabilities(X, offset, log=True)
        weights = as_row_weights(sample_weight, len(log_p))
        counts = np.zeros_like(log_p)
        if y is not None:
            classes, outcomes = self._encode(y)
            responses = class_responses(outcomes, len(classes), weights, softmax=True)
            weights, place = (
                responses.weights,
                {label: c for c, label in enumerate(self.classes_.tolist())},
            )
            for label in classes.tolist():
                if label not in place:
                    raise ValueError(
                        f"y has the label {label!r}, which the model was not fitted to."
                    )
            shares = responses.targets() if len(classes) > 1 else 1.0
            counts[:, [place[label] for label in classes.tolist()]] = weights[:, None] * shares
        return Assessment(X, log_p, counts, weights[:, None])
