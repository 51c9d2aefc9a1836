"""Dual coordinate ascent: the exact step in one row's distribution, and the sweep over rows.

Row i holds a distribution α, stored as errors α − y. Moving it by Δ moves the weights by
−t·cost·x Δ', and so the row's own scores z by −q Δ, where q = t·cost·‖x‖². The best α is the
link's value at the scores v that result, so v solves  v + q·link(v) = z + q·α.
"""

cimport cython
from libc.math cimport INFINITY, copysign, exp, fabs, isfinite, log1p, sqrt
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memset

from .links cimport Link
from .rows cimport LOOKAHEAD, Rows
from .simd cimport prefetch, prefetch_bytes, simd

import numpy as np

from ..arrays import aligned_zeros
from .dense import DenseRows

# A Newton step in v shorter than this ends a row's solve; its error is a tenth of its length.
# A longer one is cut to log(1 + length), the way that exp's curvature would cut it.
cdef double SHORT_STEP = 0.2
cdef int MOST_STEPS = 50
cdef double GOLDEN_RATIO = 0.6180339887498949


# What a visit needs to know of a row, side by side so that one cache line brings it. The last four
# date from the row's last visit, and only steer the solver, so single precision serves.
cdef struct Row:
    double cost, squared_norm
    float logit      # binary rows only: v, for the less likely label
    float gap        # an estimate of the row's share of the duality gap, over its cost
    float stiffness  # q times the variance of α: how far other rows' visits unsettle it
    float loss       # roughly, the cross-entropy of α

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


cdef inline void binary_step(
    Row* row, double y, double q, double* z, double* errors
) noexcept nogil:
    """Solve one row, and replace its score by the change in its errors."""
    # In terms of the label that y makes less likely, whose probability a is accurate when tiny.
    cdef double sign = copysign(1, 0.5 - y), least = 0.5 - 0.5 * sign + sign * y
    cdef double before = least + sign * errors[0], own = sign * z[0]
    cdef double v = row.logit, a = before, target = own + q * before, step
    if not fabs(own - v) < 1:
        v = own
        a = 1 / (1 + exp(-v))
    for _ in range(MOST_STEPS):
        step = (target - v - q * a) / (1 + q * a * (1 - a))
        v += step if fabs(step) < SHORT_STEP else copysign(log1p(fabs(step)), step)
        a = 1 / (1 + exp(-v))
        if fabs(step) < SHORT_STEP:
            break
    row.logit, row.stiffness, row.loss = v, q * a * (1 - a), a * (1 + a)
    note_move(row, (a - before) * (a - before), a * (1 - a) + before * (1 - before), q)
    errors[0], z[0] = sign * (a - least), sign * (a - before)


cdef inline void multinomial_step(
    Row* row, const double* y, Py_ssize_t label, const double* q, Py_ssize_t k, double* v,
    double* errors, double* step, double* scratch,
) noexcept nogil:
    """Solve one row from its scores v, and set `step` to the change in its errors.

    `label` is the likeliest class of its target y.
    """
    cdef double* p = scratch
    cdef double* target = scratch + k
    cdef double top, length, before = (1 - y[label]) - errors[label], after, variances
    cdef Py_ssize_t c
    for c in range(k):
        target[c] = v[c] + q[c] * (errors[c] + y[c])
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
    variances = after * (1 - after) + before * (1 - before)
    note_move(row, 0.5 * simd.dot(step, step, k), variances, 2 * q[label])


# What all visits of a sweep share. Each intercept b is a feature whose squared value is its `bias`.
cdef struct Shared:
    Py_ssize_t k
    double t
    double* w
    double* b
    const double* bias
    double* one_hot  # zeros, between visits
    double* scratch


