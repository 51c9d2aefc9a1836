"""Looking inside a fitted model."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array

from .arrays import Floats


class Expectations(NamedTuple):
    """Each feature's mean for an example, in the data and under the model; shaped like `coef_`."""

    observed: Floats
    model: Floats


class Weight(NamedTuple):
    """One weight of a model. `label` is None for the candidates shape."""

    feature: Hashable
    label: Any
    weight: float


class Contribution(NamedTuple):
    """A feature's value in one row, and what it adds to each of the row's scores."""

    feature: Hashable
    value: float
    scores: Floats


class Assessment:
    """A model's log-probabilities on some data, beside how often each outcome was observed.

    Both have a row for each row of X. `totals` is the weight of each row's example.
    """

    def __init__(self, X: Any, log_probabilities: Floats, counts: Floats, totals: Floats) -> None:
        self.X, self.log_p, self.counts = X, log_probabilities, counts
        self.expected = totals * np.exp(log_probabilities)

    def log_likelihood(self) -> float:
        """Return Σ count · log p."""
        return float((self.counts * self.log_p).sum())

    def accuracy(self) -> float:
        """Return the share of the counts that fall on their row's likeliest outcome."""
        best = self.log_p.argmax(axis=1, keepdims=True)
        return float(np.take_along_axis(self.counts, best, axis=1).sum() / self.counts.sum())

    def conditional_entropy(self) -> float:
        """Return the mean over examples of −Σ p log p."""
        return float(-(self.expected * self.log_p).sum() / self.expected.sum())

    def expectations(self, k: int) -> Expectations:
        """Return the feature means for the last k outcomes of each row."""
        n = self.counts.sum()
        return Expectations(
            *((self.X.T @ part[:, -k:]).T / n for part in (self.counts, self.expected))
        )


def strongest_weights(
    coef: Any, features: Sequence[Any], labels: Sequence[Any], n: int
) -> list[Weight]:
    """Return the n weights of greatest size."""
    if n < 0:
        raise ValueError(f"n must not be negative, but is {n}.")
    entries = coo_array(coef)
    order = np.argsort(-np.abs(entries.data), kind="stable")[:n]
    found = zip(entries.col[order], entries.row[order], entries.data[order].tolist(), strict=True)
    return [Weight(features[j], labels[c], weight) for j, c, weight in found]


def contributions(
    rows: Any, coef: Any, features: Sequence[Any], per_row: bool
) -> list[Contribution]:
    """Split scores by feature, those that most tell the outcomes apart first.

    `rows` is one row with a score for each output or, with `per_row`, one example's candidates.
    """
    rows = csr_array(rows, dtype=float)
    columns = np.unique(rows.indices[rows.data != 0])
    values, weights = rows[:, columns].toarray(), csr_array(coef[:, columns]).toarray()
    scores = (values * weights).T
    spread = np.ptp(scores, axis=1) if scores.shape[1] > 1 else np.abs(scores[:, 0])
    return [
        Contribution(
            features[columns[j]], values[:, j] if per_row else float(values[0, j]), scores[j]
        )
        for j in np.argsort(-spread, kind="stable")
    ]
