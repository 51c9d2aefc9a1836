from libc.stdint cimport int32_t, int64_t

from .rows cimport Rows
from .simd cimport FM_FLOAT32, FM_ONES, fm_row, fm_values


cdef class SparseRows(Rows):
    cdef const unsigned char[::1] starts, indices, data
    cdef Py_ssize_t index_size, value_size
    cdef bint wide_starts
    cdef fm_values values

    cdef inline Py_ssize_t start(self, Py_ssize_t i) noexcept nogil:
        if self.wide_starts:
            return (<const int64_t*>&self.starts[0])[i]
        return (<const int32_t*>&self.starts[0])[i]

    cdef inline fm_row row(self, Py_ssize_t i) noexcept nogil:
        cdef Py_ssize_t at = self.start(i)
        return fm_row(
            &self.indices[at * self.index_size], &self.data[at * self.value_size],
            self.start(i + 1) - at, self.values, self.index_size == 8,
        )

    cdef void fetch_weights(self, Py_ssize_t i, const double* w, Py_ssize_t k) noexcept nogil


cdef inline Py_ssize_t index_at(fm_row x, Py_ssize_t t) noexcept nogil:
    return (<const int64_t*>x.index)[t] if x.wide else (<const int32_t*>x.index)[t]


cdef inline double value_at(fm_row x, Py_ssize_t t) noexcept nogil:
    if x.values == FM_ONES:
        return 1
    return (<const float*>x.value)[t] if x.values == FM_FLOAT32 else (<const double*>x.value)[t]
