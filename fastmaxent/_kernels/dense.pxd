from .rows cimport Rows
from .simd cimport FM_FLOAT32, FM_FLOAT64, fm_tile


cdef class DenseRows(Rows):
    cdef const unsigned char[::1] data
    cdef const double[::1] shift
    cdef Py_ssize_t item

    cdef inline fm_tile part(
        self, Py_ssize_t first, Py_ssize_t count, Py_ssize_t low, Py_ssize_t high
    ) noexcept nogil:
        return fm_tile(
            &self.data[(first * self.n_columns + low) * self.item], &self.shift[low],
            count, high - low, self.n_columns, FM_FLOAT32 if self.item == 4 else FM_FLOAT64,
            NULL, count if count > 1 else 0,
        )

    cdef void copy(self, Py_ssize_t i, Py_ssize_t low, Py_ssize_t high, double* out) noexcept nogil
