"""Standard errors and tests for an unpenalised model, from its Hessian."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from .arrays import Floats
from .problem import Problem
from .solvers.line_search import backtrack
from .solvers.linear import cholesky_direction, cholesky_work

_MOST_PARAMETERS = 2000
_COLLINEAR = 1e-11  # an eigenvalue of the Hessian, scaled to a unit diagonal


class Information(NamedTuple):
    """The loss and its derivatives at a fit, in parameters of shape (outputs, terms).

    The terms are the columns less their `shift`, and then the intercept if there is one.
    """

    parameters: Floats
    loss: float
    gradient: Floats
    hessian: Floats
    shift: Floats
    total_weight: float


def information(problem: Problem, w: Floats) -> Information | str:
    """Return what `summarise` will need of a fit, or the reason that it must refuse."""
    if problem.penalty:
        return "the penalty biases the weights, so the usual tests do not hold. Fit with C=inf"
    if problem.observed_only:
        return "pairs='observed' chooses the weights by the labels. Fit with pairs='all'"
    objective = problem.objective(1.0)
    shard, d = objective.shard, problem.n_features
    if shard.n_columns < d:
        return "most columns are empty. Drop them"
    if shard.k < problem.n_outputs:
        return "a class has no weight. Drop its rows"
    if shard.size > _MOST_PARAMETERS or cholesky_work(objective) > max(50 * shard.work, 1e9):
        return f"the Hessian of {shard.size:,} parameters is too large to form"
    places = np.arange(shard.size)
    order = np.vstack([shard.table(places), places[shard.n_weights :].reshape(-1, shard.k)]).T
    point = objective.at(w)
    if cholesky_work(objective) <= 1e7:  # costs nothing, and gives the Hessian every digit
        point = backtrack(objective, point, cholesky_direction(objective, point)) or point
    hessian = objective.hessian(point)[np.ix_(order.ravel(), order.ravel())]
    shift = np.zeros(d) if problem.shift is None else problem.shift
    return Information(
        point.w[order], point.loss, point.gradient[order], hessian, shift, shard.total_cost
    )


@dataclass(frozen=True, repr=False)
class Summary:
    """Wald tests of a model's weights. Printing it gives a table.

    Each array has a row for each of `labels` and a column for each of `terms`, or one dimension
    if there is one label. Coefficients are log-odds against the `reference` class.
    """

    terms: list[Any]
    labels: list[Any]
    reference: Any
    coef: Floats
    std_err: Floats
    level: float
    log_likelihood: float
    n_observations: float

    @property
    def z(self) -> Floats:
        """Each coefficient over its standard error."""
        return self.coef / self.std_err

    @property
    def p(self) -> Floats:
        """Two-sided p-values."""
        return 2 * ndtr(-np.abs(self.z))

    @property
    def interval(self) -> Floats:
        """Confidence intervals at `level`, with the two ends along the last axis."""
        reach = ndtri(0.5 + self.level / 2) * self.std_err
        return np.stack([self.coef - reach, self.coef + reach], axis=-1)

    @property
    def odds_ratio(self) -> Floats:
        """The factor on the odds for one more unit of each term."""
        with np.errstate(over="ignore"):
            return np.exp(self.coef)

    @property
    def aic(self) -> float:
        """Akaike's information criterion."""
        return 2 * self.coef.size - 2 * self.log_likelihood

    def __repr__(self) -> str:
        width = max(len(str(term)) for term in self.terms)
        ends = f"{self.level:.0%} low", f"{self.level:.0%} high"
        header = "".join(
            f"{name:>12}" for name in ("coef", "std err", "z", "p", *ends, "odds ratio")
        )
        columns = (
            self.coef,
            self.std_err,
            self.z,
            self.p,
            *np.moveaxis(self.interval, -1, 0),
            self.odds_ratio,
        )
        tables = np.stack(columns, axis=-1).reshape(len(self.labels), len(self.terms), -1)
        lines = [
            f"{self.n_observations:g} observations, "
            f"log-likelihood {self.log_likelihood:.4f}, AIC {self.aic:.4f}"
        ]
        for label, table in zip(self.labels, tables, strict=True):
            lines += [""] if label == self.reference else ["", f"{label} against {self.reference}"]
            lines.append(" " * width + header)
            for term, row in zip(self.terms, table, strict=True):
                lines.append(f"{term!s:{width}}" + "".join(f"{x:12.5g}" for x in row))
        return "\n".join(lines)


def summarise(
    found: Information, features: Sequence[Any], classes: list[Any], reference: int, level: float
) -> Summary:
    """Test each weight against classes[reference]. `classes` is [None] for the candidates shape."""
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, not {level!r}.")
    (k, width), d = found.parameters.shape, len(features)
    terms = [*features, "intercept"][:width]
    if k == 1:
        rows, sign = [0], -1 if reference else 1
        parameters = found.parameters
    else:
        rows, sign = [c for c in range(k) if c != reference], 1
        parameters = found.parameters[rows] - found.parameters[reference]
    kept = np.arange(k * width).reshape(k, width)[rows].ravel()
    covariance = _inverse(found.hessian[np.ix_(kept, kept)], terms)
    # One more Newton step, as a gap that is small beside F need not be small beside 1.
    gradient = found.gradient[rows].ravel()
    step = covariance @ gradient
    unshift = np.eye(width)
    unshift[d:, :d] = -found.shift
    coef = sign * (parameters - step.reshape(-1, width)) @ unshift.T
    blocks = covariance.reshape(len(rows), width, len(rows), width)[
        range(len(rows)), :, range(len(rows))
    ]
    std_err = np.sqrt(((unshift @ blocks) * unshift).sum(axis=2))
    labels = [label for c, label in enumerate(classes) if c != reference] or classes
    if len(rows) == 1:
        coef, std_err = coef[0], std_err[0]
    log_likelihood = float(gradient @ step) / 2 - found.loss
    return Summary(
        terms, labels, classes[reference], coef, std_err, level, log_likelihood, found.total_weight
    )


def _inverse(hessian: Floats, terms: list[Any]) -> Floats:
    diagonal = hessian.diagonal()
    scale = np.where(diagonal > 0, diagonal, 1) ** -0.5
    values, vectors = np.linalg.eigh(hessian * scale[:, None] * scale)
    if values[0] < _COLLINEAR:
        involved = np.unique(np.flatnonzero(abs(vectors[:, 0]) > 1e-3) % len(terms))
        names = ", ".join(repr(terms[j]) for j in involved[:10])
        raise ValueError(
            f"There is no summary, because these are collinear or constant: {names}. Drop one."
        )
    vectors *= scale[:, None]
    return (vectors / values) @ vectors.T
