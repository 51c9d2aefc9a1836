"""Dual coordinate ascent: the exact step in a row's distribution, and the move of the centre.

Row i holds a distribution α, stored as errors α − y. Moving it by Δ moves the weights by
−t·cost·x Δ', and so the row's own scores z by −q Δ, where q = t·cost·‖x‖². The best α is the
link's value at the scores v that result, so v solves  v + q·link(v) = z + q·α.

An example's candidates take the same step. Their scores move each other, so q is then a bound.
"""

cimport cython
from libc.math cimport INFINITY, copysign, fabs, log1p
from libc.string cimport memcpy, memset

from .simd cimport fm_visit, prefetch, prefetch_bytes, simd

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

    A step replaces a row's scores z by the factors on x by which the weights are to move.
    """

    def __init__(self, link, rows, norms, errors, t, bias):
        self.link, self.rows, self.norms, self.errors = link, rows, norms, errors
        self.t, self.bias, self.k = t, bias, len(bias)
        self.one_hot = np.eye(1, 2 * self.k + 1, self.k)[0]

    def copy(self):
        """Return steps of the same rows, which keep records and errors of their own."""
        rows, errors = np.asarray(self.rows.base).copy(), np.array(self.errors)
        return Steps(self.link, rows, self.norms, errors, self.t, self.bias)

    cdef void announce(self, Py_ssize_t i) noexcept nogil:
        """Start loading what this row's step will need."""
        prefetch(&self.rows[i])
        prefetch_bytes(&self.errors[i, 0], self.k * sizeof(double))
        if self.link.labels is not None:
            prefetch(&self.link.labels[i])
        if self.norms is not None:
            prefetch_bytes(&self.norms[i, 0], self.k * sizeof(double))

    cdef void binary(self, const Py_ssize_t* picks, Py_ssize_t count, double* z) noexcept nogil:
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
            z[a] = -self.t * row.cost * sign[a] * step

    cdef void softmax(
        self, Py_ssize_t i, Py_ssize_t at, Py_ssize_t k, double* z, double* scratch
    ) noexcept nogil:
        """Solve example i, whose k outcomes start at that place among all."""
        cdef Py_ssize_t c, room = (k + 7) & ~7, label = 0  # the likeliest outcome of the target y
        cdef Row* row = &self.rows[i]
        cdef double* v = scratch + 3 * room
        cdef double* extra = scratch + 4 * room
        cdef double length, variance, squared, before, after
        cdef fm_visit x = fm_visit(
            k, self.t * row.cost, row.squared_norm, &self.bias[0], z, NULL,
            &self.errors[0, 0] + at, scratch, scratch + room, scratch + 2 * room,
        )
        if self.norms is not None:
            x.norm, x.extra = 0, extra
            memcpy(extra, &self.norms[0, 0] + at, k * sizeof(double))
            if self.k > 1:
                simd.axpy(1, &self.bias[0], extra, k)
        if self.link.labels is not None:
            label = self.link.labels[i]
            x.y = &self.one_hot[k - label]
        else:
            x.y = &self.link.distributions[0, 0] + at
            for c in range(k):
                label = c if x.y[c] > x.y[label] else label
        if self.link.offset is not None:
            simd.axpy(1, &self.link.offset[0, 0] + at, z, k)

        before, length = (1 - x.y[label]) - x.errors[label], simd.softmax_newton(&x, z)
        for c in range(MOST_STEPS):
            if length < SHORT_STEP:
                break
            if c == 0:
                memcpy(v, z, k * sizeof(double))
            simd.axpy(log1p(length) / length, x.step, v, k)
            length = simd.softmax_newton(&x, v)
        else:
            memset(x.step, 0, room * sizeof(double))
        squared = simd.softmax_move(&x, z, &variance)

        cdef double q = x.reach * (x.norm + x.extra[label])
        after = (1 - x.y[label]) - x.errors[label]
        row.stiffness, row.loss = q * variance, after * (1 + after)
        note_move(row, squared / 2, after * (1 - after) + before * (1 - before), 2 * q)


def scratch_size(Py_ssize_t k):
    """Count the doubles that solving an example of k outcomes works in."""
    return 5 * (k + 7)


def recentre(
    cython.floating[:, :] w, double[:, :] centre, double[:, :] previous, const double[:] l2,
    double t, double new_t, double momentum, double[::1] sums, Py_ssize_t first, Py_ssize_t last,
):
    """Move the centre c to w and beyond, and keep w = c + t·(v − l2·c) true for a new t.

    The objective's gradient is about l2·w − v. Add to `sums`, over those rows of the tables, the
    gap that it stands for and its product with the move from the previous w.
    """
    cdef Py_ssize_t j, c
    cdef double gap = 0, uphill = 0, inverse = 1 / t, v, now, moved, ahead, slope, strength
    with nogil:
        for j in range(first, last):
            strength = l2[j]
            for c in range(w.shape[1]):
                now = w[j, c]
                v = strength * centre[j, c] + (now - centre[j, c]) * inverse
                slope, moved = strength * now - v, now - previous[j, c]
                gap += slope * slope
                uphill += slope * moved
                ahead = now + momentum * moved
                previous[j, c], centre[j, c] = now, ahead
                w[j, c] = ahead + new_t * (v - strength * ahead)
    sums[0] += 0.5 * gap
    sums[1] += uphill
