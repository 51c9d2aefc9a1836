from libc.stdint cimport int64_t

cdef enum:
    NOTE = 3  # doubles, two lots of which share a cache line with a member's count of meetings


# One thread's place in a team. It does parts first:last of each task, and leaves when it has none.
cdef struct Member:
    Py_ssize_t first, last
    int64_t meetings, naps


cdef class Team:
    cdef readonly Py_ssize_t size
    cdef int64_t[:, ::1] board
    cdef int64_t abandoned

    cdef inline void* note(self, Py_ssize_t member, Py_ssize_t meeting) noexcept nogil:
        """Return room that travels with a member's arrival, and lasts until the next one."""
        return &self.board[member, 17 + NOTE * (meeting % 2)]

    cdef void meet(self, Member* me) noexcept nogil
