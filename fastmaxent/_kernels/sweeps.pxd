from .dual cimport Steps
from .team cimport Member, Team

cdef enum:
    MOST_PARTS = 4


cdef class Tour:
    cdef Steps steps
    cdef const Py_ssize_t[:, ::1] order
    cdef readonly Py_ssize_t n_turns
    cdef list held  # the owners of what a tour points to, as a list is no use without the GIL

    cdef double* hold(self, double[::1] array) except NULL
    cdef double* room(self, Py_ssize_t n) except NULL
    cdef void take(self, Py_ssize_t turn, Team team, Member* me) noexcept nogil
