"""The dual's sweep: a batch of rows at a turn, shared among a team of threads.

A turn has three tasks. Each member scores the batch on its own columns, then solves its own rows,
and then moves the weights of its own columns. So no two write to one place, and the result does
not depend on their timing.
"""

cimport cython
from libc.string cimport memcpy, memset

from .batches cimport Batch
from .dual cimport MOST_AT_ONCE, Steps
from .links cimport Grouped
from .rows cimport add_to_rows
from .simd cimport prefetch, prefetch_bytes, simd
from .sparse cimport SparseRows
from .team cimport Member, Team

import numpy as np

from ..arrays import aligned_zeros
from .batches import batch
from .dual import scratch_size

cdef enum:
    MOST_PARTS = 4

LARGEST_BATCH, LARGEST_TEAM = MOST_AT_ONCE, MOST_PARTS


cdef class Tour:
    """Visits to one shard's examples, in some turns."""

    cdef Steps steps
    cdef const Py_ssize_t[:, ::1] order
    cdef readonly Py_ssize_t n_turns
    cdef list held  # the owners of what a tour points to, as a list is no use without the GIL

    def __init__(self, steps, order, n_turns):
        self.steps, self.order, self.n_turns, self.held = steps, order, n_turns, []

    cdef double* hold(self, double[::1] array) except NULL:
        self.held.append(array)
        return &array[0]

    cdef double* room(self, Py_ssize_t n) except NULL:
        """Return n zeros, which share no pair of cache lines with anything else."""
        return self.hold(aligned_zeros(max(n + 32, 256))) + 16

    cdef void take(self, Py_ssize_t turn, Team team, Member* me) noexcept nogil:
        """Do a member's parts of one turn."""


cdef class CandidateTour(Tour):
    """Visits by one thread to an example of sparse candidates at a turn. Arguments are as below."""

    cdef SparseRows X
    cdef double[::1] w, scratch
    cdef const Py_ssize_t[::1] starts

    def __init__(self, X, Steps steps, w, b, order, n_turns):
        super().__init__(steps, order, n_turns)
        self.X, (self.w,) = X, w
        self.starts = (<Grouped?>steps.link).starts
        self.scratch = np.zeros(steps.link.largest_group + scratch_size(steps.link.largest_group))

    cdef void take(self, Py_ssize_t turn, Team team, Member* me) noexcept nogil:
        cdef Py_ssize_t i = self.order[turn, 0], first = self.starts[i]
        cdef Py_ssize_t count = self.starts[i + 1] - first
        cdef double* z = &self.scratch[0]
        self.announce(turn)
        self.X.score(first, count, &self.w[0], 1, z)
        self.steps.softmax(i, first, count, z, z + count)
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


# What one part works with. Other parts read only its terms and its total.
cdef struct Part:
    void* batch
    double* b        # its copy of any intercepts
    double* z        # its rows' scores, and then their moves
    double* scratch
    char* terms      # of all the rows' scores
    double* total    # of its rows' moves


