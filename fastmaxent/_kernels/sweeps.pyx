"""The dual's sweep: a batch of rows at a turn, shared among a team of threads.

A turn has three tasks. Each member scores the batch on its own columns, then solves its own rows,
and then moves the weights of its own columns. So no two write to one place, and the result does
not depend on their timing.
"""

cimport cython
from libc.string cimport memcpy

from .batches cimport Batch
from .dual cimport MOST_AT_ONCE, Steps
from .links cimport Grouped
from .simd cimport prefetch, prefetch_bytes, simd
from .sparse cimport SparseRows
from .team cimport Member, Team

import numpy as np

from ..arrays import aligned_zeros
from .batches import batch

LARGEST_BATCH = MOST_AT_ONCE


cdef class Tour:
    """Visits to one shard's examples, in some turns."""

    cdef Steps steps
    cdef const Py_ssize_t[:, ::1] order
    cdef readonly Py_ssize_t n_turns

    cdef void take(self, Py_ssize_t turn, Team team, Member* me) noexcept nogil:
        """Do a member's parts of one turn."""


cdef class CandidateTour(Tour):
    """Visits by one thread to an example of sparse candidates at a turn. Arguments are as below."""

    cdef SparseRows X
    cdef double[::1] w, scratch
    cdef const Py_ssize_t[::1] starts

    def __init__(self, X, Steps steps, w, b, order, n_turns):
        self.X, self.steps, (self.w,), self.order, self.n_turns = X, steps, w, order, n_turns
        self.starts = (<Grouped?>steps.link).starts
        self.scratch = np.zeros(6 * steps.link.largest_group)

    cdef void take(self, Py_ssize_t turn, Team team, Member* me) noexcept nogil:
        cdef Py_ssize_t i = self.order[turn, 0], first = self.starts[i]
        cdef Py_ssize_t count = self.starts[i + 1] - first
        cdef double* z = &self.scratch[0]
        self.announce(turn)
        self.X.score(first, count, &self.w[0], 1, z)
        self.steps.softmax(i, first, count, z, z, z + count)
        self.X.scatter(first, count, z, 1, &self.w[0], False, 0, self.X.n_columns)

    @cython.final
    cdef void announce(self, Py_ssize_t turn) noexcept nogil:
        cdef Py_ssize_t i = self.order[turn + 2, 0], first = self.starts[i]
        cdef Py_ssize_t size = min(self.starts[i + 1] - first, 64) * sizeof(double)
        prefetch(&self.starts[self.order[turn + 4, 0]])
        prefetch(&self.steps.rows[i])
        prefetch_bytes(&self.steps.errors[first, 0], size)
        prefetch_bytes(&self.steps.norms[first, 0], size)
        prefetch_bytes(&self.steps.link.distributions[first, 0], size)
        prefetch_bytes(&self.X.starts[first * (8 if self.X.wide_starts else 4)], size)
        i = self.order[turn + 1, 0]
        first = self.X.start(self.starts[i])
        size = min(self.X.start(self.starts[i + 1]) - first, 512)
        prefetch_bytes(&self.X.indices[first * self.X.index_size], size * self.X.index_size)


cdef class RowTour(Tour):
    """Visits to one shard's rows, all those of a batch starting from the same weights w.

    `order` has a batch in each row, with an equal stretch for each of n parts, and then the rows
    that `batches.lookahead` asks for. A row of X always falls to the same part. w lists the array
    in which each part keeps its weights. b is None, or the intercepts, each of which is a feature
    whose squared value is its bias.
    """

    cdef double[::1] b, moves
    cdef Py_ssize_t n_parts, share, size, k
    cdef list batches
    cdef size_t[::1] addresses  # of those, which a list would give only under the GIL
    cdef double[:, ::1] terms, scratch  # a row for each part; its terms are those of the scores

    def __init__(self, X, Steps steps, w, b, order, n_turns):
        cdef Py_ssize_t n_parts = len(w)
        self.steps, self.b, self.order, self.n_turns = steps, b, order, n_turns
        self.n_parts, self.size, self.k = n_parts, order.shape[1], steps.k
        self.share = self.size // n_parts
        self.batches = [batch(X, w[m], self.size, self.k, m, n_parts) for m in range(n_parts)]
        self.addresses = np.array([<size_t><void*>each for each in self.batches], np.uintp)
        self.terms = apart(n_parts, self.size * self.k)
        self.scratch = apart(n_parts, (self.share + 5) * self.k)
        self.moves = apart(1, self.size * self.k)[0]
        for each in self.batches:
            (<Batch>each).load(&self.order[0, 0], self.size)

    cdef void take(self, Py_ssize_t turn, Team team, Member* me) noexcept nogil:
        cdef Py_ssize_t part
        for part in range(me.first, me.last):
            self.score(turn, part)
        team.meet(me)
        self.solve(turn, team, me)
        for part in range(me.first, me.last):
            self.scatter(turn, part)

    @cython.final
    cdef void score(self, Py_ssize_t turn, Py_ssize_t part) noexcept nogil:
        cdef double* z = &self.terms[part, 0]
        cdef Py_ssize_t a, c
        (<Batch><void*>self.addresses[part]).score(&self.order[turn, 0], z)
        if part == 0 and self.b is not None:
            for c in range(self.k):
                for a in range(self.size):
                    z[a * self.k + c] += self.b[c]

    @cython.final
    cdef double* own_scores(self, Py_ssize_t part) noexcept nogil:
        """Add up the scores of a part's rows."""
        cdef Py_ssize_t n = self.share * self.k, a
        cdef double* z = &self.scratch[part, 0]
        for a in range(self.n_parts):
            prefetch_bytes(&self.terms[a, part * n], n * sizeof(double))
        memcpy(z, &self.terms[0, part * n], n * sizeof(double))
        for a in range(1, self.n_parts):
            simd.axpy(1, &self.terms[a, part * n], z, n)
        return z

    cdef void solve(self, Py_ssize_t turn, Team team, Member* me) noexcept nogil:
        cdef Py_ssize_t k = self.k, part, first, a
        cdef const Py_ssize_t* own
        cdef double* z
        for part in range(me.first, me.last):
            first = part * self.share
            z, own = self.own_scores(part), &self.order[turn, first]
            if k == 1:
                self.steps.binary(own, self.share, 2 * self.size, z, &self.moves[first])
                continue
            for a in range(self.share):  # so that the next batch's memory arrives during the steps
                (<Batch><void*>self.addresses[part]).load(
                    &self.order[turn + 1, a * self.n_parts], self.n_parts
                )
                self.steps.multinomial(
                    own + a, 2 * self.size, z + a * k, &self.moves[(first + a) * k],
                    z + self.share * k,
                )
        team.meet(me)

    @cython.final
    cdef void scatter(self, Py_ssize_t turn, Py_ssize_t part) noexcept nogil:
        cdef double* moves = &self.moves[0]
        cdef double total
        cdef Py_ssize_t a, c
        prefetch_bytes(moves, self.size * self.k * sizeof(double))
        (<Batch><void*>self.addresses[part]).scatter(&self.order[turn, 0], moves)
        if part == 0 and self.b is not None:
            for c in range(self.k):
                total = 0
                for a in range(self.size):
                    total += moves[a * self.k + c]
                self.b[c] += self.steps.bias[c] * total


