"""The backend: a typed core for libraries that are built on this one. It needs no scikit-learn."""

from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.linalg import LinearOperator

from . import problem as _arranged
from ._kernels import links
from .arrays import Array, Floats
from .data.groups import Groups
from .data.labels import class_factors, class_responses
from .data.split import Block
from .data.threads import Workers
from .data.validation import as_matrix, as_offset, as_row_values, as_row_weights
from .objective import Objective
from .penalty import Penalty
from .solvers import driver
from .solvers.base import Control, Solver, Step
from .solvers.result import Progress, Result, StopReason

__all__ = [
    "Hessian",
    "Method",
    "Problem",
    "Progress",
    "Result",
    "StopReason",
    "log_sum_exp",
    "minimize",
]

Method: TypeAlias = Callable[["Problem", Floats], Iterable[Floats]]
"""A solver of your own. Given the problem and a start, it yields each iteration's parameters."""


class Problem:
    """The function F(w) = C · Σᵢ sᵢ · lossᵢ(w) + r·‖w‖₁ + ½(1 − r)·‖w‖², on arrays used in place.

    w is a flat float64 vector of `size` parameters, in the order that is fastest for X; `unpack`
    shows it as coefficients and intercepts. A problem never changes, and any number of threads may
    use it at once. X is not copied, so it must not change either. A problem cannot be pickled.

    Parameters
    ----------
    X : array or sparse matrix of shape (n_rows, n_features)
        Row-major and CSR matrices of float32 or float64 are not copied.
    y : array of shape (n_rows,) or (n_rows, n_classes)
        Each row's class, numbered from 0, or its count for each class. With `groups`, how often
        each row was chosen.
    groups : array of shape (n_rows,), optional
        The example of each row, for the candidates shape. X is copied unless they are sorted.
    n_classes : int, optional
        By default just enough for y. Two classes have one output, the log-odds of class 1.
    C, l1_ratio : float
        As for the estimators. With ``C=numpy.inf``, F is the plain weighted sum of the losses.
    fit_intercept : bool, default=False
        Whether each output has an unpenalised constant.
    sample_weight, offset : array, optional
        Each row's weight, and fixed numbers that are added to its scores.
    n_threads : int, optional
        The most threads for each call.

    Examples
    --------
    >>> import numpy as np
    >>> from fastmaxent import core
    >>> problem = core.Problem([[1.0, 0.0], [0.0, 2.0]], [0, 1])
    >>> value, gradient = problem.value_and_gradient(np.zeros(problem.size))
    >>> round(value, 4), gradient.tolist()
    (1.3863, [0.5, -1.0])
    """

    def __init__(
        self,
        X: Any,
        y: ArrayLike,
        *,
        groups: ArrayLike | None = None,
        n_classes: int | None = None,
        C: float = 1.0,
        l1_ratio: float = 0.0,
        fit_intercept: bool = False,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        n_threads: int | None = None,
    ) -> None:
        penalty = Penalty.of(C, l1_ratio)
        self._n_threads, self._groups = n_threads, None
        matrix = as_matrix(X, Workers(n_threads)).checked()
        n_rows = matrix.shape[0]
        if groups is None:
            weights = as_row_weights(sample_weight, n_rows)
            responses = class_responses(*_outcomes(y, n_classes), weights, softmax=False)
            responses = responses.with_offset(as_offset(offset, n_rows, responses.k))
        elif fit_intercept or n_classes is not None:
            raise ValueError("With groups there are no classes, so no n_classes or intercept.")
        else:
            self._groups = Groups(groups, n_rows)
            matrix, responses = self._groups.arrange(matrix, y, sample_weight, offset)
        responses = deepcopy(responses)  # as they are checked only once
        C = _arranged.checked_strength(float(C) if penalty else 1.0, responses)
        self._shard = Block(matrix, responses).shard(bool(fit_intercept), C)
        self._objective = Objective(self._shard, penalty)

    @property
    def size(self) -> int:
        """The number of parameters."""
        return self._shard.size

    def unpack(self, w: Floats) -> tuple[Floats, Floats]:
        """Return views of w: coefficients of shape (n_outputs, n_features), and any intercepts.

        They may be written to. Gradients and expectations unpack in the same way.
        """
        self._buffer(w, "w", writes=False)
        return self._shard.table(w).T, w[self._shard.n_weights :]

    def value_and_gradient(self, w: ArrayLike, out: Floats | None = None) -> tuple[float, Floats]:
        """Return F and its gradient, in `out` if that is given. The gradient leaves out any L1."""
        w, shard, penalty = self._vector(w, "w"), self._shard, self._objective.penalty
        loss, gradient = shard.evaluate(w, None, self._output(out, w))
        penalty.add_gradient(w[: shard.n_weights], gradient)
        return loss + penalty.value(w[: shard.n_weights]), gradient

    def loss_and_gradient(self, w: ArrayLike, out: Floats | None = None) -> tuple[float, Floats]:
        """Return Σᵢ sᵢ · lossᵢ and its gradient, with neither C nor the penalty."""
        w = self._vector(w, "w")
        loss, gradient = self._shard.evaluate(w, None, self._output(out, w))
        return loss / self._shard.C, np.divide(gradient, self._shard.C, out=gradient)

    def hessian(self, w: ArrayLike) -> "Hessian":
        """Return F's Hessian at w, as an operator. Any L1 adds nothing to it."""
        return Hessian(self, self._shard.errors_at(self._vector(w, "w")))

    def expectations(self, w: ArrayLike, out: Floats | None = None) -> Floats:
        """Return Σᵢ sᵢ · E f(xᵢ, y) under the model: each parameter's expected feature count."""
        w, shard = self._vector(w, "w"), self._shard
        p = shard.errors_at(w)
        p += shard.responses.targets()
        sums = shard.expectations(p, self._output(out, w))
        return np.divide(sums, shard.C, out=sums)

    def observed(self) -> Floats:
        """Return Σᵢ sᵢ · f(xᵢ, yᵢ), which `expectations` equals at an unpenalised optimum."""
        return self._shard.observed / self._shard.C

    def scores(self, w: ArrayLike) -> Floats:
        """Return each row's scores, offset included, with shape (n_rows, n_outputs)."""
        scores, offset = self._shard.scores(self._vector(w, "w")), self._shard.responses.offset
        if offset is not None:
            scores += offset
        return scores if self._groups is None else self._groups.unsort(scores)

    def _vector(self, values: ArrayLike, name: str) -> Floats:
        if np.shape(values) != (self.size,):
            raise ValueError(f"{name} has shape {np.shape(values)}, not ({self.size},).")
        return as_row_values(values, (self.size,), name)

    def _buffer(self, array: Any, name: str, writes: bool) -> None:
        sound = (
            isinstance(array, np.ndarray) and array.dtype == float and array.shape == (self.size,)
        )
        if not (sound and array.flags.c_contiguous and (array.flags.behaved or not writes)):
            kind = "writable, contiguous" if writes else "contiguous"
            raise ValueError(f"{name} must be a {kind} float64 array of shape ({self.size},).")

    def _output(self, out: Floats | None, source: Floats) -> Floats | None:
        if out is not None:
            self._buffer(out, "out", writes=True)
            if np.may_share_memory(out, source):
                raise ValueError("out must not overlap the vector that is read.")
        return out


