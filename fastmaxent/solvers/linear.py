"""Solving Newton's equations H d = −g, exactly or by conjugate gradients."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from .._kernels.vectors import axpy, dot
from ..arrays import Floats
from ..objective import Objective, Point

# Maps a vector to a new one: an approximate inverse of the Hessian times it.
Preconditioner: TypeAlias = Callable[[Floats], Floats]

# Stands in for a curvature that is zero or has underflowed.
LEAST_CURVATURE = 1e-250


def scaled_cholesky(matrix: Floats, ridge: float = 1e-13) -> tuple[Floats, Floats]:
    """Factor a positive semi-definite matrix A as diag(s) A diag(s) + ridge·I = L L'. Return L, s.

    Scaling to a unit diagonal makes the columns' units irrelevant. The ridge, raised until it
    outweighs rounding, stands in for the curvature that collinear columns lack.
    """
    scale = np.maximum(matrix.diagonal(), LEAST_CURVATURE) ** -0.5
    while True:
        scaled = matrix * scale[:, None]
        scaled *= scale
        np.fill_diagonal(scaled, 1 + ridge)
        factor, failed = dpotrf(scaled.T, lower=True, overwrite_a=True)
        if not failed:
            return factor, scale
        if ridge > len(scale):
            raise ValueError("The Hessian overflowed. Rescale X, or lower C or the sample weights.")
        ridge *= 100


def solve_factored(factor: Floats, scale: Floats, right: Floats) -> Floats:
    """Solve a system from what `scaled_cholesky` returned for its matrix."""
    return scale * dpotrs(factor, scale * right, lower=True)[0]


def solve_semidefinite(matrix: Floats, right: Floats) -> Floats:
    """Return a solution of a positive semi-definite system."""
    return solve_factored(*scaled_cholesky(matrix), right)


def cholesky_direction(objective: Objective, point: Point) -> Floats:
    """Return Newton's direction, from the full Hessian.

    Forming the Hessian squares the columns' condition, so it cannot tell columns that differ in
    their eighth digit from collinear ones. Products with the data can. So if the factor shows such
    columns, it preconditions a few steps of conjugate gradients.
    """
    factor, scale = scaled_cholesky(objective.hessian(point))

    def solve(v: Floats) -> Floats:
        return objective.centre(solve_factored(factor, scale, v))

    direction, shard = solve(-point.gradient), objective.shard
    # A softmax is flat along each unpenalised feature by design.
    flat = (shard.intercept if objective.free is None else objective.free.sum() // shard.k) * (
        shard.k > 1
    )
    unresolved = np.count_nonzero(factor.diagonal() < 1e-5) - flat
    if unresolved <= 0:
        return direction
    most = min(2 * int(unresolved) + 3, 30)
    refined = conjugate_gradient_direction(objective, point, solve, 0, most, 1e-22 / scale**2)
    gained = dot(point.gradient, direction - objective.centre(refined))
    return refined if gained > 1e-9 * abs(point.value) else direction


def cholesky_work(objective: Objective) -> float:
    """Estimate the time of `cholesky_direction`, in the units of `Shard.work`."""
    shard, size = objective.shard, objective.shard.full_size
    pairs = max(1, shard.k * (shard.k - 1) // 2)
    return shard.gram_work(pairs) + 50 * pairs * shard.n_rows + size**2 * (size / 6 + 150)


def conjugate_gradient_direction(
    objective: Objective,
    point: Point,
    precondition: Preconditioner,
    accuracy: float,
    most: int,
    ridge: Floats | None = None,
) -> Floats:
    """Approximate Newton's direction in at most `most` Hessian products.

    It stops once the i-th product lowers the quadratic model by under `accuracy` / i of the total
    so far (Nash and Sofer, 1990), a test that the columns' scales do not affect. `ridge` is
    added to the Hessian's diagonal.
    """
    direction, residual = np.zeros(objective.size), -point.gradient
    search = precondition(residual)
    norm, decrease = dot(residual, search), 0.0
    for i in range(1, most + 1):
        product = objective.hessian_product(point, search)
        if ridge is not None:
            product += ridge * search
        curvature = dot(search, product)
        if not (norm > 0 and curvature > 0):
            return direction if i > 1 else search
        length = norm / curvature
        axpy(length, search, direction)
        decrease += length * norm
        if i * length * norm <= accuracy * decrease:
            break
        axpy(-length, product, residual)
        del product
        previous, search = search, precondition(residual)
        norm, previous_norm = dot(residual, search), norm
        axpy(norm / previous_norm, previous, search)
    return direction
