"""Loops over parameter vectors.

NumPy would make temporaries of millions of weights, and its BLAS would wake threads that then
spin against ours.
"""

from libc.math cimport fabs, isnan

from .simd cimport simd


def dot(const double[::1] x, const double[::1] y):
    """Return the inner product."""
    cdef double total
    with nogil:
        total = simd.dot(&x[0], &y[0], x.shape[0])
    return total


def axpy(double a, const double[::1] x, double[::1] y):
    """Add a·x to y."""
    with nogil:
        simd.axpy(a, &x[0], &y[0], x.shape[0])


def drain(double[::1] x, double[::1] y, Py_ssize_t first, Py_ssize_t last):
    """Add that stretch of x to y's, and leave zeros in its place."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(first, last):
            y[i] += x[i]
            x[i] = 0


def remove_row_means(double[:, :] x):
    """Make each row sum to zero."""
    cdef Py_ssize_t j, c, k = x.shape[1]
    cdef double mean
    with nogil:
        for j in range(x.shape[0]):
            mean = 0
            for c in range(k):
                mean += x[j, c]
            mean /= k
            for c in range(k):
                x[j, c] -= mean


def largest_relative_step(
    const double[:, :] gradient,
    const double[:, :] curvature,
    const double[:, :] weights,
    const double[:] scale,
):
    """Return the largest |g| / (h · max(|w|, 1 / scale)), given a scale for each row."""
    cdef Py_ssize_t j, c
    cdef double largest = 0, push, hold, reach
    with nogil:
        for j in range(weights.shape[0]):
            for c in range(weights.shape[1]):
                push = fabs(gradient[j, c]) * scale[j]
                reach = fabs(weights[j, c]) * scale[j]
                hold = curvature[j, c] * (reach if reach > 1 else 1)
                if push > largest * hold or isnan(push):
                    largest = push / hold
    return largest
