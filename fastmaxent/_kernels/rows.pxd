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
    cdef void copy(self, Py_ssize_t i, double* out) noexcept nogil
    cdef void announce(
        self, const Py_ssize_t* upcoming, const double* w, Py_ssize_t k
    ) noexcept nogil


# `announce` is shown this many rows beyond the current one.
cdef enum:
    LOOKAHEAD = 12