class Hessian(LinearOperator):
    """F's second derivatives at one point, from `Problem.hessian`. It is a SciPy LinearOperator."""

    def __init__(self, problem: Problem, errors: Floats) -> None:
        super().__init__(np.dtype(float), (problem.size, problem.size))
        self._problem, self._errors = problem, errors

    def product(self, v: ArrayLike, out: Floats | None = None) -> Floats:
        """Return the Hessian times v, in `out` if that is given. It takes one pass over X."""
        problem = self._problem
        v, shard = problem._vector(v, "v"), problem._shard
        product = shard.hessian_product(self._errors, v, problem._output(out, v))
        problem._objective.penalty.add_gradient(v[: shard.n_weights], product)
        return product

    def _matvec(self, v: Array) -> Floats:
        return self.product(np.ravel(v))

    def _adjoint(self) -> "Hessian":
        return self


def minimize(
    problem: Problem,
    solver: str | Method = "auto",
    *,
    start: ArrayLike | None = None,
    tol: float = 1e-6,
    max_iter: int | None = None,
    callback: Callable[[Progress], bool | None] | None = None,
    seed: int = 0,
    verbose: bool = False,
) -> tuple[Floats, Result]:
    """Return the parameters that minimise F, and how the fit went. It gives no warnings.

    Parameters
    ----------
    solver : str or Method
        The name of any of the estimators' solvers, or one of your own.
    start : array of shape (size,), optional
        Parameters to start from. They are passed over if zero weights are better.
    tol, max_iter, seed, verbose
        As for the estimators.
    callback : callable, optional
        Called with a `Progress` after each iteration. Returning True stops the fit.
    """
    shard, penalty = problem._shard, problem._objective.penalty
    if shard.intercept:
        totals = shard.responses.class_weights
        class_factors(None, np.arange(len(totals)), totals)  # two classes must have weight
    start = None if start is None else problem._vector(start, "start")
    run = partial(
        driver.minimize, tol=tol, max_iter=max_iter, callback=callback, seed=seed, verbose=verbose
    )
    if callable(solver):
        if shard.intercept and not shard.responses.class_weights.all():
            raise ValueError("A class has no weight, so its intercept has no finite optimum.")
        name = getattr(solver, "__name__", type(solver).__name__)
        own = Solver(name, partial(_steps, solver, name, problem), 10_000, lambda f: 0, l1=True)
        return run(problem._objective, own, start=start, unpack=problem.unpack)

    with Workers(problem._n_threads) as workers:
        raw, matrix = driver.find_solver(solver).raw, shard.matrix.on(workers)
        arranged = _arranged.Problem(
            matrix, shard.responses, penalty, intercept=shard.intercept, raw=raw
        )

        def unpack(w: Floats) -> tuple[Floats, Floats]:
            coef, intercept = arranged.unpack(w)
            return coef, intercept[: shard.k * shard.intercept]

        start = None if start is None else arranged.pack(*problem.unpack(start))
        w, result = run(arranged.objective(shard.C), solver, start=start, unpack=unpack)
        coef, intercept = unpack(w)
    return np.concatenate([shard.matrix.flatten(coef.T), intercept]), result


