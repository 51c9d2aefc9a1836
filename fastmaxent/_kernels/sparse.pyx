"""Compressed sparse row storage. Weights have shape (columns, k)."""

from libc.math cimport fabs

from .rows cimport LOOKAHEAD
from .simd cimport FM_FLOAT64, prefetch, prefetch_bytes, simd

import numpy as np

ctypedef fused count_t:
    int32_t
    int64_t

cdef enum:
    # Weights up to this many stay in cache, and prefetching them only costs time.
    CACHED_WEIGHTS = 65536
    # Entries that a scatter into some of the columns sifts at once.
    SIFTED = 256


cdef class SparseRows(Rows):
    """CSR arrays whose indices are in range, in any order. With `ones`, `data` is never read."""

    def __init__(self, indptr, indices, data, Py_ssize_t n_columns, bint ones):
        self.n_rows, self.n_columns, self.tile = len(indptr) - 1, n_columns, 128
        self.starts, self.wide_starts = indptr.view(np.uint8), indptr.itemsize == 8
        self.indices, self.index_size = indices.view(np.uint8), indices.itemsize
        self.data, self.value_size = data.view(np.uint8), 0 if ones else data.itemsize
        self.values = FM_ONES if ones else FM_FLOAT32 if data.itemsize == 4 else FM_FLOAT64

    cdef void fetch_weights(self, Py_ssize_t i, const double* w, Py_ssize_t k) noexcept nogil:
        cdef fm_row x = self.row(i)
        cdef Py_ssize_t t, c
        cdef const double* at
        if self.n_columns * k <= CACHED_WEIGHTS:
            return
        for t in range(min(x.length, 64)):
            at = w + index_at(x, t) * k
            for c in range(0, min(k - 1, 64), 8):
                prefetch(at + c)
            prefetch(at + k - 1)

    cdef void score(
        self, Py_ssize_t first, Py_ssize_t count, const double* w, Py_ssize_t k, double* z
    ) noexcept nogil:
        cdef fm_row x
        cdef Py_ssize_t i
        for i in range(count):
            if k > 1 and i + 2 < count:
                self.fetch_weights(first + i + 2, w, k)
            x = self.row(first + i)
            simd.row_gather(&x, w, k, z + i * k)

    cdef void scatter(
        self, Py_ssize_t first, Py_ssize_t count, const double* r, Py_ssize_t k, double* g,
        bint squared, Py_ssize_t low, Py_ssize_t high,
    ) noexcept nogil:
        cdef fm_row x
        cdef Py_ssize_t i
        for i in range(count):
            x = self.row(first + i)
            if high - low < self.n_columns:
                scatter_between(x, low, high, r + i * k, k, g, squared)
                continue
            if k > 1 and i + 2 < count:
                self.fetch_weights(first + i + 2, g, k)
            simd.row_scatter(&x, r + i * k, k, g, squared)

    cdef void announce(
        self, const Py_ssize_t* upcoming, const double* w, Py_ssize_t k
    ) noexcept nogil:
        # Each stage reads what the one before it fetched a few rows ago.
        prefetch(&self.starts[upcoming[LOOKAHEAD] * (8 if self.wide_starts else 4)])
        cdef fm_row x = self.row(upcoming[LOOKAHEAD // 2])
        prefetch_bytes(x.index, min(x.length, 128) * self.index_size)
        prefetch_bytes(x.value, min(x.length, 128) * self.value_size)
        self.fetch_weights(upcoming[2], w, k)

    def count_columns(self, count_t[::1] counts, Py_ssize_t first, Py_ssize_t last):
        """Add to counts the entries of each column in those rows."""
        cdef fm_row x = self.row(first)
        cdef Py_ssize_t t
        with nogil:
            for t in range(self.start(last) - self.start(first)):
                counts[index_at(x, t)] += 1

    def magnitudes(self, double[::1] largest, Py_ssize_t first, Py_ssize_t last):
        """Raise `largest` to each column's absolute values in those rows."""
        cdef fm_row x = self.row(first)
        cdef Py_ssize_t t, j
        with nogil:
            for t in range(self.start(last) - self.start(first)):
                j = index_at(x, t)
                largest[j] = max(largest[j], fabs(value_at(x, t)))

    def has_duplicates(self):
        """Tell whether some row stores a column twice."""
        cdef unsigned char[::1] seen = np.zeros(self.n_columns, np.uint8)
        cdef fm_row x
        cdef Py_ssize_t i, t
        cdef bint found = False
        with nogil:
            for i in range(self.n_rows):
                x = self.row(i)
                if rises(x):
                    continue
                for t in range(x.length):
                    found |= seen[index_at(x, t)]
                    seen[index_at(x, t)] = True
                for t in range(x.length):
                    seen[index_at(x, t)] = False
        return found

    def squared_norms(self, double[::1] out, Py_ssize_t first, Py_ssize_t last):
        """Set out[first:last] to those rows' squared norms."""
        cdef fm_row x
        cdef Py_ssize_t i, t
        cdef double total
        with nogil:
            for i in range(first, last):
                x = self.row(i)
                if x.values == FM_ONES:
                    total = x.length
                elif x.values == FM_FLOAT64:
                    total = simd.dot(<const double*>x.value, <const double*>x.value, x.length)
                else:
                    total = 0
                    for t in range(x.length):
                        total += value_at(x, t) * value_at(x, t)
                out[i] = total

    def gram(self, const double[:, ::1] h, double[:, ::1] out, Py_ssize_t first, Py_ssize_t last):
        """Add Σᵢ xᵢⱼ xᵢ hᵢ' to out[j], in the order of weights."""
        cdef Py_ssize_t i, t, c, m = h.shape[1]
        cdef double[::1] r = np.empty(m)
        cdef fm_row x
        with nogil:
            for i in range(first, last):
                x = self.row(i)
                for t in range(x.length):
                    for c in range(m):
                        r[c] = value_at(x, t) * h[i, c]
                    simd.row_scatter(&x, &r[0], m, &out[index_at(x, t), 0], False)


cdef inline bint rises(fm_row x) noexcept nogil:
    cdef const int32_t* narrow = <const int32_t*>x.index
    cdef const int64_t* wide = <const int64_t*>x.index
    cdef int falls = 0
    cdef Py_ssize_t t
    for t in range(1, x.length):
        falls |= wide[t - 1] >= wide[t] if x.wide else narrow[t - 1] >= narrow[t]
    return not falls


cdef void scatter_between(
    fm_row x, Py_ssize_t low, Py_ssize_t high, const double* r, Py_ssize_t k, double* g,
    bint squared,
) noexcept nogil:
    """Scatter the entries of x in columns low:high, sifted out without a branch on each."""
    cdef int64_t[SIFTED] index
    cdef double[SIFTED] value
    cdef fm_values values = FM_ONES if x.values == FM_ONES else FM_FLOAT64
    cdef fm_row kept = fm_row(&index[0], &value[0], 0, values, True)
    cdef Py_ssize_t first = 0, t, j, n
    while first < x.length:
        n = 0
        for t in range(first, min(first + SIFTED, x.length)):
            j = index_at(x, t)
            index[n], value[n] = j, value_at(x, t)
            n += <size_t>(j - low) < <size_t>(high - low)
        kept.length, first = n, first + SIFTED
        simd.row_scatter(&kept, r, k, g, squared)
