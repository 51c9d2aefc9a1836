"""Dual coordinate ascent: the exact step in a row's distribution, and the move of the centre.

Row i holds a distribution α, stored as errors α − y. Moving it by Δ moves the weights by
−t·cost·x Δ', and so the row's own scores z by −q Δ, where q = t·cost·‖x‖². The best α is the
link's value at the scores v that result, so v solves  v + q·link(v) = z + q·α.

An example's candidates take the same step. Their scores move each other, so q is then a bound.
"""

cimport cython
from libc.math cimport INFINITY, copysign, fabs, log1p
from libc.string cimport memset

from .simd cimport prefetch, prefetch_bytes, simd

import numpy as np

from ..arrays import aligned_zeros

# A Newton step in v shorter than this ends a row's solve; its error is a tenth of its length.
# A longer one is cut to log(1 + length), the way that exp's curvature would cut it.
cdef double SHORT_STEP = 0.2
cdef int MOST_STEPS = 50

ROW = np.dtype(
    [("cost", "f8"), ("squared_norm", "f8")]
    + [(name, "f4") for name in ("logit", "gap", "stiffness", "loss")]
)


def new_rows(const double[::1] cost, const double[::1] squared_norms):
    """Return the rows' records, before any visit."""
    array = aligned_zeros(4 * cost.shape[0]).view(ROW)
    cdef Row[::1] rows = array
    cdef Py_ssize_t i
    with nogil:
        for i in range(rows.shape[0]):
            rows[i] = Row(cost[i], squared_norms[i], INFINITY, 0, 0, 0)
    return array


def totals(const Row[::1] rows):
    """Return the sums of cost × gap, cost × loss and stiffness², and the rows with any cost."""
    cdef double gap = 0, loss = 0, squares = 0
    cdef Py_ssize_t i, counted = 0
    with nogil:
        for i in range(rows.shape[0]):
            gap += rows[i].cost * rows[i].gap
            loss += rows[i].cost * rows[i].loss
            squares += <double>rows[i].stiffness * rows[i].stiffness
            counted += rows[i].cost > 0
    return gap, loss, squares, counted


cdef inline void note_move(Row* row, double squared, double variances, double q) noexcept nogil:
    """Estimate the gap that a visit closed, from its squared move and α's two variances."""
    row.gap = min(squared * (q + 1 / (variances + 1e-300)), 1e6)