cdef class Tour:
    """Visits to one shard's rows in a given order, a row at each turn.

    Scores come from X, and weights move along the rows of `pushed`, which is X with its columns
    damped. `norms` is None unless the rows' squared norms differ by class.
    """

    cdef Rows X, pushed
    cdef Link link
    cdef Row[::1] rows
    cdef const double[:, ::1] norms
    cdef double[:, ::1] errors
    cdef const Py_ssize_t[::1] order
    cdef readonly Py_ssize_t n_turns

    def __init__(self, X, pushed, link, rows, norms, errors, order):
        self.X, self.pushed, self.link, self.rows = X, pushed, link, rows
        self.norms, self.errors, self.order, self.n_turns = norms, errors, order, len(order)

    cdef void turn(self, Py_ssize_t at, Shared* shared) noexcept nogil:
        cdef Py_ssize_t k = shared.k, i = self.order[at]
        cdef double* z = shared.scratch + 4 * k
        self.announce(at, shared)
        self.X.score(i, 1, shared.w, k, z)
        self.visit(i, z, shared)
        self.pushed.scatter(i, 1, z, k, shared.w, False, 0, self.X.n_columns)

    @cython.final
    cdef inline void announce(self, Py_ssize_t at, Shared* shared) noexcept nogil:
        if at + LOOKAHEAD >= self.order.shape[0]:
            return
        cdef Py_ssize_t later = self.order[at + LOOKAHEAD // 2], size = shared.k * sizeof(double)
        self.X.announce(&self.order[at], shared.w, shared.k)
        prefetch(&self.rows[later])
        prefetch_bytes(&self.errors[later, 0], size)
        if self.link.labels is not None:
            prefetch(&self.link.labels[later])
        if self.norms is not None:
            prefetch_bytes(&self.norms[later, 0], size)

    @cython.final
    cdef inline void visit(self, Py_ssize_t i, double* z, Shared* shared) noexcept nogil:
        """Solve row i and move the intercepts. Replace z = x w by the factors on x of w's move."""
        cdef Py_ssize_t k = shared.k, c, label = 0
        cdef Row* row = &self.rows[i]
        cdef double reach = shared.t * row.cost, norm = row.squared_norm
        cdef double* q = shared.scratch + 2 * k
        cdef double* change = z if k == 1 else shared.scratch + 3 * k
        cdef const double* y = shared.one_hot
        if self.link.labels is not None:
            label = self.link.labels[i]
        else:
            y = &self.link.distributions[i, 0]
            for c in range(k):
                label = c if y[c] > y[label] else label
        if self.link.offset is not None:
            simd.axpy(1, &self.link.offset[i, 0], z, k)
        for c in range(k):
            z[c] += shared.b[c]
            q[c] = reach * ((norm if self.norms is None else self.norms[i, c]) + shared.bias[c])
        if k == 1:
            binary_step(row, label if y == shared.one_hot else y[0], q[0], z, &self.errors[i, 0])
        else:
            shared.one_hot[label] = 1
            multinomial_step(row, y, label, q, k, z, &self.errors[i, 0], change, shared.scratch)
            shared.one_hot[label] = 0
        for c in range(k):
            z[c] = -reach * change[c]
            shared.b[c] += shared.bias[c] * z[c]


cdef class BatchedTour(Tour):
    """The same visits to dense rows, with one trip through the weights for several of them.

    A turn copies its rows into a tile and scores them all. Each row's scores are then brought up
    to date from the moves of those before it, through their inner products.
    """

    cdef Rows tile, pushed_tile
    cdef double[:, ::1] values, pushed_values, scores, products

    def __init__(self, X, pushed, link, rows, norms, errors, order):
        super().__init__(X, pushed, link, rows, norms, errors, order)
        cdef Py_ssize_t k = errors.shape[1], d = self.X.n_columns
        cdef Py_ssize_t size = 4 if k < 20 else 8 if k < 80 else 16  # few beside k
        self.n_turns = (len(order) + size - 1) // size
        self.scores, self.products = np.empty((size, k)), np.empty((size, size))
        values, zeros = aligned_zeros(size * d).reshape(size, d), aligned_zeros(d)
        moves = values if pushed is X else values.copy()
        self.values, self.tile = values, DenseRows(values, zeros)
        self.pushed_values, self.pushed_tile = moves, DenseRows(moves, zeros)

    cdef void turn(self, Py_ssize_t number, Shared* shared) noexcept nogil:
        cdef Py_ssize_t k = shared.k, first = number * self.scores.shape[0], a, before
        cdef Py_ssize_t count = min(self.scores.shape[0], self.order.shape[0] - first)
        cdef double* z = &self.scores[0, 0]
        cdef double* products = &self.products[0, 0]
        for a in range(count):
            self.X.copy(self.order[first + a], &self.values[a, 0])
            if self.pushed is not self.X:
                self.pushed.copy(self.order[first + a], &self.pushed_values[a, 0])
        self.tile.score(0, count, shared.w, k, z)
        self.tile.score(1, count - 1, &self.pushed_values[0, 0], count - 1, products)
        for a in range(count):
            self.announce(first + count + a - 1, shared)
            for before in range(a):
                simd.axpy(products[(a - 1) * (count - 1) + before], z + before * k, z + a * k, k)
            self.visit(self.order[first + a], z + a * k, shared)
        self.pushed_tile.scatter(0, count, z, k, shared.w, False, 0, self.X.n_columns)


def sweep(
    list tours, double[::1] w, double[::1] b, double t, const double[::1] bias,
    Py_ssize_t first, Py_ssize_t last,
):
    """Take turns first:last of the longest tour, and those of the others evenly among them."""
    cdef Py_ssize_t k = b.shape[0], longest = max([each.n_turns for each in tours]), _, m
    cdef double[::1] scratch = np.zeros(6 * k)
    cdef Shared shared = Shared(k, t, &w[0], &b[0], &bias[0], &scratch[5 * k], &scratch[0])
    cdef size_t[::1] addresses = np.array([<size_t><void*><Tour?>each for each in tours], np.uintp)
    # Each tour's next turn, and its progress towards that in units of 1 / longest.
    cdef Py_ssize_t[:, ::1] places = np.array(
        [divmod(each.n_turns * first, longest) for each in tours], np.intp
    )
    cdef void* tour
    with nogil:
        for _ in range(first, last):
            for m in range(addresses.shape[0]):
                tour = <void*>addresses[m]
                places[m, 1] += (<Tour>tour).n_turns
                if places[m, 1] >= longest:
                    (<Tour>tour).turn(places[m, 0], &shared)
                    places[m, 0] += 1
                    places[m, 1] -= longest


cdef inline uint64_t split_mix(uint64_t* state) noexcept nogil:
    """Return the next 64 bits of the SplitMix64 generator."""
    state[0] += 0x9e3779b97f4a7c15ULL
    cdef uint64_t x = (state[0] ^ (state[0] >> 30)) * 0xbf58476d1ce4e5b9ULL
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebULL
    return x ^ (x >> 31)


cdef inline double uniform(uint64_t* state) noexcept nogil:
    return <int64_t>(split_mix(state) >> 11) * 2.0 ** -53


def plan(const Row[::1] rows, Py_ssize_t number, uint64_t seed):
    """Return the rows to visit in the round of this number, shuffled.

    Round 0 visits each once. Later a row's rate of visits is a floor, plus shares in proportion
    to its stiffness and to the root of its gap. Fractions are rounded by a phase that advances
    with the round, so no row waits long.
    """
    cdef double floor = 0.4, by_gap = 0.4, by_stiffness = 0.25, most = 64
    cdef double gaps = 1e-300, stiffness = 0, rate, phase = number * floor
    cdef Py_ssize_t n = rows.shape[0], size = 0, i, j, visits
    array = np.empty(int(n * (1 + floor + by_gap + by_stiffness)) + 3, np.intp)
    cdef Py_ssize_t[::1] order = array
    with nogil:
        for i in range(n):
            gaps += sqrt(rows[i].cost * rows[i].gap)
            stiffness += rows[i].stiffness
        by_gap *= n / gaps
        by_stiffness *= n / max(stiffness, 0.1 * n)
        if not (number and isfinite(gaps + stiffness)):
            floor = most = 1
        for i in range(n):
            phase += GOLDEN_RATIO
            rate = by_gap * sqrt(rows[i].cost * rows[i].gap) + by_stiffness * rows[i].stiffness
            rate = floor + (rate if 0 <= rate < most - floor else most - floor)
            visits = <Py_ssize_t>(rate + (phase - <Py_ssize_t>phase)) * (rows[i].cost > 0)
            order[size] = order[size + 1] = i  # so that the usual counts need no branch
            for j in range(2, visits):
                order[size + j] = i
            size += visits
        for i in range(size - 1, 0, -1):
            j = <Py_ssize_t>(uniform(&seed) * (i + 1))
            order[i], order[j] = order[j], order[i]
    return array[:size]


def recentre(
    double[:, :] w, double[:, :] centre, double[:, :] previous, const double[:] damping,
    const double[:] l2, double t, double new_t, double momentum,
):
    """Move the centre c to w and beyond, and keep w = c + t·damping·(v − l2·c) true for a new t.

    The objective's gradient is about l2·w − v. Return the gap that it stands for, and its product
    with the move from the previous w.
    """
    cdef Py_ssize_t j, c
    cdef double gap = 0, uphill = 0, inverse, v, now, ahead, slope
    with nogil:
        for j in range(w.shape[0]):
            inverse = 1 / (t * damping[j])
            for c in range(w.shape[1]):
                now = w[j, c]
                v = l2[j] * centre[j, c] + (now - centre[j, c]) * inverse
                slope = l2[j] * now - v
                gap += damping[j] * slope * slope
                uphill += slope * (now - previous[j, c])
                ahead = now + momentum * (now - previous[j, c])
                previous[j, c], centre[j, c] = now, ahead
                w[j, c] = ahead + new_t * damping[j] * (v - l2[j] * ahead)
    return 0.5 * gap, uphill
