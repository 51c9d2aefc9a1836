"""Approximate inverses of the Hessian, which free the solvers from the columns' scales."""

from typing import cast

import numpy as np
from scipy.linalg import eigh
from scipy.linalg.lapack import dtrtri

from ..arrays import Array, Floats
from ..data.classes import ClassShard
from ..data.dense import DenseMatrix
from ..objective import Objective, Point
from .linear import LEAST_CURVATURE, Preconditioner, scaled_cholesky
from .sampling import golden_phases

# Beyond this many columns, factoring their Gram matrix takes too long and too much memory.
_MOST_COLUMNS = 4096
_AFFORDABLE_PASSES = 60
_AFFORDABLE_WORK = 2e8


def preconditioner(objective: Objective, point: Point, spent: float = 0) -> Preconditioner:
    """Return the best preconditioner that can be afforded, after `spent` passes without it."""
    return (kronecker if affords_kronecker(objective, spent) else diagonal)(objective, point)


def preconditioner_work(objective: Objective) -> float:
    """Estimate the time to build `preconditioner`, in the units of `Shard.work`."""
    return _kronecker_work(objective) if affords_kronecker(objective) else objective.shard.work


def preconditioner_memory(objective: Objective) -> float:
    """Count the doubles that building `preconditioner` holds."""
    d = objective.shard.n_columns
    return 8.0 * d * d if affords_kronecker(objective) else objective.size


def affords_kronecker(objective: Objective, spent: float = 0) -> bool:
    """Tell whether the columns are few enough for `kronecker`."""
    if not objective.shard.all_pairs or objective.penalty.l1:
        return False
    budget = max((_AFFORDABLE_PASSES + spent) * objective.shard.work, _AFFORDABLE_WORK)
    return objective.shard.n_columns <= _MOST_COLUMNS and _kronecker_work(objective) <= budget


def inverse_diagonal(objective: Objective, point: Point) -> Floats:
    """Return the reciprocals of the Hessian's diagonal."""
    diagonal = objective.hessian_diagonal(point)
    return np.reciprocal(np.maximum(diagonal, LEAST_CURVATURE, out=diagonal), out=diagonal)


def diagonal(objective: Objective, point: Point) -> Preconditioner:
    """Divide by the Hessian's diagonal."""
    inverse = inverse_diagonal(objective, point)
    return lambda v: objective.centre(inverse * v)


def kronecker(objective: Objective, point: Point) -> Preconditioner:
    """Invert G ⊗ B + Λ, which undoes correlations among the columns and among the classes.

    The Hessian is Σᵢ xᵢxᵢ' ⊗ Dᵢ + Λ, where Dᵢ is a row's cost × (diag p − p p') and Λ the penalty.
    Here B = ΣDᵢ, and G is the mean of xᵢxᵢ' weighted by trace Dᵢ, taken on a sample of the rows.
    With one output this is the sample's Hessian.

    Along an eigenvector of B with eigenvalue β the matrix is βG + Λ. One basis T serves every β:
    if T'(β₀G + Λ)T = I and T'β₀GT = diag θ, the inverse is T diag(1 / (1 + (β/β₀ − 1) θ)) T'.
    """
    sums, shard = objective.shard, cast(ClassShard, objective.shard.local)
    k, share = shard.k, _sample_size(objective) / sums.n_rows
    total, gram, curvature = sums.total(_factors, point.errors, share)
    if not total > LEAST_CURVATURE:
        return diagonal(objective, point)
    gram /= total
    beta, classes = np.linalg.eigh(curvature)
    if k > 1:  # leave out the direction that adds the same to every class
        beta, classes = np.maximum(beta[1:], 1e-12 * beta[-1]), classes[:, 1:]

    gram *= beta[-1]
    whole = gram.copy()
    np.einsum("ii->i", whole)[:] += shard.to_rows(objective.each(objective.penalty.l2))[:, 0]
    factor, scale = scaled_cholesky(whole, ridge=1e-11)
    basis = dtrtri(factor, lower=True, overwrite_c=True)[0] * scale
    theta = np.zeros(len(basis))
    if k > 1:
        theta, rotation = eigh(basis @ gram @ basis.T, driver="evd", check_finite=False)
        basis = rotation.T @ basis
    gain = 1 / (1 + np.outer(theta.clip(0, 1), beta / beta[-1] - 1))
    forward, back = (
        DenseMatrix(np.ascontiguousarray(m), shard.matrix.workers) for m in (basis, basis.T)
    )

    def apply(v: Floats) -> Floats:
        rows = forward.times(np.einsum("jk,kc->jc", shard.to_rows(v), classes)) * gain
        return objective.centre(shard.from_rows(np.einsum("jc,kc->jk", back.times(rows), classes)))

    return apply


def _sample_size(objective: Objective) -> int:
    """Take enough rows to estimate a Gram matrix, and more while that costs under half a pass."""
    shard = objective.shard
    n, d = shard.n_rows, shard.n_columns
    return min(n, max(8 * d, 2000, int(0.5 * n * shard.work / shard.gram_work(1))))


def _kronecker_work(objective: Objective) -> float:
    shard = objective.shard
    n, d = shard.n_rows, shard.n_columns
    factoring = d**3 * (0.5 if shard.k == 1 else 6) + 20 * shard.k**3 + n * shard.k**2
    return shard.gram_work(1) * _sample_size(objective) / n + factoring


def _factors(shard: ClassShard, errors: Floats, share: float) -> tuple[float, Floats, Floats]:
    """Return Σ trace D, Σ trace D · x x' estimated from that share of the rows, and B."""
    weights = shard.cost * np.einsum("ik->i", shard.variances(errors))
    total, size = float(weights.sum()), max(round(share * shard.n_rows), 1)
    if size == shard.n_rows:
        return total, shard.matrix.gram(weights, shard.intercept), shard.link_curvature(errors)
    draws = np.sort(golden_phases(size)) * total  # in proportion to the rows' weights
    drawn: Array = weights.cumsum().searchsorted(draws).clip(max=len(weights) - 1)
    rows, counts = np.unique(drawn, return_counts=True)
    gram = shard.matrix.take(rows).gram(counts.astype(float) * (total / size), shard.intercept)
    # Where one more draw could matter, the sample may have missed much of a column's curvature.
    if (shard.magnitudes**2 * (total / size) > gram.diagonal()[: shard.n_columns]).any():
        exact = shard.to_rows(shard.hessian_diagonal(errors)).sum(axis=1)
        np.fill_diagonal(gram, np.where(gram.diagonal() < 0.5 * exact, exact, gram.diagonal()))
    return total, gram, shard.link_curvature(errors)
