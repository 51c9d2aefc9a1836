"""Putting a Hessian together from weighted Gram matrices.

A softmax's diag p − p p' is the sum over pairs a < b of pₐ p_b (eₐ − e_b)(eₐ − e_b)'. Built that
way nothing cancels, and the result is positive semi-definite to rounding.
"""

from .links cimport Link

import numpy as np


def pair_weights(Link link, const double[:, ::1] errors, const Py_ssize_t[:, ::1] pairs):
    """Return cost · pₐ p_b for each row and each pair (a, b) of classes."""
    array = np.empty((errors.shape[0], pairs.shape[0]))
    cdef double[:, ::1] out = array
    cdef double[::1] p = np.empty(link.width)
    cdef Py_ssize_t i, c
    with nogil:
        for i in range(errors.shape[0]):
            link.targets(i, 1, &p[0])
            for c in range(link.width):
                p[c] += errors[i, c]
            for c in range(pairs.shape[0]):
                out[i, c] = link.cost[i] * p[pairs[c, 0]] * p[pairs[c, 1]]
    return array


def add_pairs(
    const double[:, :, :] halves, const Py_ssize_t[:, ::1] pairs, const Py_ssize_t[:, ::1] places,
    double[:, ::1] out,
):
    """Add each pair's Gram matrix, whose upper half is given, times (eₐ − e_b)(eₐ − e_b)'.

    places[c, j] is the parameter of class c and feature j, or −1 if there is none.
    """
    cdef Py_ssize_t pair, j, m, side, own, other, row
    cdef double value
    with nogil:
        for pair in range(pairs.shape[0]):
            for side in range(2):
                own, other = pairs[pair, side], pairs[pair, 1 - side]
                for j in range(places.shape[1]):
                    row = places[own, j]
                    for m in range(places.shape[1] if row >= 0 else 0):
                        value = halves[pair, min(j, m), max(j, m)]
                        if places[own, m] >= 0:
                            out[row, places[own, m]] += value
                        if places[other, m] >= 0:
                            out[row, places[other, m]] -= value
