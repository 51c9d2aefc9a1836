"""A sparse matrix against sparse weights, which exist only for some (column, output) pairs."""

from libc.stdint cimport int32_t
from libc.string cimport memset

from .simd cimport fm_row, prefetch, simd
from .sparse cimport SparseRows, index_at, value_at


cdef class PairRows(SparseRows):
    """Column j has the weights places[j]:places[j + 1], for those `outputs`, which rise."""

    cdef const int32_t[::1] places, outputs

    def __init__(self, places, outputs, *matrix):
        super().__init__(*matrix)
        self.places, self.outputs = places, outputs

    cdef Py_ssize_t count_weights(self, Py_ssize_t k) noexcept nogil:
        return self.outputs.shape[0]

    cdef void gather(
        self, const fm_row* row, const double* w, Py_ssize_t k, double* z
    ) noexcept nogil:
        cdef fm_row x = row[0]
        cdef Py_ssize_t t, at, begin, end
        cdef double value
        memset(z, 0, k * sizeof(double))
        for t in range(x.length):
            begin, end = self.places[index_at(x, t)], self.places[index_at(x, t) + 1]
            value = value_at(x, t)
            if end - begin == k:
                simd.axpy(value, w + begin, z, k)
                continue
            for at in range(begin, end):
                z[self.outputs[at]] += value * w[at]

    cdef void spread(
        self, const fm_row* row, const double* r, Py_ssize_t k, double* g, bint squared
    ) noexcept nogil:
        cdef fm_row x = row[0]
        cdef Py_ssize_t t, at, begin, end
        cdef double value
        for t in range(x.length):
            begin, end = self.places[index_at(x, t)], self.places[index_at(x, t) + 1]
            value = value_at(x, t) * value_at(x, t) if squared else value_at(x, t)
            if end - begin == k:
                simd.axpy(value, r, g + begin, k)
                continue
            for at in range(begin, end):
                g[at] += value * r[self.outputs[at]]

    cdef void fetch(self, const fm_row* row, const double* w, Py_ssize_t k) noexcept nogil:
        cdef Py_ssize_t t
        for t in range(min(row.length, 64)):
            prefetch(w + self.places[index_at(row[0], t)])
            prefetch(&self.outputs[self.places[index_at(row[0], t)]])

    cdef void announce(self, const Py_ssize_t* upcoming, Py_ssize_t distance) noexcept nogil:
        cdef fm_row x = self.row(upcoming[distance // 2])
        cdef Py_ssize_t t
        SparseRows.announce(self, upcoming, distance)
        for t in range(min(x.length, 64)):
            prefetch(&self.places[index_at(x, t)])
