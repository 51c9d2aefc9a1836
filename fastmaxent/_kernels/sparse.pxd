from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from .rows cimport Rows
from .simd cimport FM_FLOAT32, FM_FLOAT64, FM_ONES, fm_row, fm_values, prefetch, prefetch_bytes


# A share of the columns: the runs of 2 ** shift whose hash is in low:low + span. Frequent columns
# are so dealt out evenly, whatever their order.
cdef struct Columns:
    uint64_t low, span
    int shift


cdef class SparseRows(Rows):
    cdef const unsigned char[::1] starts, indices, data
    cdef Py_ssize_t index_size, value_size
    cdef Py_ssize_t longest  # row; 0 until it is known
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

    cdef Py_ssize_t count_weights(self, Py_ssize_t k) noexcept nogil
    cdef Columns columns(
        self, Py_ssize_t low, Py_ssize_t high, Py_ssize_t whole, Py_ssize_t k
    ) noexcept nogil
    cdef void gather(self, const fm_row* x, const double* w, Py_ssize_t k, double* z) noexcept nogil
    cdef void spread(
        self, const fm_row* x, const double* r, Py_ssize_t k, double* g, bint squared
    ) noexcept nogil
    cdef void fetch(self, const fm_row* x, const double* w, Py_ssize_t k) noexcept nogil
    cdef void announce(self, const Py_ssize_t* upcoming, Py_ssize_t distance) noexcept nogil


cdef inline Py_ssize_t index_at(fm_row x, Py_ssize_t t) noexcept nogil:
    return (<const int64_t*>x.index)[t] if x.wide else (<const int32_t*>x.index)[t]


cdef inline double value_at(fm_row x, Py_ssize_t t) noexcept nogil:
    if x.values == FM_ONES:
        return 1
    return (<const float*>x.value)[t] if x.values == FM_FLOAT32 else (<const double*>x.value)[t]


cdef inline void fetch_weights(
    fm_row x, const void* w, Py_ssize_t n_columns, Py_ssize_t size
) noexcept nogil:
    """Start loading a row's weights, of `size` bytes a column, unless all stay in cache."""
    cdef Py_ssize_t t, n = min(x.length, 64) if n_columns * size > (1 << 19) else 0
    if size <= 8:
        for t in range(n):
            prefetch(<const char*>w + index_at(x, t) * size)
    else:
        for t in range(n):
            prefetch_bytes(<const char*>w + index_at(x, t) * size, min(size, 1024))


cdef inline fm_row sifted(
    fm_row x, Py_ssize_t first, Py_ssize_t last, Columns columns, int64_t* index, double* value
) noexcept nogil:
    """Copy those of entries first:last that are in these columns, with no branch on each."""
    cdef Py_ssize_t t, j, n = 0
    for t in range(first, last):
        index[n] = j = index_at(x, t)
        if x.values != FM_ONES:
            value[n] = value_at(x, t)
        n += <uint32_t>(<uint32_t>(j >> columns.shift) * 0x9e3779b9U) - columns.low < columns.span
    return fm_row(index, value, n, FM_ONES if x.values == FM_ONES else FM_FLOAT64, True)
