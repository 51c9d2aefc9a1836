"""What a careful user would write in NumPy and SciPy alone, for the kernels to be timed against."""

from typing import Any

import numpy as np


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
        target, length = v + q * before, np.inf
        while True:
            p = np.exp(v - v.max())
            p /= p.sum()
            if length < 0.2:
                break
            residual, share = target - v - q * p, p / (1 + q * p)
            step = (residual + q * p * (share @ residual) / share.sum()) / (1 + q * p)
            length = abs(step).max()
            v += step if length < 0.2 else step * np.log1p(length) / length
        W[columns] += C * np.outer(x, before - p)
    return W
