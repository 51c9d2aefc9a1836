"""Splitting training data into folds, and scoring weights on the rows held out."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.model_selection import check_cv

from ..arrays import Array, Floats
from ..data.groups import likeliest_rows
from ..model import LinearModel
from .base import Training
from .logistic import LogisticRegression

# A class that a fold never saw has probability 0. It costs what it does in scikit-learn.
_LEAST_LOG_PROBABILITY = float(np.log(np.finfo(float).eps))

Scorer = Callable[[Any, Floats], float]


def splits(cv: Any, training: Training) -> list[tuple[Array, Array]]:
    """Return the rows to train and test on in each fold."""
    responses, starts = training.responses, training.responses.starts
    n = len(responses.weights) if starts is None else len(starts) - 1
    labels = None if starts is not None else responses.likeliest_classes()
    try:
        splitter = check_cv(cv, labels, classifier=labels is not None)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")
            folds = [
                [np.arange(n)[part] for part in fold]
                for fold in splitter.split(np.zeros(n), labels)
            ]
    except (ValueError, IndexError) as error:
        raise ValueError(f"cv cannot split the {n} examples: {error}") from None
    if not folds:
        raise ValueError("cv gave no folds. A generator can be read only once.")
    if starts is not None:
        examples = np.arange(n).repeat(np.diff(starts))
        folds = [
            [
                np.arange(len(examples)).repeat(np.bincount(part, minlength=n)[examples] > 0)
                for part in fold
            ]
            for fold in folds
        ]
    for number, (train, _) in enumerate(folds):
        if not responses.weights[train].any():
            raise ValueError(f"Fold {number} of cv has no row with any weight to train on.")
    return [(train, test) for train, test in folds]


def held_out_scorer(scoring: Any, training: Training, test: Array, n_threads: int) -> Scorer:
    """Return a function that scores coefficients and intercepts on some rows."""
    if not (callable(scoring) or scoring in get_scorer_names()):
        raise ValueError(f"scoring must be a scikit-learn scorer or its name, not {scoring!r}.")
    held = training.responses.take(test)
    # An area under the curve is undefined unless every class is there.
    needs_all = isinstance(scoring, str) and scoring.startswith("roc_auc")
    if not (held.class_weights.all() if needs_all else held.weights.any()):
        return lambda coef, intercept: np.nan
    X = training.matrix.take(test).values
    if scoring not in ("neg_log_loss", "accuracy"):
        return _scikit_learn_scorer(scoring, X, training, test, n_threads)
    counts = held.weights[:, None] * (
        held.targets() if held.starts is not None else held.class_shares()
    )

    def score(coef: Any, intercept: Floats) -> float:
        model = LinearModel(coef, intercept, n_threads)
        by_row = model.class_scores if held.starts is None else model.scores
        log_p = by_row(X, held.offset).ravel()
        starts = np.arange(len(test) + 1) * counts.shape[1] if held.starts is None else held.starts
        if scoring == "accuracy":
            return float(counts.ravel()[likeliest_rows(log_p, starts)].sum() / counts.sum())
        model.normalise(log_p, starts, log=True)
        return float(np.average(log_p.clip(_LEAST_LOG_PROBABILITY), weights=counts.ravel()))

    return score


def _scikit_learn_scorer(
    scoring: Any, X: Any, training: Training, test: Array, n_threads: int
) -> Scorer:
    held = training.responses.take(test)
    if held.outcomes.ndim == 2 or held.offset is not None:
        raise ValueError(
            "With candidates, soft labels or offsets, scoring is 'neg_log_loss' or 'accuracy'."
        )
    model, scorer = LogisticRegression(n_threads=n_threads), get_scorer(scoring)
    model.classes_ = classes = training.attributes["classes_"]
    weights = {} if (held.weights == 1).all() else {"sample_weight": held.weights}

    def score(coef: Any, intercept: Floats) -> float:
        model.coef_, model.intercept_ = coef, intercept
        return float(scorer(model, X, classes[held.outcomes], **weights))

    return score
