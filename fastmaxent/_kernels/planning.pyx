"""Choosing the rows of a round of dual ascent, and measuring how alike they are."""

from libc.math cimport isfinite, sqrt
from libc.stdint cimport int64_t, uint64_t

from .dual cimport Row
from .rows cimport Rows
from .simd cimport simd

import numpy as np

cdef double GOLDEN_RATIO = 0.6180339887498949


cdef inline Py_ssize_t draw(uint64_t* state, Py_ssize_t n) noexcept nogil:
    """Return a number from range(n), by the SplitMix64 generator."""
    state[0] += 0x9e3779b97f4a7c15ULL
    cdef uint64_t x = (state[0] ^ (state[0] >> 30)) * 0xbf58476d1ce4e5b9ULL
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebULL
    return <Py_ssize_t>(<int64_t>(x >> 11) * 2.0 ** -53 * n)


def plan(const Row[::1] rows, Py_ssize_t first, Py_ssize_t last, Py_ssize_t number, uint64_t seed):
    """Return the visits to rows first:last in the round of this number, shuffled; one at least.

    Round 0 visits each once. Later a row's rate of visits is a floor, plus shares in proportion
    to its stiffness and to the root of its gap. Fractions are rounded by a phase that advances
    with the round, so no row waits long.
    """
    cdef double floor = 0.4, by_gap = 0.4, by_stiffness = 0.25, most = 64
    cdef double gaps = 1e-300, stiffness = 0, rate, phase = number * floor
    cdef Py_ssize_t n = last - first, size = 0, i, j, visits
    cdef Py_ssize_t room = int(n * (1 + floor + by_gap + by_stiffness)) + 1
    array = np.empty(room + 2, np.intp)
    cdef Py_ssize_t[::1] order = array
    with nogil:
        for i in range(first, last):
            gaps += sqrt(rows[i].cost * rows[i].gap)
            stiffness += rows[i].stiffness
        by_gap *= n / gaps
        by_stiffness *= n / max(stiffness, 0.1 * n)
        if not (number and isfinite(gaps + stiffness)):
            floor = most = 1
        for i in range(first, last):
            phase += GOLDEN_RATIO
            rate = by_gap * sqrt(rows[i].cost * rows[i].gap) + by_stiffness * rows[i].stiffness
            rate = floor + (min(rate, most - floor) if rate > 0 else 0)
            visits = <Py_ssize_t>(rate + (phase - <Py_ssize_t>phase)) * (rows[i].cost > 0)
            visits = min(visits, room - size)  # whatever the records hold
            order[size] = order[size + 1] = i  # so that the usual counts need no branch
            for j in range(2, visits):
                order[size + j] = i
            size += visits
        for i in range(size - 1, 0, -1):
            j = draw(&seed, i + 1)
            order[i], order[j] = order[j], order[i]
    return array[:max(size, 1)]


def coupling(
    Rows X, const Row[::1] rows, const Py_ssize_t[::1] picks, double t, double bias,
    double steepness, double[::1] zeros,
):
    """Bound the top eigenvalue of some rows' interactions, over the number of others that each has.

    `steepness` is the least curvature of a row's entropy. `zeros` has one for each column.
    """
    cdef Py_ssize_t m = picks.shape[0], a, b, power
    cdef double[:, :, ::1] powers = np.zeros((3, m, m))
    cdef double[::1] scales = np.empty(m)
    cdef double plus = 1, minus = -1, reach, product
    with nogil:
        for a in range(m):
            reach = t * rows[picks[a]].cost
            scales[a] = sqrt(reach / (steepness + reach * (rows[picks[a]].squared_norm + bias)))
            X.scatter(picks[a], 1, &plus, 1, &zeros[0], False, 0, X.n_columns)
            for b in range(a):
                X.score(picks[b], 1, &zeros[0], 1, &product)
                powers[0, a, b] = powers[0, b, a] = (product + bias) * scales[a] * scales[b]
            X.scatter(picks[a], 1, &minus, 1, &zeros[0], False, 0, X.n_columns)
        # The eighth root of the trace of the eighth power. LAPACK would wake BLAS's threads.
        for power in range(2):
            for a in range(m):
                for b in range(a + 1):
                    product = simd.dot(&powers[power, a, 0], &powers[power, b, 0], m)
                    powers[power + 1, a, b] = powers[power + 1, b, a] = product
    return sqrt(sqrt(sqrt(simd.dot(&powers[2, 0, 0], &powers[2, 0, 0], m * m)))) / (m - 1)