cdef class RowTour(Tour):
    """Visits to one shard's rows, all those of a batch starting from the same weights w.

    `order` has a batch in each row, with an equal stretch for each of n parts, and then the rows
    that `batches.lookahead` asks for. A row of X always falls to the same part. w and b list the
    arrays in which each part keeps the weights and the intercepts. An intercept is a feature whose
    squared value is its bias; without any, b is None.
    """

    cdef Py_ssize_t n_parts, share, size, k, width
    cdef Part[MOST_PARTS] parts
    cdef char* moves

    def __init__(self, X, Steps steps, w, b, order, n_turns):
        cdef Py_ssize_t m, k = steps.k
        cdef Batch own
        cdef Part* part
        super().__init__(steps, order, n_turns)
        self.n_parts, self.size, self.k = len(w), order.shape[1], k
        self.share = self.size // self.n_parts
        for m in range(self.n_parts):
            own, part = batch(X, w[m], self.size, k, m, self.n_parts), &self.parts[m]
            own.load(&self.order[0, 0], self.size)
            self.held.append(own)
            part.batch, part.terms = <void*>own, <char*>self.room(self.size * k)
            part.z, part.scratch = self.room(self.share * k), self.room(scratch_size(k))
            if b is not None:
                part.b, part.total = self.hold(b[m]), self.room(k)
        self.width, self.moves = own.width, <char*>self.room(self.size * k)

    cdef void take(self, Py_ssize_t turn, Team team, Member* me) noexcept nogil:
        cdef const Py_ssize_t* rows = &self.order[turn, 0]
        cdef Py_ssize_t m
        for m in range(me.first, me.last):
            (<Batch>self.parts[m].batch).score(rows, self.parts[m].terms)
        team.meet(me)
        self.solve(turn, team, me)
        for m in range(me.first, me.last):
            self.scatter(rows, m)
            self.move_intercepts(m)

    @cython.final
    cdef double* own_scores(self, Py_ssize_t m) noexcept nogil:
        """Add up the scores of a part's rows."""
        cdef Part* part = &self.parts[m]
        cdef Py_ssize_t size = self.share * self.width, a
        for a in range(self.n_parts):
            prefetch_bytes(self.parts[a].terms + m * size, size)
        memset(part.z, 0, self.share * self.k * sizeof(double))
        if part.b:
            add_to_rows(part.b, self.k, self.share, part.z)
        for a in range(self.n_parts):
            (<Batch>part.batch).collect(
                self.parts[(m + a) % self.n_parts].terms + m * size, self.share, part.z
            )
        return part.z

    @cython.final
    cdef void post(self, Py_ssize_t m) noexcept nogil:
        """Show a part's moves to the others."""
        cdef Part* part = &self.parts[m]
        (<Batch>part.batch).post(part.z, self.share, self.moves + m * self.share * self.width)
        if part.b:
            sum_rows(part.z, self.k, self.share, part.total)

    @cython.final
    cdef void announce(self, const Py_ssize_t* rows, Py_ssize_t count) noexcept nogil:
        """Start fetching the records of the rows that are listed two batches on from these.

        Those of one batch on are asked for again, as a busy CPU drops some such requests.
        """
        cdef Py_ssize_t a
        for a in range(count):
            self.steps.announce(rows[a + 2 * self.size])
        for a in range(count):
            self.steps.announce(rows[a + self.size])

    @cython.final
    cdef void step(self, Py_ssize_t row, double* z, Py_ssize_t m) noexcept nogil:
        self.steps.softmax(row, row * self.k, self.k, z, self.parts[m].scratch)

    cdef void solve(self, Py_ssize_t turn, Team team, Member* me) noexcept nogil:
        cdef Py_ssize_t m, a
        cdef const Py_ssize_t* own
        cdef double* z
        for m in range(me.first, me.last):
            z, own = self.own_scores(m), &self.order[turn, m * self.share]
            if self.k == 1:
                self.announce(own, self.share)
                self.steps.binary(own, self.share, z)
            else:
                for a in range(self.share):  # the next batch's memory arrives during the steps
                    (<Batch>self.parts[m].batch).load(
                        &self.order[turn + 1, a * self.n_parts], self.n_parts
                    )
                    self.announce(own + a, 1)
                    self.step(own[a], z + a * self.k, m)
            self.post(m)
        team.meet(me)

    @cython.final
    cdef void scatter(self, const Py_ssize_t* rows, Py_ssize_t m) noexcept nogil:
        cdef Py_ssize_t a, size = self.share * self.width
        for a in range(self.n_parts):
            prefetch_bytes(self.moves + a * size, size)
            if self.parts[a].b:
                prefetch_bytes(self.parts[a].total, self.k * sizeof(double))
        (<Batch>self.parts[m].batch).scatter(rows, self.moves)

    @cython.final
    cdef void move_intercepts(self, Py_ssize_t m) noexcept nogil:
        cdef double* b = self.parts[m].b
        cdef Py_ssize_t a, c
        for a in range(self.n_parts if b else 0):
            for c in range(self.k):
                b[c] += self.steps.bias[c] * self.parts[a].total[c]


cdef class RelayTour(RowTour):
    """The same visits in one part, for rows whose work is too little to split by columns.

    Most of it is then waiting for memory. So the first member keeps the weights, and fetches the
    next batch while the last member, which keeps the rows' records, solves this one.
    """

    def __init__(self, X, steps, w, b, order, n_turns):
        super().__init__(X, steps, w[:1], b, order, n_turns)

    cdef void take(self, Py_ssize_t turn, Team team, Member* me) noexcept nogil:
        cdef const Py_ssize_t* rows = &self.order[turn, 0]
        cdef void* whole = self.parts[0].batch
        cdef Py_ssize_t a
        cdef double* z
        if me.first == 0 < me.last:
            (<Batch>whole).score(rows, self.parts[0].terms)
        team.meet(me)
        if me.first == 0 < me.last:
            (<Batch>whole).load(rows + self.size, self.size)
        if me.first < me.last == team.size:
            z = self.own_scores(0)
            if self.k == 1:
                self.steps.binary(rows, self.size, z)
            else:
                for a in range(self.size):
                    self.step(rows[a], z + a * self.k, 0)
            self.post(0)
        team.meet(me)
        if me.first == 0 < me.last:
            (<Batch>whole).scatter(rows, self.moves)
        if me.first < me.last == team.size:
            self.move_intercepts(0)
            self.announce(rows, self.size)


