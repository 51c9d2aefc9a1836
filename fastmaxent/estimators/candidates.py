"""Choice among candidates, with any feature function."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..arrays import Array, Floats
from ..data.groups import Groups
from ..data.threads import Workers
from ..data.validation import as_matrix, as_row_weights
from ..inspection import Assessment, Contribution, Expectations, contributions
from ..solvers.driver import Callback
from .arguments import as_numbers, column_names
from .base import AtOneC, Estimator, Training
from .block_predictions import by_blocks, score_by_blocks
from .blockwise import candidate_blocks, is_split


class Chooser(Estimator):
    """A model in which each row is one candidate of an example."""

    def fit(
        self,
        F: Any,
        y: Any,
        groups: Any = None,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        callback: Callback | None = None,
    ) -> Self:
        """Fit the model. If this raises or is interrupted, an earlier fit stays as it was.

        Parameters
        ----------
        F : array, sparse matrix or DataFrame of shape (n_rows, n_features)
            f(x, y), with a row for each candidate of each example, in any order.
        y : array of shape (n_rows,)
            How often each was chosen: 0 and 1, counts or fractions.
        groups : array of shape (n_rows,)
            Any hashable name of each row's example.
        sample_weight : array of shape (n_rows,), optional
            Multiplies y.
        offset : array of shape (n_rows,), optional
            Fixed numbers that are added to the scores.
        callback : callable, optional
            Called with a `Progress` after each iteration. Returning True stops the fit.
        """
        return self._fit(F, y, callback, groups=groups, sample_weight=sample_weight, offset=offset)

    @by_blocks
    def decision_function(self, F: Any, offset: Any = None) -> Floats:
        """Return each row's score."""
        return self._model().scores(self._matrix(F), offset)[:, 0]

    @by_blocks
    def predict_proba(self, F: Any, groups: Any = None, offset: Any = None) -> Floats:
        """Return each row's probability among its example's."""
        return self._normalised(F, groups, offset, log=False)[0]

    @by_blocks
    def predict_log_proba(self, F: Any, groups: Any = None, offset: Any = None) -> Floats:
        """Return the logarithms of `predict_proba`."""
        return self._normalised(F, groups, offset, log=True)[0]

    @by_blocks
    def predict(self, F: Any, groups: Any = None, offset: Any = None) -> Array:
        """Mark each example's likeliest row with True; the first, if there is a tie."""
        scores = self.decision_function(F, offset)
        examples = Groups(groups, len(scores))
        return examples.unsort(examples.likeliest(examples.sort(scores)))

    def score(self, F: Any, y: Any, groups: Any = None, offset: Any = None) -> float:
        """Return the share of the choices that fell on the predicted rows."""
        if is_split(F):
            return score_by_blocks(self, F, y=y, groups=groups, offset=offset)
        predicted = self.predict(F, groups, offset)
        return float(np.average(predicted, weights=as_row_weights(y, len(predicted), "y")))

    def log_likelihood(self, F: Any, y: Any, groups: Any = None, offset: Any = None) -> float:
        """Return the sum of y · log P(row | example), in nats."""
        return self._assess(F, y, groups, offset).log_likelihood()

    def conditional_entropy(
        self, F: Any, y: Any = None, groups: Any = None, offset: Any = None
    ) -> float:
        """Return the mean entropy of the examples' distributions, weighted by y if it is given."""
        return self._assess(F, y, groups, offset).conditional_entropy()

    def expectations(self, F: Any, y: Any, groups: Any = None, offset: Any = None) -> Expectations:
        """Return each feature's mean in the data and under the model; equal if unpenalised."""
        observed, model = self._assess(F, y, groups, offset).expectations(1)
        return Expectations(observed[0], model[0])

    def explain(self, F: Any) -> list[Contribution]:
        """List what each feature adds to one example's rows' scores, the most telling first."""
        rows, model = self._matrix(F), self._model()
        model.scores(rows)  # which validates them
        return contributions(rows, model.coef, self._feature_names(), per_row=True)

    def _prepare(self, workers: Workers, X: Any, y: Any, **data: Any) -> Training:
        if is_split(X):
            blocks, matrix, responses = candidate_blocks(workers, X, {"y": y, **data})
        else:
            blocks, matrix = None, as_matrix(as_numbers(X), workers)
            examples = Groups(data.pop("groups", None), matrix.shape[0])
            matrix, responses = examples.arrange(matrix, y, **data)
        problem = self._problem(matrix, responses, column_names(X), blocks)
        return Training(problem, matrix, responses, {})

    def _shaped(self, coef: Floats) -> Floats:
        return coef[0]

    def _normalised(self, F: Any, groups: Any, offset: Any, log: bool) -> tuple[Floats, Groups]:
        scores = self.decision_function(F, offset)
        examples = Groups(groups, len(scores))
        scores = examples.sort(scores)
        self._model().normalise(scores, examples.starts, log)
        return examples.unsort(scores), examples

    def _assess(self, F: Any, y: Any, groups: Any, offset: Any) -> Assessment:
        log_p, examples = self._normalised(F, groups, offset, log=True)
        counts = as_row_weights(y, len(log_p), "y")
        totals = examples.unsort(examples.totals(examples.sort(counts)))
        totals = np.ones(len(log_p)) if y is None else totals
        return Assessment(self._matrix(F), log_p[:, None], counts[:, None], totals[:, None])


@dataclass(repr=False, eq=False)
class CandidateModel(AtOneC, Chooser):
    """The general maximum-entropy model, P(y | x) = exp(w · f(x, y)) / Z(x).

    Each example has its own candidates, as in reranking, discrete choice and MaxEnt grammars.
    `candidates_from_functions` builds the input from Python functions f(x, y).

    It takes the options of `LogisticRegression` by keyword, except `fit_intercept` and
    `class_weight`, and any solver but "dual".

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    n_iter_, result_, n_features_in_, feature_names_in_
        As for `LogisticRegression`.

    Examples
    --------
    >>> import fastmaxent as fm
    >>> price, bought, shopper = [[3], [5], [4], [2], [6]], [1, 0, 0, 1, 0], [0, 0, 1, 1, 1]
    >>> model = fm.CandidateModel().fit(price, bought, groups=shopper)
    >>> model.predict([[9], [7]], groups=["new", "new"]).tolist()
    [False, True]
    """

    C: float = 1.0
