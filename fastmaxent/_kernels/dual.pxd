cimport cython

from .links cimport Link


# What a visit needs to know of a row, side by side so that one cache line brings it. The last four
# date from the row's last visit, and only steer the solver, so single precision serves.
cdef struct Row:
    double cost, squared_norm
    float logit      # binary rows only: v, for the less likely label
    float gap        # an estimate of the row's share of the duality gap, over its cost
    float stiffness  # q times the variance of α: how far other rows' visits unsettle it
    float loss       # roughly, the cross-entropy of α

cdef enum:
    MOST_AT_ONCE = 64


@cython.final
cdef class Steps:
    cdef Link link
    cdef Row[::1] rows
    cdef const double[:, ::1] norms
    cdef double[:, ::1] errors
    cdef const double[::1] bias
    cdef const double[::1] one_hot  # from place k − c on, the target of label c
    cdef double t
    cdef Py_ssize_t k

    cdef void announce(self, Py_ssize_t i) noexcept nogil
    cdef void binary(self, const Py_ssize_t* picks, Py_ssize_t count, double* z) noexcept nogil
    cdef void softmax(
        self, Py_ssize_t i, Py_ssize_t at, Py_ssize_t k, double* z, double* scratch
    ) noexcept nogil
