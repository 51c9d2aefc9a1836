from libc.stdint cimport int32_t

# The most rows in a tile, so that per-row scratch fits on the stack. Groups may exceed it.
cdef enum:
    MOST_ROWS = 256


cdef class Link:
    cdef readonly Py_ssize_t width
    cdef Py_ssize_t largest_group
    cdef const double[::1] cost
    cdef const int32_t[::1] labels
    cdef const double[:, ::1] distributions, offset

    cdef Py_ssize_t boundary(self, Py_ssize_t row) noexcept nogil
    cdef void targets(self, Py_ssize_t first, Py_ssize_t count, double* y) noexcept nogil
    cdef double loss(self, Py_ssize_t first, Py_ssize_t count, double* z) noexcept nogil
    cdef void curve(
        self, Py_ssize_t first, Py_ssize_t count, const double* y, const double* errors, double* u
    ) noexcept nogil
    cdef double entropy(
        self, Py_ssize_t first, Py_ssize_t count, const double* y, const double* errors
    ) noexcept nogil


cdef class Binary(Link):
    pass


cdef class Multinomial(Link):
    pass


cdef class Grouped(Link):
    cdef const Py_ssize_t[::1] starts
