"""Dual coordinate ascent: the exact step in one row's distribution, and the sweep over rows.

Row i holds a distribution α, stored as errors α − y. Moving it by Δ moves the weights by
−t·cost·x Δ', and so the row's own scores z by −q Δ, where q = t·cost·‖x‖². The best α is the
link's value at the scores v that result, so v solves  v + q·link(v) = z + q·α.
"""

cimport cython
from libc.math cimport INFINITY, copysign, exp, fabs, isfinite, log1p, sqrt
from libc.stdint cimport int64_t, uint64_t

from .links cimport Link, subtract_targets
from .rows cimport LOOKAHEAD, Rows
from .simd cimport prefetch, prefetch_bytes, simd

import numpy as np

from ..arrays import aligned_zeros

# A Newton step in v shorter than this ends a row's solve; its error is a tenth of its length.
cdef double SHORT_STEP = 0.2
# Moves that together are under this share of a row's largest need not be made; at most 1.
cdef double SMALL_MOVE = 0.3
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


cdef inline double shortening(double length) noexcept nogil:
    """Shorten a long step to log(1 + length), the way that exp's curvature does."""
    return 1 if length < SHORT_STEP else log1p(length) / length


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
        v += step * shortening(fabs(step))
        a = 1 / (1 + exp(-v))
        if fabs(step) < SHORT_STEP:
            break
    row.logit, row.stiffness, row.loss = v, q * a * (1 - a), a * (1 + a)
    note_move(row, (a - before) * (a - before), a * (1 - a) + before * (1 - before), q)
    errors[0], z[0] = sign * (a - least), sign * (a - before)


cdef inline void drop_small_moves(
    double* moves, double* after, const double* before, Py_ssize_t k
) noexcept nogil:
    """Leave the classes that hardly move as they were. The greatest gainer makes up for them."""
    cdef Py_ssize_t c, gainer = 0
    cdef double dropped = 0, least
    for c in range(k):
        gainer = c if moves[c] > moves[gainer] else gainer
    least = SMALL_MOVE * moves[gainer] / k
    for c in range(k):
        if fabs(moves[c]) < least:
            dropped, moves[c], after[c] = dropped + moves[c], 0, before[c]
    moves[gainer] += dropped
    after[gainer] += dropped


cdef inline void multinomial_step(
    Row* row, const double* y, Py_ssize_t label, const double* q, Py_ssize_t k, double* z,
    double* errors, double* scratch, bint thrifty,
) noexcept nogil:
    """Solve one row, and replace its scores by the change in its errors.

    Its target is y, or `label` if y is NULL; otherwise `label` is y's likeliest class.
    """
    cdef double* p = scratch
    cdef double* target = scratch + k
    cdef double* step = scratch + 2 * k
    cdef double top, length, rest, own = y[label] if y else 1
    cdef double before = (1 - own) - errors[label], after, variances
    cdef Py_ssize_t c
    for c in range(k):
        target[c] = z[c] + q[c] * errors[c]
    if y:
        for c in range(k):
            target[c] += q[c] * y[c]
    else:
        target[label] += q[label]
    rest = simd.softmax(z, k, p, &top)
    for _ in range(MOST_STEPS):
        length = simd.softmax_newton(z, p, target, q, k, step)
        simd.axpy(shortening(length), step, z, k)
        rest = simd.softmax(z, k, p, &top)
        if length < SHORT_STEP:
            break
    row.stiffness = q[label] * (1 - simd.dot(p, p, k))
    if y:
        subtract_targets(p, y, k, rest)
    else:
        p[label] = -rest / (1 + rest) if z[label] == top else p[label] - 1
    for c in range(k):
        z[c] = p[c] - errors[c]
    if thrifty:
        drop_small_moves(z, p, errors, k)
    for c in range(k):
        errors[c] = p[c]
    after = (1 - own) - errors[label]
    row.loss = after * (1 + after)
    variances = after * (1 - after) + before * (1 - before)
    note_move(row, 0.5 * simd.dot(z, z, k), variances, 2 * q[label])


