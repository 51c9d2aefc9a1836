cdef class Batch:
    cdef unsigned char[::1] memory
    cdef void* w
    cdef Py_ssize_t size, k
    cdef Py_ssize_t width  # in bytes, of a row of terms or moves

    cdef void load(self, const Py_ssize_t* rows, Py_ssize_t count) noexcept nogil
    cdef void score(self, const Py_ssize_t* rows, void* terms) noexcept nogil
    cdef void collect(self, const void* terms, Py_ssize_t count, double* z) noexcept nogil
    cdef void post(self, const double* r, Py_ssize_t count, void* moves) noexcept nogil
    cdef void scatter(self, const Py_ssize_t* rows, const void* moves) noexcept nogil
    cdef void products(self, const Py_ssize_t* rows, double* out) noexcept nogil
