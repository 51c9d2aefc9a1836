"""What the loops need from a stored matrix."""


cdef class Rows:
    """The rows of a matrix, against k outputs. Each storage has its own order of weights."""

    cdef void score(
        self, Py_ssize_t first, Py_ssize_t count, const double* w, Py_ssize_t k, double* z
    ) noexcept nogil:
        """Set z, of shape (count, k), to those rows times the weights."""

    cdef void scatter(
        self, Py_ssize_t first, Py_ssize_t count, const double* r, Py_ssize_t k, double* g,
        bint squared, Py_ssize_t low, Py_ssize_t high,
    ) noexcept nogil:
        """Add those rows' transpose times r, of shape (count, k), to columns low:high of g.

        For that each storage counts the columns in an order of its own.
        """
