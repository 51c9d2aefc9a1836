"""Threads that work in step, and meet every few microseconds.

A lock would take longer than the work between meetings, so they spin. That pays only while each has
a CPU to itself. A member that is often kept waiting disbands the team, and the first member then
does every part in turn, which gives the same bits.
"""

from time import sleep

import numpy as np

from ..arrays import aligned_zeros


cdef extern from "compiler.h" nogil:
    int64_t fm_acquire(const int64_t*)
    void fm_release(int64_t*, int64_t)
    void fm_pause()

cdef enum:
    SPINS = 8192  # before a nap, and taking longer than one, or members would nap by turns
    MOST_NAPS = 8


cdef class Team:
    """The meetings of one run of `size` threads."""

    def __init__(self, Py_ssize_t size):
        # Each member posts twice its meetings, plus 1 to disband, on cache lines of its own.
        self.size = size
        self.board = aligned_zeros(max(32 * size, 256), np.int64).reshape(-1, 32)

    def abandon(self):
        """Send away those who are waiting for a member that will not come."""
        fm_release(&self.abandoned, 1)

    cdef void meet(self, Member* me) noexcept nogil:
        """Wait until every part is done, and then update this member's parts."""
        if not 0 < me.last - me.first < self.size:
            return
        me.meetings += 1
        cdef int64_t here = 2 * me.meetings, post, spins = 0
        cdef bint disband = False
        cdef Py_ssize_t other
        fm_release(&self.board[me.first, 16], here + (me.naps > MOST_NAPS))
        for other in range(self.size):
            post = fm_acquire(&self.board[other, 16])
            while post < here:
                fm_pause()
                spins += 1
                if spins > SPINS:
                    if fm_acquire(&self.abandoned):
                        me.last = me.first
                        return
                    me.naps += 1
                    with gil:
                        nap()
                post = fm_acquire(&self.board[other, 16])
            disband |= post == here + 1
        if disband:
            me.last = self.size if me.first == 0 else me.first


cdef void nap() noexcept:
    sleep(2e-5)
