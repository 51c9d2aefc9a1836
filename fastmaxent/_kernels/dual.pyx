"""Dual coordinate ascent: the exact step in one row's distribution, and the sweep over rows.

Row i holds a distribution α, stored as errors α − y. Moving it by Δ moves the weights by
−t·cost·x Δ', and so the row's own scores z by −q Δ, where q = t·cost·‖x‖². The best α is the
link's value at the scores v that result, so v solves  v + q·link(v) = z + q·α.
"""

from libc.math cimport exp, fabs, log1p
from libc.stdint cimport uint64_t

from .links cimport Link
from .rows cimport LOOKAHEAD, Rows
from .simd cimport prefetch, prefetch_bytes, simd

import numpy as np

# A Newton step in v shorter than this ends a row's solve; its error is a tenth of its length.
cdef double SHORT_STEP = 0.2
cdef int MOST_STEPS = 50


# What a visit needs to know of a row, side by side so that one cache line brings it.
cdef struct Row:
    double cost, squared_norm
    double logit  # binary rows only: v at the last visit
    float gap     # an estimate of the row's share of the duality gap at the last visit
    float stiffness  # q times the variance of α: how many visits its neighbours can undo

ROW = np.dtype(
    [("cost", "f8"), ("squared_norm", "f8"), ("logit", "f8"), ("gap", "f4"), ("stiffness", "f4")]
)


cdef inline double damping(double length) noexcept nogil:
    """Shorten a long step to log(1 + length), the way that exp's curvature does."""
    return 1 if length < SHORT_STEP else log1p(length) / length


cdef inline void binary_step(
    Row* row, double y, double q, double* z, double* errors
) noexcept nogil:
    """Solve one row, and replace its score by the change in its errors."""
    # In the wrong label's terms: its probability a, and its log-odds.
    cdef double sign = 1 - 2 * y, before = sign * errors[0], own = sign * z[0]
    cdef double v = row.logit, a = before, target = own + q * before, step
    cdef bint resumed = before > 0 and fabs(own - v) < 1
    if not resumed:
        v = own
        a = 1 / (1 + exp(-v))
    for _ in range(MOST_STEPS):
        step = (target - v - q * a) / (1 + q * a * (1 - a))
        v += step * damping(fabs(step))
        a = 1 / (1 + exp(-v))
        if fabs(step) < SHORT_STEP:
            break
    row.logit, row.stiffness = v, q * a * (1 - a)
    row.gap = row.cost * (a - before) * (a - before) * (q + 1 / (a * (1 - a) + before * (1 - before) + 1e-300))
    errors[0], z[0] = sign * a, sign * (a - before)


cdef inline void multinomial_step(
    Row* row, Py_ssize_t label, double q, Py_ssize_t k, double* z, double* errors, double* scratch
) noexcept nogil:
    """Solve one row, and replace its scores by the change in its errors."""
    cdef double* p = scratch
    cdef double* target = scratch + k
    cdef double* step = scratch + 2 * k
    cdef double top, length, rest, moved, before = -errors[label], after
    cdef Py_ssize_t c
    for c in range(k):
        target[c] = z[c] + q * errors[c]
    target[label] += q
    rest = simd.softmax(z, k, p, &top)
    for _ in range(MOST_STEPS):
        length = simd.softmax_newton(z, p, target, q, k, step)
        simd.axpy(damping(length), step, z, k)
        rest = simd.softmax(z, k, p, &top)
        if length < SHORT_STEP:
            break
    row.stiffness = q * (1 - simd.dot(p, p, k))
    p[label] = -rest / (1 + rest) if z[label] == top else p[label] - 1
    after = -p[label]
    for c in range(k):
        z[c] = p[c] - errors[c]
        errors[c] = p[c]
    moved = 0.5 * simd.dot(z, z, k)
    row.gap = row.cost * moved * (2 * q + 1 / (after * (1 - after) + before * (1 - before) + 1e-300))


def sweep(
    Rows X, Link link, Row[::1] rows, double[:, ::1] errors, double[::1] w, double[::1] b,
    double t, double bias, const Py_ssize_t[::1] order, Py_ssize_t first, Py_ssize_t last,
):
    """Visit rows order[first:last]. The intercept b is a feature of squared value `bias`."""
    cdef Py_ssize_t k = link.width, at, i, c, later
    cdef double[::1] scratch = np.empty(4 * k)
    cdef double* z = &scratch[3 * k]
    cdef double reach, q
    with nogil:
        for at in range(first, last):
            if at + LOOKAHEAD < last:
                X.announce(&order[at], &w[0], k)
                later = order[at + LOOKAHEAD // 2]
                prefetch(&rows[later])
                prefetch(&link.labels[later])
                prefetch_bytes(&errors[later, 0], k * sizeof(double))
            i = order[at]
            X.score(i, 1, &w[0], k, z)
            for c in range(k):
                z[c] += b[c]
            reach = t * rows[i].cost
            q = reach * (rows[i].squared_norm + bias)
            if k == 1:
                binary_step(&rows[i], link.labels[i], q, z, &errors[i, 0])
            else:
                multinomial_step(&rows[i], link.labels[i], q, k, z, &errors[i, 0], &scratch[0])
            for c in range(k):
                z[c] *= -reach
                b[c] += bias * z[c]
            X.scatter(i, 1, z, k, &w[0], False, 0, X.n_columns)


cdef inline uint64_t split_mix(uint64_t* state) noexcept nogil:
    """Return the next 64 bits of the SplitMix64 generator."""
    state[0] += 0x9e3779b97f4a7c15ULL
    cdef uint64_t x = (state[0] ^ (state[0] >> 30)) * 0xbf58476d1ce4e5b9ULL
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebULL
    return x ^ (x >> 31)


def shuffle(Py_ssize_t[::1] order, uint64_t seed):
    """Shuffle in place, several times faster than NumPy does."""
    cdef Py_ssize_t i, j
    with nogil:
        for i in range(order.shape[0] - 1, 0, -1):
            j = <Py_ssize_t>((split_mix(&seed) >> 11) * 2.0 ** -53 * (i + 1))
            order[i], order[j] = order[j], order[i]