cdef class ExactTour(RowTour):
    """Visits to dense rows, which are too alike to start from the same weights.

    Each row's scores are brought up to date from the moves of those before it, through their inner
    products. So the parts solve in turn, and one that waits works out the next batch's products.
    """

    cdef double* products[MOST_PARTS][2]  # each part's terms of them, at even and at odd turns

    def __init__(self, *arguments):
        super().__init__(*arguments)
        for m in range(self.n_parts):
            for parity in range(2):
                self.products[m][parity] = self.room(self.size * self.size)
            (<Batch>self.parts[m].batch).products(&self.order[0, 0], self.products[m][0])

    cdef void solve(self, Py_ssize_t turn, Team team, Member* me) noexcept nogil:
        cdef Py_ssize_t m, other
        for m in range(self.n_parts):
            other = (m + 1) % self.n_parts
            if me.first <= m < me.last:
                self.solve_in_order(turn, m)
            if me.first <= other < me.last:
                (<Batch>self.parts[other].batch).products(
                    &self.order[turn + 1, 0], self.products[other][(turn + 1) % 2]
                )
            team.meet(me)

    @cython.final
    cdef void solve_in_order(self, Py_ssize_t turn, Py_ssize_t m) noexcept nogil:
        cdef Py_ssize_t k = self.k, first = m * self.share, a, before, other, c
        cdef const double* bias = &self.steps.bias[0]
        cdef const double* moves
        cdef double* z
        cdef double product
        prefetch_bytes(self.moves, first * self.width + 8)
        for other in range(self.n_parts):
            prefetch_bytes(self.products[other][turn % 2], (first + self.share) * self.size * 8)
        z = self.own_scores(m)
        for a in range(first, first + self.share):
            for before in range(a):
                product = 0
                for other in range(self.n_parts):
                    product += self.products[other][turn % 2][(a - 1) * (self.size - 1) + before]
                moves = <double*>self.moves + before * k if before < first else z - (a - before) * k
                for c in range(k):
                    z[c] += (product + bias[c]) * moves[c]
            self.announce(&self.order[turn, a], 1)
            self.step(self.order[turn, a], z, m)
            z += k
        self.post(m)


cdef class LongTour(Tour):
    """Visits to one long, sparse, binary row at a turn. Row n·i + m of X is part m of row i.

    Every part takes the whole step, with its own copy of the records, so a turn has one meeting.
    """

    cdef void* batches[MOST_PARTS]
    cdef void* own_steps[MOST_PARTS]
    cdef double* b[MOST_PARTS]
    cdef const Py_ssize_t[:, ::1] pieces  # the order of each part's rows of X

    def __init__(self, X, Steps steps, w, b, order, n_turns):
        cdef Batch own
        super().__init__(steps, order, n_turns)
        self.pieces = len(w) * order.T + np.arange(len(w))[:, None]
        for m in range(len(w)):
            own = batch(X, w[m], 1, 1, 0, 1)
            own.load(&self.pieces[m, 0], 1)
            self.held += [own, steps.copy() if m else steps]
            self.batches[m], self.own_steps[m] = <void*>own, <void*>self.held[len(self.held) - 1]
            if b is not None:
                self.b[m] = self.hold(b[m])

    cdef void take(self, Py_ssize_t turn, Team team, Member* me) noexcept nogil:
        cdef double z, move
        cdef Py_ssize_t m, other
        for m in range(me.first, me.last):
            (<Batch>self.batches[m]).score(&self.pieces[m, turn], team.note(m, turn))
        team.meet(me)
        for m in range(me.first, me.last):
            z = self.b[m][0] if self.b[m] else 0
            for other in range(team.size):
                (<Batch>self.batches[m]).collect(team.note(other, turn), 1, &z)
            (<Steps>self.own_steps[m]).announce(self.order[turn + 1, 0])
            (<Steps>self.own_steps[m]).binary(&self.order[turn, 0], 1, &z)
            (<Batch>self.batches[m]).post(&z, 1, &move)
            (<Batch>self.batches[m]).scatter(&self.pieces[m, turn], &move)
            if self.b[m]:
                self.b[m][0] += self.steps.bias[0] * z


cdef inline void sum_rows(
    const double* z, Py_ssize_t k, Py_ssize_t count, double* out
) noexcept nogil:
    cdef Py_ssize_t a
    cdef double total = 0
    if k == 1:
        for a in range(count):
            total += z[a]
        out[0] = total
        return
    memcpy(out, z, k * sizeof(double))
    for a in range(1, count):
        simd.axpy(1, z + a * k, out, k)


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
