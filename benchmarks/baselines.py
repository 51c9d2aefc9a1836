"""What a careful user would write in NumPy and SciPy alone, for the kernels to be timed against."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import expit


def softmax(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Turn scores into probabilities in place; also return each row's log-sum-exp."""
    top = scores.max(axis=1, keepdims=True)
    scores -= top
    np.exp(scores, out=scores)
    total = scores.sum(axis=1, keepdims=True)
    scores /= total
    return scores, (top + np.log(total))[:, 0]


def transposed_product(X: Any, rows: np.ndarray) -> np.ndarray:
    """Return X' rows, in the order that is faster for the storage."""
    return (rows.T @ X).T if isinstance(X, np.ndarray) else X.T @ rows


def loss_and_gradient(X: Any, y: np.ndarray, W: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the multinomial loss and its gradient."""
    scores, at_label = X @ W, (np.arange(len(y)), y)
    own = scores[at_label].sum()
    errors, normalisers = softmax(scores)
    errors[at_label] -= 1
    return normalisers.sum() - own, transposed_product(X, errors)


def hessian_product(X: Any, probabilities: np.ndarray, V: np.ndarray) -> np.ndarray:
    """Multiply V by the multinomial loss's Hessian."""
    U = X @ V
    U -= np.einsum("ik,ik->i", probabilities, U)[:, None]
    U *= probabilities
    return transposed_product(X, U)


def dual_sweep(X: Any, y: np.ndarray, k: int, C: float) -> np.ndarray:
    """Visit each row of a CSR matrix once, in order, from zero; return the weights."""
    W = np.zeros((X.shape[1], k))
    for i, label in enumerate(y):
        entries = slice(X.indptr[i], X.indptr[i + 1])
        columns, x = X.indices[entries], X.data[entries]
        v, q, before = x @ W[columns], C * x @ x, np.arange(k) == label
        target = v + q * before
        while True:
            p = np.exp(v - v.max())
            p /= p.sum()
            residual, share = target - v - q * p, p / (1 + q * p)
            step = (residual + q * p * (share @ residual) / share.sum()) / (1 + q * p)
            if (length := abs(step).max()) < 0.2:
                break
            v += step * np.log1p(length) / length
        p *= 1 + step + step**2 / 2
        W[columns] += C * np.outer(x, before - p / p.sum())
    return W


def scaling_steps(
    X: Any, y: np.ndarray, k: int, improved: bool, seen: np.ndarray | None
) -> Iterator[np.ndarray]:
    """Yield the weights after each step of GIS or IIS with C=1, on all pairs or those `seen`.

    One output means the binary shape. IIS takes a sparse product for each value of f#.
    """
    Y = np.eye(max(k, 2))[y][:, -k:]
    mask = np.ones((X.shape[1], k), bool) if seen is None else seen
    sums, W = X @ mask.astype(float), np.zeros(mask.shape)
    levels = np.unique(sums) if improved else sums.max(keepdims=True)[0]
    at_level = [sums == level if improved else 1.0 for level in levels]
    observed, rates = (X.T @ Y)[mask], levels[:, None]
    while True:
        P = expit(X @ W) if k == 1 else softmax(X @ W)[0]
        mass = np.array([(X.T @ (P * rows))[mask] for rows in at_level])
        delta, goal, step = np.zeros(len(observed)), observed - W[mask], np.ones(1)
        while abs(step).max() > 1e-7:
            terms = mass * np.exp(rates * delta)
            step = levels[-1] * (goal - terms.sum(axis=0) - delta) / (levels @ terms + 1)
            delta += (np.log1p(step.clip(0)) + step.clip(max=0)) / levels[-1]
        W[mask] += delta
        yield W


def binary_objective(w: np.ndarray, X: Any, y: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the binary objective with C=1, and its gradient."""
    z = X @ w
    return (np.logaddexp(0, z) - y * z).sum() + w @ w / 2, X.T @ (expit(z) - y) + w


def candidate_objective(
    w: np.ndarray, F: Any, y: np.ndarray, starts: np.ndarray
) -> tuple[float, np.ndarray]:
    """Return the candidates objective with C=1 and one choice an example, and its gradient."""
    z, sizes = F @ w, np.diff(starts, append=len(y))
    z -= np.maximum.reduceat(z, starts).repeat(sizes)
    p = np.exp(z)
    totals = np.add.reduceat(p, starts)
    return np.log(totals).sum() - y @ z + w @ w / 2, F.T @ (p / totals.repeat(sizes) - y) + w