@cython.final
cdef class Steps:
    """One shard's rows in a round. `norms` is None unless their squared norms differ by outcome.

    A step takes a row's scores, and gives the factors on x by which the weights are to move. It
    starts fetching the record of the row that is listed `ahead` places on.
    """

    def __init__(self, link, rows, norms, errors, t, bias):
        self.link, self.rows, self.norms, self.errors = link, rows, norms, errors
        self.t, self.bias, self.k = t, bias, len(bias)

    cdef void announce(self, Py_ssize_t i) noexcept nogil:
        """Start loading what this row's step will need."""
        prefetch(&self.rows[i])
        prefetch_bytes(&self.errors[i, 0], self.k * sizeof(double))
        if self.link.labels is not None:
            prefetch(&self.link.labels[i])
        if self.norms is not None:
            prefetch_bytes(&self.norms[i, 0], self.k * sizeof(double))

    cdef void binary(
        self, const Py_ssize_t* picks, Py_ssize_t count, Py_ssize_t ahead, const double* z,
        double* moves,
    ) noexcept nogil:
        """Solve several rows side by side, as each one alone would wait on its exponentials."""
        # In terms of the label that y makes less likely, whose probability p is accurate when tiny.
        cdef double[MOST_AT_ONCE] sign, least, q, target, v, p, odds, steps
        cdef int[MOST_AT_ONCE] pending
        cdef bint[MOST_AT_ONCE] far
        cdef double y, own, before, step, variance
        cdef double[2] either  # indexed, where a branch would be a coin toss
        cdef Py_ssize_t a, i, j, n, _
        cdef Row* row
        for a in range(count):
            self.announce(picks[a + ahead])
            i, row = picks[a], &self.rows[picks[a]]
            y = self.link.distributions[i, 0] if self.link.labels is None else self.link.labels[i]
            sign[a] = copysign(1, 0.5 - y)
            least[a] = 0.5 - 0.5 * sign[a] + sign[a] * y
            own = sign[a] * (z[a] if self.link.offset is None else z[a] + self.link.offset[i, 0])
            q[a] = self.t * row.cost * (row.squared_norm + self.bias[0])
            target[a] = own + q[a] * (least[a] + sign[a] * self.errors[i, 0])
            either[0], either[1] = own, row.logit
            v[a] = either[fabs(own - row.logit) < 1]
            odds[a], pending[a], far[a] = -v[a], a, True
        n = count
        for _ in range(MOST_STEPS, -1, -1):
            simd.exp(odds, n)
            i, n = n, 0
            for j in range(i):
                p[pending[j]], pending[n] = 1 / (1 + odds[j]), pending[j]
                n += far[j]
            if not (n and _):
                break
            for j in range(n):
                a = pending[j]
                steps[j] = (target[a] - v[a] - q[a] * p[a]) / (1 + q[a] * p[a] * (1 - p[a]))
                odds[j] = fabs(steps[j])
            simd.log1p(odds, n)
            for j in range(n):
                far[j] = not fabs(steps[j]) < SHORT_STEP
                either[0], either[1] = steps[j], copysign(odds[j], steps[j])
                v[pending[j]] += either[far[j]]
                odds[j] = -v[pending[j]]
        for a in range(count):
            i, row = picks[a], &self.rows[picks[a]]
            before = least[a] + sign[a] * self.errors[i, 0]  # read afresh, as a row may come twice
            step, variance = p[a] - before, p[a] * (1 - p[a])
            row.logit, row.stiffness, row.loss = v[a], q[a] * variance, p[a] * (1 + p[a])
            note_move(row, step * step, variance + before * (1 - before), q[a])
            self.errors[i, 0] = sign[a] * (p[a] - least[a])
            moves[a] = -self.t * row.cost * sign[a] * step

    cdef void multinomial(
        self, const Py_ssize_t* pick, Py_ssize_t ahead, double* v, double* moves, double* scratch
    ) noexcept nogil:
        """Solve one row."""
        self.announce(pick[ahead])
        self.softmax(pick[0], pick[0] * self.k, self.k, v, moves, scratch)

    cdef void softmax(
        self, Py_ssize_t i, Py_ssize_t at, Py_ssize_t k, double* v, double* moves, double* scratch
    ) noexcept nogil:
        """Solve example i, whose k outcomes start at that place among all. `scratch` holds 5 k."""
        cdef Py_ssize_t c, label = 0  # the likeliest outcome of the target y
        cdef Row* row = &self.rows[i]
        cdef double* errors = &self.errors[0, 0] + at
        cdef double* p = scratch
        cdef double* q = scratch + k
        cdef double* target = scratch + 2 * k
        cdef double* step = scratch + 3 * k
        cdef double* one_hot = scratch + 4 * k  # zeros between steps, if the targets are labels
        cdef const double* y = one_hot
        cdef const double* norms = NULL
        cdef const double* bias = NULL
        cdef double reach = self.t * row.cost, norm = row.squared_norm, top, length, before, after
        if self.norms is not None:
            norms = &self.norms[0, 0] + at
        if self.k > 1:
            bias = &self.bias[0]
        if self.link.labels is not None:
            label = self.link.labels[i]
        else:
            y = &self.link.distributions[0, 0] + at
            for c in range(k):
                label = c if y[c] > y[label] else label
        one_hot[label] = 1
        if self.link.offset is not None:
            simd.axpy(1, &self.link.offset[0, 0] + at, v, k)
        for c in range(k):
            q[c] = reach * ((norms[c] if norms else norm) + (bias[c] if bias else 0))
        for c in range(k):
            target[c] = v[c] + q[c] * (errors[c] + y[c])
        before = (1 - y[label]) - errors[label]
        for _ in range(MOST_STEPS):
            simd.softmax(v, k, p, &top)
            length = simd.softmax_newton(v, p, target, q, k, step)
            if length < SHORT_STEP:
                break
            simd.axpy(log1p(length) / length, step, v, k)
        else:
            memset(step, 0, k * sizeof(double))
        row.stiffness = q[label] * simd.softmax_move(p, step, y, k, errors)
        after = (1 - y[label]) - errors[label]
        row.loss = after * (1 + after)
        note_move(
            row, 0.5 * simd.dot(step, step, k), after * (1 - after) + before * (1 - before),
            2 * q[label],
        )
        one_hot[label] = 0
        for c in range(k):
            moves[c] = -reach * step[c]


def recentre(
    double[:, :] w, double[:, :] centre, double[:, :] previous, const double[:] l2,
    double t, double new_t, double momentum,
):
    """Move the centre c to w and beyond, and keep w = c + t·(v − l2·c) true for a new t.

    The objective's gradient is about l2·w − v. Return the gap that it stands for, and its product
    with the move from the previous w.
    """
    cdef Py_ssize_t j, c
    cdef double gap = 0, uphill = 0, inverse = 1 / t, v, now, ahead, slope
    with nogil:
        for j in range(w.shape[0]):
            for c in range(w.shape[1]):
                now = w[j, c]
                v = l2[j] * centre[j, c] + (now - centre[j, c]) * inverse
                slope = l2[j] * now - v
                gap += slope * slope
                uphill += slope * (now - previous[j, c])
                ahead = now + momentum * (now - previous[j, c])
                previous[j, c], centre[j, c] = now, ahead
                w[j, c] = ahead + new_t * (v - l2[j] * ahead)
    return 0.5 * gap, uphill
