cdef class Rows:
    cdef readonly Py_ssize_t n_rows, n_columns
    # How many rows a pass should take through score, link and scatter together.
    cdef Py_ssize_t tile

    cdef void score(
        self, Py_ssize_t first, Py_ssize_t count, const double* w, Py_ssize_t k, double* z
    ) noexcept nogil
    cdef void scatter(
        self, Py_ssize_t first, Py_ssize_t count, const double* r, Py_ssize_t k, double* g,
        bint squared, Py_ssize_t low, Py_ssize_t high,
    ) noexcept nogil


cdef inline void add_to_rows(
    const double* b, Py_ssize_t k, Py_ssize_t count, double* z
) noexcept nogil:
    cdef Py_ssize_t i, c
    if k == 1:
        for i in range(count):
            z[i] += b[0]
        return
    for i in range(count):
        for c in range(k):
            z[i * k + c] += b[c]