@cython.final
cdef class Tour:
    """Visits to one shard's rows, in a given order.

    Scores come from X, and weights move along the rows of `pushed`, which is X with its columns
    damped. `norms` is None unless the rows' squared norms differ by class.
    """

    cdef Rows X, pushed
    cdef Link link
    cdef Row[::1] rows
    cdef const double[:, ::1] norms
    cdef double[:, ::1] errors
    cdef const Py_ssize_t[::1] order

    def __init__(self, X, pushed, link, rows, norms, errors, order):
        self.X, self.pushed, self.link, self.rows = X, pushed, link, rows
        self.norms, self.errors, self.order = norms, errors, order

    def __len__(self):
        return self.order.shape[0]

    cdef inline void announce(self, Py_ssize_t at, const double* w, Py_ssize_t k) noexcept nogil:
        cdef Py_ssize_t later = self.order[at + LOOKAHEAD // 2]
        self.X.announce(&self.order[at], w, k)
        prefetch(&self.rows[later])
        prefetch_bytes(&self.errors[later, 0], k * sizeof(double))
        if self.link.labels is not None:
            prefetch(&self.link.labels[later])
        if self.norms is not None:
            prefetch_bytes(&self.norms[later, 0], k * sizeof(double))

    cdef inline void visit(
        self, Py_ssize_t at, double* w, double* b, double t, const double* bias, double* scratch
    ) noexcept nogil:
        cdef Py_ssize_t k = self.link.width, i = self.order[at], c, label = 0
        cdef double* z = scratch + 3 * k
        cdef double* q = scratch + 4 * k
        cdef double* errors = &self.errors[i, 0]
        cdef const double* y = NULL
        cdef Row* row = &self.rows[i]
        if at + LOOKAHEAD < self.order.shape[0]:
            self.announce(at, w, k)
        self.X.score(i, 1, w, k, z)
        cdef double reach = t * row.cost, norm = row.squared_norm
        for c in range(k):
            z[c] += b[c]
            q[c] = reach * ((norm if self.norms is None else self.norms[i, c]) + bias[c])
        if self.link.offset is not None:
            simd.axpy(1, &self.link.offset[i, 0], z, k)
        if self.link.labels is not None:
            label = self.link.labels[i]
        else:
            y = &self.link.distributions[i, 0]
            for c in range(k):
                label = c if y[c] > y[label] else label
        if k == 1:
            binary_step(row, y[0] if y else label, q[0], z, errors)
        else:
            multinomial_step(row, y, label, q, k, z, errors, scratch, self.X.by_output)
        for c in range(k):
            z[c] *= -reach
            b[c] += bias[c] * z[c]
        self.pushed.scatter(i, 1, z, k, w, False, 0, self.X.n_columns)


def sweep(
    list tours, double[::1] w, double[::1] b, double t, const double[::1] bias,
    Py_ssize_t first, Py_ssize_t last,
):
    """Make visits first:last of the longest tour, and those of the others evenly among them.

    Each intercept is a feature whose squared value is its `bias`.
    """
    cdef double[::1] scratch = np.empty(5 * b.shape[0])
    cdef size_t[::1] addresses = np.array([<size_t><void*><Tour?>each for each in tours], np.uintp)
    cdef Py_ssize_t longest = max(map(len, tours)), _, m
    cdef Py_ssize_t[:, ::1] places = np.array(
        [divmod(len(each) * first, longest) for each in tours], np.intp
    )
    cdef void* tour
    with nogil:
        for _ in range(first, last):
            for m in range(addresses.shape[0]):
                tour = <void*>addresses[m]
                places[m, 1] += (<Tour>tour).order.shape[0]
                if places[m, 1] >= longest:
                    (<Tour>tour).visit(places[m, 0], &w[0], &b[0], t, &bias[0], &scratch[0])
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
