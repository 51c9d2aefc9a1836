"""Tours that visit a batch of rows at a turn.

A turn has three tasks. Each part scores the batch on its own columns, then solves its own rows,
and then moves the weights of its own columns. So no two write to one place, and the result does
not depend on the timing of the threads that share the tasks.
"""

cimport cython
from libc.string cimport memcpy, memset

from .batches cimport Batch
from .dual cimport MOST_AT_ONCE, Steps
from .rows cimport add_to_rows
from .simd cimport prefetch_bytes, simd
from .sweeps cimport MOST_PARTS, Tour
from .team cimport Member, Team

from .batches import batch
from .dual import scratch_size

LARGEST_BATCH, LARGEST_TEAM = MOST_AT_ONCE, MOST_PARTS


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

    A batch has an equal stretch for each part, and a row of X always falls to the same one.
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
    cdef void announce(self, const Py_ssize_t* rows) noexcept nogil:
        """Start fetching the records of the binary rows that are listed two batches on."""
        cdef Py_ssize_t a
        for a in range(self.share):
            self.steps.announce(rows[a + 2 * self.size])

    @cython.final
    cdef void step(self, const Py_ssize_t* row, double* z, Py_ssize_t m) noexcept nogil:
        """Solve a softmax row, and start fetching the record of the one a batch on."""
        self.steps.announce(row[self.size])
        self.steps.softmax(row[0], row[0] * self.k, self.k, z, self.parts[m].scratch)

    cdef void solve(self, Py_ssize_t turn, Team team, Member* me) noexcept nogil:
        cdef Py_ssize_t m, a
        cdef const Py_ssize_t* own
        cdef double* z
        for m in range(me.first, me.last):
            z, own = self.own_scores(m), &self.order[turn, m * self.share]
            if self.k == 1:
                self.announce(own)
                self.steps.binary(own, self.share, z)
            else:
                for a in range(self.share):  # the next batch's memory arrives during the steps
                    (<Batch>self.parts[m].batch).load(
                        &self.order[turn + 1, a * self.n_parts], self.n_parts
                    )
                    self.step(own + a, z + a * self.k, m)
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
    """The same visits in one part, for binary rows that are too short to split by columns.

    They mostly wait for memory. So the first member keeps the weights, and fetches the next batch
    while the last member, which keeps the rows' records, solves this one.
    """

    cdef void take(self, Py_ssize_t turn, Team team, Member* me) noexcept nogil:
        cdef const Py_ssize_t* rows = &self.order[turn, 0]
        cdef void* whole = self.parts[0].batch
        if me.first == 0 < me.last:
            (<Batch>whole).score(rows, self.parts[0].terms)
        team.meet(me)
        if me.first == 0 < me.last:
            (<Batch>whole).load(rows + self.size, self.size)
        if me.first < me.last == team.size:
            self.steps.binary(rows, self.size, self.own_scores(0))
            self.post(0)
        team.meet(me)
        if me.first == 0 < me.last:
            (<Batch>whole).scatter(rows, self.moves)
        if me.first < me.last == team.size:
            self.move_intercepts(0)
            self.announce(rows)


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
            self.step(&self.order[turn, a], z, m)
            z += k
        self.post(m)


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
