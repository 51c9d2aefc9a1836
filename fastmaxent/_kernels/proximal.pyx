"""Loops over the weights for an L1 penalty, whose strength `l1` may differ by weight."""

from libc.math cimport copysign, fabs


def norm(const double[:] l1, const double[::1] w):
    """Return Σ l1 · |w|."""
    cdef Py_ssize_t j
    cdef double total = 0
    with nogil:
        for j in range(l1.shape[0]):
            total += l1[j] * fabs(w[j])
    return total


def slope(const double[:] l1, const double[::1] g, const double[::1] w, const double[::1] moved):
    """Return <g, moved − w> plus the change in the L1 penalty, which covers the first weights."""
    cdef Py_ssize_t j
    cdef double total = 0
    with nogil:
        for j in range(w.shape[0]):
            if moved[j] != w[j]:
                total += g[j] * (moved[j] - w[j])
                if j < l1.shape[0]:
                    total += l1[j] * (fabs(moved[j]) - fabs(w[j]))
    return total


def add_least_subgradient(const double[:] l1, const double[::1] w, double[::1] g):
    """Add to the gradient g whichever subgradient of the penalty brings it nearest to zero."""
    cdef Py_ssize_t j
    with nogil:
        for j in range(l1.shape[0]):
            if w[j] != 0:
                g[j] += copysign(l1[j], w[j])
            else:
                g[j] = copysign(fabs(g[j]) - l1[j], g[j]) if fabs(g[j]) > l1[j] else 0


def excess(const double[:] strengths, double l1, const double[::1] v):
    """Return the largest |v| / s, and Σ max(|v| − l1·s, 0)² / s, over the strengths s above 0."""
    cdef Py_ssize_t j
    cdef double largest = 0, squares = 0, over
    with nogil:
        for j in range(strengths.shape[0]):
            if strengths[j] > 0:
                over = fabs(v[j]) - l1 * strengths[j]
                if fabs(v[j]) > largest * strengths[j]:
                    largest = fabs(v[j]) / strengths[j]
                if over > 0:
                    squares += over * over / strengths[j]
    return largest, squares
