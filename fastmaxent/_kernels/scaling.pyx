"""The equations of iterative scaling. Each weight w moves by the root δ of

    Σₜ massₜ · exp(δ · levelₜ) + l2 · (w + δ) = observed.

The left side is convex and rising, so Newton's step never overshoots a root that lies below. One
that lies above is approached by log(1 + top · step) / top, which cannot overshoot either, where
`top` is the highest level. So each iterate lowers the objective's bound, and none overflows.
"""

from libc.math cimport fabs, log1p
from libc.stdint cimport int32_t, uint8_t

from .simd cimport fm_row, prefetch, simd
from .sparse cimport SparseRows, index_at, value_at

import numpy as np

cdef enum:
    BATCH = 256  # equations solved side by side, so that exp runs on whole vectors
    MOST_STEPS = 100

# After a step that moves no score by more than this, the error is about its square.
cdef double TOLERANCE = 1e-7
# How far scores fall when the root is −∞: no penalty, and nothing observed.
cdef double LARGEST_FALL = 5


cdef inline double safe_step(double excess, double slope, double top) noexcept nogil:
    """Return top × the step, from the equation's left side minus its right, and its derivative."""
    cdef double step = -top * excess / (slope + 1e-300)
    if step > 1:
        return log1p(min(step, 1e300))
    return step / (1 + 0.25 * (step + fabs(step)))  # under log1p(step), if that is positive


def solve_at_one_level(
    const double[::1] gradient, const double[::1] observed, const double[::1] l2, double level,
    const double[::1] w, double[::1] out, Py_ssize_t first, Py_ssize_t last,
):
    """Set out = w + δ, where each equation has one term. Its mass follows from the gradient.

    With no penalty δ = log(observed / mass) / level.
    """
    cdef double[BATCH] mass, goal, stiffness, moved, grown
    cdef double step, largest
    cdef bint free
    cdef Py_ssize_t count, i, j
    with nogil:
        while first < last:
            count, free = min(<Py_ssize_t>BATCH, last - first), False
            for i in range(count):
                j = first + i
                stiffness[i], goal[i] = l2[j] / level, observed[j] - l2[j] * w[j]
                mass[i], grown[i] = max(goal[i] + gradient[j], 0.0), 1
                moved[i] = 0  # level × δ
                if l2[j] == 0:
                    free = True
                    moved[i] = max(gradient[j] / goal[i], 1e-15 - 1) if goal[i] > 0 else 0
            if free:
                simd.log1p(moved, count)
                for i in range(count):
                    if stiffness[i] == 0:
                        moved[i] = -LARGEST_FALL if goal[i] <= 0 < mass[i] else -moved[i]
                        mass[i] = goal[i] = 0
            for _ in range(MOST_STEPS):
                largest = 0
                for i in range(count):
                    grown[i] *= mass[i]
                    step = safe_step(
                        grown[i] + stiffness[i] * moved[i] - goal[i], grown[i] + stiffness[i], 1
                    )
                    grown[i] = moved[i] = moved[i] + step
                    largest = max(largest, fabs(step))
                if largest <= TOLERANCE:
                    break
                simd.exp(grown, count)
            for i in range(count):
                out[first + i] = w[first + i] + moved[i] / level
            first += count


cdef struct Equation:
    Py_ssize_t weight, begin, end  # its place among the weights, and its terms
    double l2, goal, top, delta


def solve_by_columns(
    SparseRows columns, const Py_ssize_t[::1] starts, const int32_t[::1] outputs,
    const Py_ssize_t[::1] places, const double[:, ::1] mass, const uint8_t[:, :] bins,
    const double[::1] levels, const double[::1] observed, const double[::1] l2,
    const double[::1] w, double[::1] out, Py_ssize_t first, Py_ssize_t last,
):
    """Set out = w + δ for the weights of some columns, each a row of `columns`.

    Column j has weights places[at] for outputs[at], with `at` in starts[j]:starts[j + 1]. An entry
    x in row i adds x · mass[i, output] to the term at levels[bins[i, output]].
    """
    cdef Py_ssize_t n_levels = levels.shape[0], k = mass.shape[1]
    cdef double[:, ::1] terms = np.empty((3, BATCH * n_levels)), sums = np.zeros((k, n_levels))
    cdef Equation[BATCH] batch
    cdef Equation* equation
    cdef Py_ssize_t j, t, i, at, c, level, n = 0, n_terms = 0
    cdef fm_row x
    cdef double value
    with nogil:
        for j in range(first, last):
            x = columns.row(j)
            for t in range(x.length):
                prefetch(&mass[index_at(x, min(t + 16, x.length - 1)), 0])
                i, value = index_at(x, t), value_at(x, t)
                for at in range(starts[j], starts[j + 1]):
                    c = outputs[at]
                    sums[c, bins[i, c]] += value * mass[i, c]
            for at in range(starts[j], starts[j + 1]):
                c, i, equation = outputs[at], places[at], &batch[n]
                equation[0] = Equation(i, n_terms, 0, l2[i], 0, 0, 0)
                equation.goal = observed[i] - equation.l2 * w[i]
                # A short column's entries name the few levels that it can have.
                for t in range(min(x.length, n_levels)):
                    level = bins[index_at(x, t), c] if x.length < n_levels else t
                    if sums[c, level] > 0:
                        terms[0, n_terms], terms[1, n_terms] = sums[c, level], levels[level]
                        equation.top = max(equation.top, levels[level])
                        n_terms += 1
                    sums[c, level] = 0
                equation.end, n = n_terms, n + 1
                if n == BATCH:
                    solve_batch(batch, n, &terms[0, 0], &terms[1, 0], &terms[2, 0], &w[0], &out[0])
                    n = n_terms = 0
        solve_batch(batch, n, &terms[0, 0], &terms[1, 0], &terms[2, 0], &w[0], &out[0])


cdef void solve_batch(
    Equation* batch, Py_ssize_t n, const double* masses, const double* levels, double* grown,
    const double* w, double* out,
) noexcept nogil:
    """Run Newton's method on n equations, dropping each as it converges."""
    cdef Py_ssize_t iteration, e, t, at, left, filled
    cdef double total, slope, term, step
    cdef Equation q
    for iteration in range(MOST_STEPS):
        at = left = filled = 0
        for e in range(n):
            q, total, slope = batch[e], 0, 0
            for t in range(q.begin, q.end):
                term = masses[t] * grown[at] if iteration else masses[t]
                total, slope, at = total + term, slope + term * levels[t], at + 1
            if q.begin == q.end:
                step, q.delta = 0, q.goal / q.l2 if q.l2 else 0
            elif q.l2 == 0 and q.goal <= 0:
                step, q.delta = 0, -LARGEST_FALL / q.top
            else:
                step = safe_step(total + q.l2 * q.delta - q.goal, slope + q.l2, q.top)
                q.delta += step / q.top
            out[q.weight] = w[q.weight] + q.delta
            if fabs(step) > TOLERANCE:
                batch[left], left = q, left + 1
                for t in range(q.begin, q.end):
                    grown[filled], filled = min(q.delta * levels[t], 700.0), filled + 1
        n = left
        if n == 0:
            return
        simd.exp(grown, filled)
