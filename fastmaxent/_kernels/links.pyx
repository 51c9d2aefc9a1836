"""Links: from a row's scores to its probabilities, loss and curvature.

A row's state is its errors p − y, not its probabilities p. Errors are what the gradient sums, and
they keep their relative accuracy when p is within rounding of 1.
"""

from libc.math cimport copysign, fabs, log1p
from libc.string cimport memset

from .simd cimport FM_FLOAT64, fm_tile, simd

import numpy as np


cdef class Link:
    """The labels of some rows, and each row's cost: C times its sample weight."""

    def __init__(self, labels, cost, Py_ssize_t width):
        self.labels, self.cost, self.width = labels, cost, width

    cdef void targets(self, Py_ssize_t first, Py_ssize_t count, double* y) noexcept nogil:
        """Set y, of shape (count, width), to the observed distributions."""

    cdef double loss(self, Py_ssize_t first, Py_ssize_t count, double* z) noexcept nogil:
        """Turn scores into errors, and return the rows' total cost × cross-entropy."""

    cdef void curve(
        self, Py_ssize_t count, const double* y, const double* errors, double* u
    ) noexcept nogil:
        """Multiply each row of u by the derivative of its probabilities by its scores."""

    cdef double entropy(
        self, Py_ssize_t first, Py_ssize_t count, const double* y, const double* errors
    ) noexcept nogil:
        """Return the rows' total cost × entropy of the distribution y + errors."""

    def add_curvature(
        self, const double[:, ::1] errors, double[:, ::1] out, Py_ssize_t first, Py_ssize_t last
    ):
        """Add those rows' cost × (diag p − p p') to out."""
        cdef Py_ssize_t count, i, c, k = self.width
        cdef double[:, ::1] p = np.empty((MOST_ROWS, k)), pull = np.empty((MOST_ROWS, k))
        cdef double[::1] no_shift = np.zeros(k), diagonal = np.diagonal(out).copy()
        cdef fm_tile tile = fm_tile(&p[0, 0], &no_shift[0], 0, k, k, FM_FLOAT64)
        with nogil:
            while first < last:
                tile.rows = count = min(<Py_ssize_t>MOST_ROWS, last - first)
                self.targets(first, count, &p[0, 0])
                for i in range(count):
                    for c in range(k):
                        pull[i, c] = -self.cost[first + i] * (p[i, c] + errors[first + i, c])
                        diagonal[c] -= pull[i, c] * ((1 - p[i, c]) - errors[first + i, c])
                        p[i, c] += errors[first + i, c]
                if k > 1:
                    simd.tile_scatter(&tile, &pull[0, 0], k, &out[0, 0], False)
                first += count
            for c in range(k):
                out[c, c] = diagonal[c]


cdef class Binary(Link):
    """One score a row: the log-odds of label 1."""

    cdef void targets(self, Py_ssize_t first, Py_ssize_t count, double* y) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(count):
            y[i] = self.labels[first + i]

    cdef double loss(self, Py_ssize_t first, Py_ssize_t count, double* z) noexcept nogil:
        # With m the log-odds of the wrong label, the loss is max(m, 0) + log1p(exp(−|m|)).
        cdef double[MOST_ROWS] odds, losses
        cdef const int32_t* labels = &self.labels[first]
        cdef double sign, m, wrong
        cdef Py_ssize_t i
        for i in range(count):
            odds[i] = -fabs(z[i])
        simd.exp(odds, count)
        for i in range(count):
            sign = 1 - 2 * labels[i]
            m = sign * z[i]
            wrong = 0.5 + copysign(0.5, m)  # m > 0, without a branch to mispredict
            losses[i] = wrong * m
            z[i] = sign * (wrong + (1 - wrong) * odds[i]) / (1 + odds[i])
        simd.log1p(odds, count)
        simd.axpy(1, odds, losses, count)
        return simd.dot(&self.cost[first], losses, count)

    cdef void curve(
        self, Py_ssize_t count, const double* y, const double* errors, double* u
    ) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(count):
            u[i] *= (y[i] + errors[i]) * ((1 - y[i]) - errors[i])

    cdef double entropy(
        self, Py_ssize_t first, Py_ssize_t count, const double* y, const double* errors
    ) noexcept nogil:
        cdef double[MOST_ROWS] other_y, other_errors
        cdef const double* cost = &self.cost[first]
        cdef Py_ssize_t i
        for i in range(count):
            other_y[i], other_errors[i] = 1 - y[i], -errors[i]
        return (
            simd.entropy(y, errors, cost, count) + simd.entropy(other_y, other_errors, cost, count)
        )


cdef class Multinomial(Link):
    """A score for each class."""

    cdef void targets(self, Py_ssize_t first, Py_ssize_t count, double* y) noexcept nogil:
        cdef Py_ssize_t i
        memset(y, 0, count * self.width * sizeof(double))
        for i in range(count):
            y[i * self.width + self.labels[first + i]] = 1

    cdef double loss(self, Py_ssize_t first, Py_ssize_t count, double* z) noexcept nogil:
        cdef double[MOST_ROWS] rests, losses
        cdef double top, own
        cdef Py_ssize_t i, label
        for i in range(count):
            label = self.labels[first + i]
            own = z[label]
            rests[i] = simd.softmax(z, self.width, z, &top)
            losses[i] = top - own
            z[label] = -rests[i] / (1 + rests[i]) if own == top else z[label] - 1
            z += self.width
        simd.log1p(rests, count)
        simd.axpy(1, rests, losses, count)
        return simd.dot(&self.cost[first], losses, count)

    cdef void curve(
        self, Py_ssize_t count, const double* y, const double* errors, double* u
    ) noexcept nogil:
        # p (u − <p, u>), with <y, u> taken off first so that tiny errors are not rounded away.
        cdef Py_ssize_t c, k = self.width
        cdef double own, rest
        for _ in range(count):
            own, rest = simd.dot(y, u, k), simd.dot(errors, u, k)
            for c in range(k):
                u[c] = (y[c] + errors[c]) * ((u[c] - own) - rest)
            y, errors, u = y + k, errors + k, u + k

    cdef double entropy(
        self, Py_ssize_t first, Py_ssize_t count, const double* y, const double* errors
    ) noexcept nogil:
        cdef Py_ssize_t i, k = self.width
        cdef double total = 0
        for i in range(count):
            total += self.cost[first + i] * simd.entropy(y + i * k, errors + i * k, NULL, k)
        return total


def softmax(double[:, ::1] z, bint log, Py_ssize_t first, Py_ssize_t last):
    """Turn those rows of scores into probabilities, or their logarithms."""
    cdef Py_ssize_t i, c, k = z.shape[1]
    cdef double[::1] p = z[first].copy() if log else None
    cdef double top, rest
    with nogil:
        for i in range(first, last):
            rest = simd.softmax(&z[i, 0], k, &p[0] if log else &z[i, 0], &top)
            if log:
                rest = log1p(rest)
                for c in range(k):
                    z[i, c] = (z[i, c] - top) - rest