def _steps(
    method: Method, name: str, problem: Problem, objective: Objective, start: Floats, _: Control
) -> Iterator[Step]:
    for w in method(problem, start.copy()):
        yield Step(objective.at(problem._vector(w, f"What {name} yielded").copy()), name)


def log_sum_exp(values: ArrayLike, axis: int = -1) -> Floats:
    """Return log Σ exp along an axis, with no overflow and no loss of small terms.

    An entry of −∞ adds nothing, and NaN gives NaN.

    Examples
    --------
    >>> from fastmaxent import core
    >>> core.log_sum_exp([[1000.0, 1000.0], [0.0, float("-inf")]]).round(4).tolist()
    [1000.6931, 0.0]
    """
    rows = np.require(np.moveaxis(np.asarray(values), axis, -1), float, ["C", "A"])
    out = np.full(rows.shape[:-1], -np.inf)
    if rows.size:
        kernel = partial(links.log_sum_exp, rows.reshape(-1, rows.shape[-1]), out.reshape(-1))
        Workers().map(kernel, out.size, 30 * rows.size)
    return out[()]


def _outcomes(y: ArrayLike, n_classes: int | None) -> tuple[Array, int]:
    """Check that y holds class numbers or rows of counts; return it and the number of classes."""
    y = np.asarray(y)
    if y.ndim not in (1, 2) or not y.size or y.dtype.kind not in "biuf":
        raise ValueError("y must hold a class number, or a count for each class, for each row.")
    if y.ndim == 1 and not (valid := (y >= 0) & (y < 2**31 - 1) & (y == np.floor(y))).all():
        raise ValueError(f"y is {y[valid.argmin()]} at row {valid.argmin()}, not a class number.")
    needed = y.shape[1] if y.ndim == 2 else max(int(y.max()) + 1, 2)
    k = needed if n_classes is None else n_classes
    if not (
        isinstance(k, int | np.integer) and k >= max(needed, 2) and (y.ndim == 1 or k == needed)
    ):
        raise ValueError(f"y is for {needed} classes, but n_classes is {k!r}; 2 is the least.")
    return y if y.ndim == 2 else np.require(y, np.int32, ["C", "A"]), int(k)
