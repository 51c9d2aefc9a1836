cdef class Batch:
    cdef double[::1] w
    cdef Py_ssize_t size, k

    cdef void load(self, const Py_ssize_t* rows, Py_ssize_t count) noexcept nogil
    cdef void score(self, const Py_ssize_t* rows, double* z) noexcept nogil
    cdef void scatter(self, const Py_ssize_t* rows, const double* r) noexcept nogil
    cdef void products(self, const Py_ssize_t* rows, double* out) noexcept nogil
