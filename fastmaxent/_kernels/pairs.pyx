"""A sparse matrix against sparse weights, which exist only for some (column, output) pairs."""

from libc.stdint cimport int32_t
from libc.string cimport memset

from .rows cimport Rows
from .simd cimport fm_row, prefetch, simd
from .sparse cimport SparseRows, index_at, value_at


cdef class PairRows(Rows):
    """Column j has the weights starts[j]:starts[j + 1], for those `outputs`, which rise."""

    cdef SparseRows X
    cdef const int32_t[::1] starts, outputs

    def __init__(self, SparseRows X, starts, outputs):
        self.X, self.starts, self.outputs = X, starts, outputs
        self.n_rows, self.n_columns, self.tile = X.n_rows, X.n_columns, X.tile

    cdef void score(
        self, Py_ssize_t first, Py_ssize_t count, const double* w, Py_ssize_t k, double* z
    ) noexcept nogil:
        cdef fm_row x
        cdef Py_ssize_t i, t, at, begin, end
        cdef double value
        memset(z, 0, count * k * sizeof(double))
        for i in range(first, first + count):
            x = self.X.row(i)
            for t in range(x.length):
                begin, end = self.starts[index_at(x, t)], self.starts[index_at(x, t) + 1]
                value = value_at(x, t)
                if end - begin == k:
                    simd.axpy(value, w + begin, z, k)
                    continue
                for at in range(begin, end):
                    z[self.outputs[at]] += value * w[at]
            z += k

    cdef void scatter(
        self, Py_ssize_t first, Py_ssize_t count, const double* r, Py_ssize_t k, double* g,
        bint squared, Py_ssize_t low, Py_ssize_t high,
    ) noexcept nogil:
        cdef fm_row x
        cdef Py_ssize_t i, t, j, at
        cdef double value
        for i in range(first, first + count):
            x = self.X.row(i)
            for t in range(x.length):
                j, value = index_at(x, t), value_at(x, t)
                if not low <= j < high:
                    continue
                if squared:
                    value *= value
                if self.starts[j + 1] - self.starts[j] == k:
                    simd.axpy(value, r, g + self.starts[j], k)
                    continue
                for at in range(self.starts[j], self.starts[j + 1]):
                    g[at] += value * r[self.outputs[at]]
            r += k

    cdef void announce(
        self, const Py_ssize_t* upcoming, const double* w, Py_ssize_t k
    ) noexcept nogil:
        cdef fm_row later = self.X.row(upcoming[3]), soon = self.X.row(upcoming[1])
        cdef Py_ssize_t t
        self.X.announce(upcoming, w, 0)
        for t in range(min(later.length, 64)):
            prefetch(&self.starts[index_at(later, t)])
        for t in range(min(soon.length, 64)):
            prefetch(w + self.starts[index_at(soon, t)])
            prefetch(&self.outputs[self.starts[index_at(soon, t)]])
