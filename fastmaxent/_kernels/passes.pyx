"""The fused pass over the rows: score, link and scatter, a tile at a time while it is in cache."""

from libc.math cimport isfinite
from libc.string cimport memcpy, memset

from .links cimport MOST_ROWS, Link
from .rows cimport Rows, add_to_rows
from .simd cimport simd

import numpy as np

# The most scores in a tile, which keeps it in the first-level cache.
cdef enum:
    MOST_SCORES = 2048


cpdef enum Stage:
    # What becomes of a tile between scoring and scattering.
    IDENTITY  # nothing
    LOSS      # scores become errors; the pass returns the loss
    CURVE     # scores are multiplied by the link's derivative at `errors`
    ENTROPY   # as CURVE, then added to `errors`; the pass returns entropy + <errors, offset>
    VARIANCE  # errors become p (1 − p), and are scattered with the squares of the features


def score(
    Rows X, const double[::1] w, const double[::1] b, double[:, ::1] out,
    Py_ssize_t first, Py_ssize_t last,
):
    """Set out[first:last] to X w + b. Return 0, or NaN if any of those is not finite."""
    cdef Py_ssize_t count, k = out.shape[1]
    cdef double total = 0
    with nogil:
        while first < last:
            count = min(X.tile, last - first)
            X.score(first, count, &w[0], k, &out[first, 0])
            add_to_rows(&b[0], k, count, &out[first, 0])
            total += zero_if_finite(&out[first, 0], count * k)
            first += count
    return total


def fused(
    Rows X, Link link, Stage stage,
    const double[::1] w, const double[::1] b, const double[:, ::1] source,
    const double[:, ::1] errors, double[:, ::1] keep, double[::1] g, double[::1] column_sums,
    Py_ssize_t low, Py_ssize_t high, Py_ssize_t first, Py_ssize_t last,
):
    """Take rows first:last through one pass, and return the stage's total.

    A tile starts as rows of `source`, or else as X w + b. After the stage it is copied to `keep`.
    Then, times each row's cost, its sums are added to `column_sums` and its product with X' to
    columns low:high of g. Any array that is not wanted is None, but g needs `column_sums`.
    A group of rows belongs to the span in which it starts.
    """
    cdef Py_ssize_t k = link.width if source is None else source.shape[1]
    cdef Py_ssize_t tile = min(X.tile, <Py_ssize_t>MOST_ROWS, max(4, MOST_SCORES // k // 4 * 4))
    cdef double[:, ::1] scratch = np.empty((2, (tile + link.largest_group) * k))
    cdef double* z = &scratch[0, 0]
    cdef double* y = &scratch[1, 0]
    cdef double total = 0
    cdef Py_ssize_t count, i
    with nogil:
        first, last = link.boundary(first), link.boundary(last)
        while first < last:
            count = link.boundary(min(first + tile, last)) - first
            if source is not None:
                memcpy(z, &source[first, 0], count * k * sizeof(double))
            elif w is not None:
                X.score(first, count, &w[0], k, z)
            else:
                memset(z, 0, count * k * sizeof(double))
            if b is not None:
                add_to_rows(&b[0], k, count, z)

            if stage == LOSS:
                if link.offset is not None:
                    simd.axpy(1, &link.offset[first, 0], z, count * k)
                total += link.loss(first, count, z)
            elif stage != IDENTITY:
                link.targets(first, count, y)
            if stage == CURVE or (stage == ENTROPY and (w is not None or b is not None)):
                link.curve(first, count, y, &errors[first, 0], z)
            if stage == ENTROPY:
                simd.axpy(1, &errors[first, 0], z, count * k)
                total += link.entropy(first, count, y, z)
                if link.offset is not None:
                    for i in range(first, first + count):
                        total += link.cost[i] * simd.dot(&link.offset[i, 0], z + (i - first) * k, k)
            elif stage == VARIANCE:
                for i in range(count * k):
                    z[i] = (y[i] + z[i]) * ((1 - y[i]) - z[i])

            if keep is not None:
                memcpy(&keep[first, 0], z, count * k * sizeof(double))
            if column_sums is not None:
                weigh_rows(&link.cost[first], k, count, z, &column_sums[0])
            if g is not None:
                X.scatter(first, count, z, k, &g[0], stage == VARIANCE, low, high)
            first += count
    return total


cdef double zero_if_finite(const double* z, Py_ssize_t n) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(0 if isfinite(simd.dot(z, z, n)) else n):
        total += 0 * z[i]
    return total


cdef void weigh_rows(
    const double* cost, Py_ssize_t k, Py_ssize_t count, double* z, double* sums
) noexcept nogil:
    """Multiply each row of z by its cost, and add it to sums."""
    cdef Py_ssize_t i, c
    if k == 1:
        sums[0] += simd.dot(cost, z, count)
        for i in range(count):
            z[i] *= cost[i]
        return
    for i in range(count):
        for c in range(k):
            z[i * k + c] *= cost[i]
            sums[c] += z[i * k + c]
