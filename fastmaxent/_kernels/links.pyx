"""Links: from a row's scores to its probabilities, loss and curvature.

A row's state is its errors p − y, not its probabilities p. Errors are what the gradient sums, and
they keep their relative accuracy when p is within rounding of 1.
"""

from libc.math cimport copysign, fabs, isfinite, isnan, log1p
from libc.string cimport memcpy, memset

from .simd cimport FM_FLOAT64, fm_tile, simd

import numpy as np


cdef class Link:
    """What was observed in some rows, with each row's cost and any fixed offset to its scores.

    `outcomes` is a label for each row, or a distribution of shape (rows, width).
    """

    def __init__(self, outcomes, cost, offset, Py_ssize_t width):
        self.labels = outcomes if outcomes.ndim == 1 else None
        self.distributions = outcomes if outcomes.ndim == 2 else None
        self.cost, self.offset, self.width, self.largest_group = cost, offset, width, 1

    cdef Py_ssize_t boundary(self, Py_ssize_t row) noexcept nogil:
        """Return the first row, from this one on, at which a tile may start or end."""
        return row

    cdef void targets(self, Py_ssize_t first, Py_ssize_t count, double* y) noexcept nogil:
        """Set y, of shape (count, width), to the observed distributions."""
        cdef Py_ssize_t i, k = self.width
        if self.labels is None:
            memcpy(y, &self.distributions[first, 0], count * k * sizeof(double))
        elif k == 1:
            for i in range(count):
                y[i] = self.labels[first + i]
        else:
            memset(y, 0, count * k * sizeof(double))
            for i in range(count):
                y[i * k + self.labels[first + i]] = 1

    cdef double loss(self, Py_ssize_t first, Py_ssize_t count, double* z) noexcept nogil:
        """Turn scores into errors, and return the rows' total cost × cross-entropy."""

    cdef void curve(
        self, Py_ssize_t first, Py_ssize_t count, const double* y, const double* errors, double* u
    ) noexcept nogil:
        """Multiply u by the derivative of the rows' probabilities by their scores."""

    cdef double entropy(
        self, Py_ssize_t first, Py_ssize_t count, const double* y, const double* errors
    ) noexcept nogil:
        """Return the rows' total cost × entropy of the distributions y + errors."""

    def add_curvature(
        self, const double[:, ::1] errors, double[:, ::1] out, Py_ssize_t first, Py_ssize_t last
    ):
        """Add those rows' cost × (diag p − p p') to out."""
        cdef Py_ssize_t count, i, c, k = self.width
        cdef double[:, ::1] p = np.empty((MOST_ROWS, k)), pull = np.empty((MOST_ROWS, k))
        cdef double[::1] no_shift = np.zeros(k), diagonal = np.diagonal(out).copy()
        cdef fm_tile tile = fm_tile(&p[0, 0], &no_shift[0], 0, k, k, FM_FLOAT64, NULL, 0)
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

    cdef double loss(self, Py_ssize_t first, Py_ssize_t count, double* z) noexcept nogil:
        # With `miss` the target's distance from the likelier label, the loss is
        # miss · |z| + log1p(exp(−|z|)). Nothing here branches on the data.
        cdef double[MOST_ROWS] y, odds, losses
        cdef double sign, miss
        cdef Py_ssize_t i
        self.targets(first, count, y)
        for i in range(count):
            odds[i] = -fabs(z[i])
        simd.exp(odds, count)
        for i in range(count):
            sign = copysign(1, z[i])
            miss = (0.5 + 0.5 * sign) - y[i]
            losses[i] = miss * z[i]
            z[i] = miss - sign * odds[i] / (1 + odds[i])
        simd.log1p(odds, count)
        simd.axpy(1, odds, losses, count)
        return simd.dot(&self.cost[first], losses, count)

    cdef void curve(
        self, Py_ssize_t first, Py_ssize_t count, const double* y, const double* errors, double* u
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

    cdef double loss(self, Py_ssize_t first, Py_ssize_t count, double* z) noexcept nogil:
        cdef double[MOST_ROWS] rests, losses
        cdef double top, own, total = 0
        cdef Py_ssize_t i, label, k = self.width
        if self.labels is None:
            for i in range(first, first + count):
                total += self.cost[i] * softmax_loss(z, &self.distributions[i, 0], k)
                z += k
            return total
        for i in range(count):
            label = self.labels[first + i]
            own = z[label]
            rests[i] = simd.softmax(z, k, z, &top)
            losses[i] = top - own
            z[label] = -rests[i] / (1 + rests[i]) if own == top else z[label] - 1
            z += k
        simd.log1p(rests, count)
        simd.axpy(1, rests, losses, count)
        return simd.dot(&self.cost[first], losses, count)

    cdef void curve(
        self, Py_ssize_t first, Py_ssize_t count, const double* y, const double* errors, double* u
    ) noexcept nogil:
        cdef Py_ssize_t i, k = self.width
        for i in range(count):
            softmax_curve(y + i * k, errors + i * k, k, u + i * k)

    cdef double entropy(
        self, Py_ssize_t first, Py_ssize_t count, const double* y, const double* errors
    ) noexcept nogil:
        cdef Py_ssize_t i, k = self.width
        cdef double total = 0
        for i in range(count):
            total += self.cost[first + i] * simd.entropy(y + i * k, errors + i * k, NULL, k)
        return total


cdef class Grouped(Link):
    """One score a row, and a softmax over each run of rows starts[g]:starts[g + 1].

    The rows of a group share one cost.
    """

    def __init__(self, outcomes, cost, offset, starts):
        super().__init__(outcomes, cost, offset, 1)
        self.starts, self.largest_group = starts, np.diff(starts).max()

    cdef Py_ssize_t boundary(self, Py_ssize_t row) noexcept nogil:
        return self.starts[group_from(self, row)]

    cdef double loss(self, Py_ssize_t first, Py_ssize_t count, double* z) noexcept nogil:
        cdef Py_ssize_t g = group_from(self, first), at
        cdef double total = 0
        while self.starts[g] < first + count:
            at, g = self.starts[g], g + 1
            total += self.cost[at] * softmax_loss(
                z + at - first, &self.distributions[at, 0], self.starts[g] - at
            )
        return total

    cdef void curve(
        self, Py_ssize_t first, Py_ssize_t count, const double* y, const double* errors, double* u
    ) noexcept nogil:
        cdef Py_ssize_t g = group_from(self, first), at
        while self.starts[g] < first + count:
            at, g = self.starts[g] - first, g + 1
            softmax_curve(y + at, errors + at, self.starts[g] - first - at, u + at)

    cdef double entropy(
        self, Py_ssize_t first, Py_ssize_t count, const double* y, const double* errors
    ) noexcept nogil:
        return simd.entropy(y, errors, &self.cost[first], count)


cdef Py_ssize_t group_from(Grouped link, Py_ssize_t row) noexcept nogil:
    """Return the first group that starts at or after this row."""
    cdef Py_ssize_t low = 0, high = link.starts.shape[0] - 1, middle
    while low < high:
        middle = (low + high) // 2
        if link.starts[middle] < row:
            low = middle + 1
        else:
            high = middle
    return low


cdef inline double softmax_loss(double* z, const double* y, Py_ssize_t k) noexcept nogil:
    """Turn scores into errors against the distribution y, and return their cross-entropy."""
    cdef double top, own = simd.dot(y, z, k), rest = simd.softmax(z, k, z, &top)
    cdef Py_ssize_t c
    for c in range(k):  # `rest` gives 1 − p accurately where that is tiny
        z[c] = -rest / (1 + rest) if y[c] == 1 and z[c] > 0.5 else z[c] - y[c]
    return (top - own) + log1p(rest)


cdef inline void softmax_curve(
    const double* y, const double* errors, Py_ssize_t k, double* u
) noexcept nogil:
    """Set u to p (u − <p, u>), taking <y, u> off first so that tiny errors are not rounded away."""
    cdef double own = simd.dot(y, u, k), rest = simd.dot(errors, u, k)
    cdef Py_ssize_t c
    for c in range(k):
        u[c] = (y[c] + errors[c]) * ((u[c] - own) - rest)


def softmax(
    double[::1] z, const Py_ssize_t[::1] starts, bint log, Py_ssize_t first, Py_ssize_t last
):
    """Turn the scores of each run starts[g]:starts[g + 1] into probabilities, or their logs."""
    cdef double[::1] p = np.empty(starts[last] - starts[first]) if log else None
    cdef Py_ssize_t g, i, at
    cdef double top, rest
    with nogil:
        for g in range(first, last):
            at = starts[g]
            rest = simd.softmax(&z[at], starts[g + 1] - at, &p[0] if log else &z[at], &top)
            if log:
                rest = log1p(rest)
                for i in range(at, starts[g + 1]):
                    z[i] = (z[i] - top) - rest


def class_probabilities(
    const double[:, ::1] z, double[:, ::1] out, bint log, Py_ssize_t first, Py_ssize_t last
):
    """Turn those rows' scores into probabilities, or their logs. One score gives two classes."""
    cdef Py_ssize_t i, c, count, likelier, k = z.shape[1]
    cdef double[MOST_ROWS] odds
    cdef double top, rest
    with nogil:
        while k == 1 and first < last:
            count = min(<Py_ssize_t>MOST_ROWS, last - first)
            for i in range(count):
                odds[i] = -fabs(z[first + i, 0])
            simd.exp(odds, count)
            if log:
                simd.log1p(odds, count)
            for i in range(count):
                likelier, top = z[first + i, 0] > 0, -odds[i] if log else 1 / (1 + odds[i])
                out[first + i, likelier] = top
                out[first + i, 1 - likelier] = top - fabs(z[first + i, 0]) if log else top * odds[i]
            first += count
        for i in range(first, last):
            rest = simd.softmax(&z[i, 0], k, &out[i, 0], &top)
            if log:
                rest = log1p(rest)
                for c in range(k):
                    out[i, c] = (z[i, c] - top) - rest


def log_sum_exp(const double[:, ::1] z, double[::1] out, Py_ssize_t first, Py_ssize_t last):
    """Set out[first:last] to the log of the sum of the exponentials of those rows."""
    cdef Py_ssize_t i, c, k = z.shape[1]
    cdef double[::1] p = np.empty(k)
    cdef double top, rest
    with nogil:
        for i in range(first, last):
            rest = simd.softmax(&z[i, 0], k, &p[0], &top)
            out[i] = top + log1p(rest) if isfinite(top) else top
            for c in range(0 if isfinite(top) else k):
                out[i] = z[i, c] if isnan(z[i, c]) else out[i]