cdef class ExactTour(RowTour):
    """Visits to dense rows, which are too alike to start from the same weights.

    Each row's scores are brought up to date from the moves of those before it, through their inner
    products. So the parts solve in turn, and one that waits works out the next batch's products.
    """

    cdef double[:, ::1] products  # each part's terms of them, at even turns and at odd ones

    def __init__(self, *arguments):
        cdef Py_ssize_t part
        super().__init__(*arguments)
        self.products = apart(2 * self.n_parts, self.size ** 2)
        for part, each in enumerate(self.batches):
            (<Batch>each).products(&self.order[0, 0], &self.products[2 * part, 0])

    cdef void solve(self, Py_ssize_t turn, Team team, Member* me) noexcept nogil:
        cdef Py_ssize_t part, other
        for part in range(self.n_parts):
            other = (part + 1) % self.n_parts
            if me.first <= part < me.last:
                self.solve_in_order(turn, part)
            if me.first <= other < me.last:
                (<Batch><void*>self.addresses[other]).products(
                    &self.order[turn + 1, 0], &self.products[2 * other + (turn + 1) % 2, 0]
                )
            team.meet(me)

    @cython.final
    cdef void solve_in_order(self, Py_ssize_t turn, Py_ssize_t part) noexcept nogil:
        cdef Py_ssize_t k = self.k, first = part * self.share, a, before, other, at, c
        cdef double* z = self.own_scores(part)
        cdef double* scratch = z + self.share * k
        cdef double product
        for a in range(first, first + self.share):
            for before in range(a):
                product, at = 0, (a - 1) * (self.size - 1) + before
                for other in range(self.n_parts):
                    product += self.products[2 * other + turn % 2, at]
                for c in range(k):
                    z[c] += (product + self.steps.bias[c]) * self.moves[before * k + c]
            self.steps.multinomial(
                &self.order[turn, a], 2 * self.size, z, &self.moves[a * k], scratch
            )
            z += k


cdef apart(Py_ssize_t n, Py_ssize_t length):
    """Return n rows of zeros, at least that long, which share no pair of cache lines."""
    return aligned_zeros(n * (length // 16 + 2) * 16).reshape(n, -1)


def sweep(list tours, Team team, Py_ssize_t member, Py_ssize_t first, Py_ssize_t last):
    """Take turns first:last of the longest tour, and those of the others evenly among them."""
    cdef Py_ssize_t longest = max([each.n_turns for each in tours]), _, m
    cdef size_t[::1] addresses = np.array([<size_t><void*><Tour?>each for each in tours], np.uintp)
    # Each tour's next turn, and its progress towards that in units of 1 / longest.
    cdef Py_ssize_t[:, ::1] places = np.array(
        [divmod(each.n_turns * first, longest) + (0,) * 14 for each in tours], np.intp
    )
    cdef Member me = Member(member, member + 1, 0, 0)
    cdef void* tour
    with nogil:
        for _ in range(first, last):
            for m in range(addresses.shape[0]):
                tour = <void*>addresses[m]
                places[m, 1] += (<Tour>tour).n_turns
                if places[m, 1] >= longest:
                    (<Tour>tour).take(places[m, 0], team, &me)
                    places[m, 0] += 1
                    places[m, 1] -= longest
            if me.first == me.last:
                break
