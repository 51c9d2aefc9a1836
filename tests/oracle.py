"""Test data, and the mathematics in plain NumPy with no use of the package."""

import numpy as np
from scipy import sparse
from scipy.special import logsumexp, softmax

PRIMAL = ["auto", "lbfgs", "newton-cg", "newton-cholesky"]
SOLVERS = [*PRIMAL, "dual"]
CLASSICAL = ["gd", "bfgs", "dfp"]
SCALING = ["gis", "iis"]


def with_indices(X, dtype):
    X = sparse.csr_array(X)
    X.indices, X.indptr = X.indices.astype(dtype), X.indptr.astype(dtype)
    return X


LAYOUTS = {
    "dense64": lambda X: X,
    "dense32": lambda X: X.astype(np.float32),
    "csr64": lambda X: with_indices(X, np.int32),
    "csr32": lambda X: with_indices(X.astype(np.float32), np.int32),
    "csr64-wide": lambda X: with_indices(X, np.int64),
    "csr32-wide": lambda X: with_indices(X.astype(np.float32), np.int64),
}


def dataset(n=120, d=9, classes=3, seed=0, density=0.6):
    """Return noisy, learnable data whose values float32 holds exactly."""
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(n, d)) * (rng.random((n, d)) < density)).astype(np.float32).astype(float)
    scores = X @ rng.normal(size=(d, classes)) / np.sqrt(1 + d * density) + np.linspace(
        0, 1, classes
    )
    y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    y[:classes] = np.arange(classes)
    return X, y


def all_scores(X, coef, intercept=0.0):
    scores = X @ coef.T + intercept
    return np.hstack([np.zeros_like(scores), scores]) if len(coef) == 1 else scores


def objective(X, y, coef, intercept, C, weights=1.0):
    scores = all_scores(X, coef, intercept)
    loss = np.sum(weights * (logsumexp(scores, axis=1) - scores[np.arange(len(y)), y]))
    return loss if np.inf == C else C * loss + (coef**2).sum() / 2


def optimum(X, y, C, fit_intercept=True, weights=1.0):
    """Return F*, the coefficients and the intercepts, by Newton's method on scaled columns."""
    X = X.toarray() if sparse.issparse(X) else np.asarray(X, float)
    (n, d), classes = X.shape, y.max() + 1
    k = 1 if classes == 2 else classes
    mean = X.mean(axis=0) * fit_intercept
    scale = np.sqrt(((X - mean) ** 2).mean(axis=0)) + (np.inf > C)
    A = np.hstack([(X - mean) / scale, np.full((n, 1), float(fit_intercept))])
    ridge = np.append(scale**-2.0 / C, 0)
    s, Y, W = np.broadcast_to(weights, n), np.eye(classes)[y][:, -k:], np.zeros((k, d + 1))

    def value(W):
        return objective(A, y, W, 0, np.inf, s) + (ridge * W**2).sum() / 2

    for _ in range(100):
        P = softmax(all_scores(A, W), axis=1)[:, -k:]
        gradient = (s[:, None] * (P - Y)).T @ A + ridge * W
        D = s[:, None, None] * (P[:, :, None] * np.eye(k) - P[:, :, None] * P[:, None, :])
        H = np.block([[A.T @ (D[:, a, b, None] * A) for b in range(k)] for a in range(k)])
        H += np.diag(np.tile(ridge, k))
        step = np.linalg.lstsq(H, gradient.ravel(), rcond=1e-14)[0].reshape(W.shape)
        while value(W - step) > value(W) * (1 + 1e-14):
            step /= 2
        W = W - step
        if abs(np.vdot(step, gradient)) < 1e-22 * value(W):
            break
    coef = W[:, :d] / scale
    intercept = W[:, d] - coef @ mean
    intercept -= intercept.mean() if k > 1 else 0
    return value(W) * (C if np.inf > C else 1), coef, intercept


def true_gap(model, X, y, weights=1.0):
    """Return (F − F*) / F for a fitted estimator."""
    best, _, _ = optimum(X, y, model.C, model.fit_intercept, weights)
    value = objective(X, y, model.coef_, model.intercept_, model.C, weights)
    return (value - best) / value


def choices(n=60, seed=0, d=4):
    """Return non-negative features, counts and groups for examples of 1 to 6 candidates."""
    rng = np.random.default_rng(seed)
    groups = np.arange(n).repeat(rng.integers(1, 7, n))
    F = rng.integers(0, 9, (len(groups), d)) / 8 * (rng.random((len(groups), d)) < 0.6)
    return F, rng.poisson(np.exp(F @ np.linspace(-1, 1, d))) / 2, groups


def as_rows(X, names=None):
    names = range(X.shape[1]) if names is None else names
    return [{name: x for name, x in zip(names, row, strict=True) if x} for row in X.tolist()]


def as_candidates(X, y, classes):
    """Write a multinomial problem out in full, with f(x, y) = e_y ⊗ x."""
    F = np.einsum("ab,ij->iabj", np.eye(classes), X).reshape(len(X) * classes, -1)
    return F, np.eye(classes)[y].ravel(), np.arange(len(X)).repeat(classes)


def candidate_loss(F, y, groups, w, offset=0.0):
    """Return the loss, its gradient and its Hessian, an example at a time."""
    loss, gradient, hessian, scores = 0, 0, 0, F @ w + offset
    for group in np.unique(groups):
        rows = groups == group
        log_p = scores[rows] - logsumexp(scores[rows])
        p, total = np.exp(log_p), y[rows].sum()
        centred = F[rows] - p @ F[rows]
        loss, gradient = loss - y[rows] @ log_p, gradient - y[rows] @ centred
        hessian = hessian + total * (centred.T * p) @ centred
    return loss, gradient, hessian


def candidate_optimum(F, y, groups, C, l2=1.0, offset=0.0):
    """Return F* and the weights, by damped Newton steps. `l2` may differ by feature."""
    w = np.zeros(F.shape[1])
    C, l2 = (1, w.copy()) if np.inf == C else (C, l2 + w)
    for _ in range(200):
        loss, gradient, hessian = candidate_loss(F, y, groups, w, offset)
        step = np.linalg.lstsq(C * hessian + np.diag(l2), C * gradient + l2 * w, rcond=1e-13)[0]
        if abs(step).max() < 1e-11:
            return C * loss + l2 @ w**2 / 2, w
        w = w - step / max(1, abs(F @ step).max())
    raise AssertionError("the oracle did not converge")
