"""The dual's sweep, which runs tours on a team of threads; and the tours of large examples."""

cimport cython

from .batches cimport Batch
from .dual cimport Steps
from .links cimport Grouped
from .simd cimport prefetch, prefetch_bytes
from .sparse cimport SparseRows
from .team cimport NOTE, Member, Team

import numpy as np

from ..arrays import aligned_zeros
from .batches import batch
from .dual import scratch_size

LONG_BATCH = NOTE  # the most rows in a turn of LongTour


cdef class Tour:
    """Visits to one shard's examples, in some turns.

    Subclasses take the rows X, their steps, w, b, the order and the number of turns. w and b list
    the arrays in which each part of the work keeps the weights and the intercepts. An intercept is
    a feature whose squared value is its bias; without any, b is None. `order` has a turn's examples
    in each row, and then the rows that `batches.lookahead` asks for.
    """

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
    """Visits by one thread to an example of sparse candidates at a turn."""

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


cdef class LongTour(Tour):
    """Visits to a few long, sparse, binary rows at a turn. Row n·i + m of X is part m of row i.

    Every part takes the whole steps, with its own copy of the records, so a turn has one meeting.
    """

    cdef void* batches[MOST_PARTS]
    cdef void* own_steps[MOST_PARTS]
    cdef double* b[MOST_PARTS]
    cdef const Py_ssize_t[:, :, ::1] pieces  # the order of each part's rows of X

    def __init__(self, X, Steps steps, w, b, order, n_turns):
        cdef Batch own
        super().__init__(steps, order, n_turns)
        self.pieces = len(w) * order + np.arange(len(w))[:, None, None]
        for m in range(len(w)):
            own = batch(X, w[m], order.shape[1], 1, 0, 1)
            own.load(&self.pieces[m, 0, 0], order.shape[1])
            self.held += [own, steps.copy() if m else steps]
            self.batches[m], self.own_steps[m] = <void*>own, <void*>self.held[len(self.held) - 1]
            if b is not None:
                self.b[m] = self.hold(b[m])

    cdef void take(self, Py_ssize_t turn, Team team, Member* me) noexcept nogil:
        cdef double[NOTE] z, moves
        cdef Py_ssize_t size = self.order.shape[1], m, a
        for m in range(me.first, me.last):
            (<Batch>self.batches[m]).score(&self.pieces[m, turn, 0], team.note(m, turn))
        team.meet(me)
        for m in range(me.first, me.last):
            for a in range(size):
                z[a] = self.b[m][0] if self.b[m] else 0
                (<Steps>self.own_steps[m]).announce(self.order[turn + 1, a])
            for a in range(team.size):
                (<Batch>self.batches[m]).collect(team.note(a, turn), size, z)
            (<Steps>self.own_steps[m]).binary(&self.order[turn, 0], size, z)
            (<Batch>self.batches[m]).post(z, size, moves)
            (<Batch>self.batches[m]).scatter(&self.pieces[m, turn, 0], moves)
            for a in range(size if self.b[m] else 0):
                self.b[m][0] += self.steps.bias[0] * z[a]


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
