"""Merging, row by row, the columns of a sparse matrix that only one row has.

Columns are marked in bits, which stay in cache where a count for each would not. A mark is a pair
of 32-bit words for each 32 columns.
"""

from libc.math cimport sqrt
from libc.stdint cimport int32_t, uint32_t

from .simd cimport fm_row
from .sparse cimport SparseRows, index_at, value_at


cdef inline uint32_t count_bits(uint32_t x) noexcept nogil:
    x -= (x >> 1) & 0x55555555U
    x = (x & 0x33333333U) + ((x >> 2) & 0x33333333U)
    return ((x + (x >> 4)) & 0x0f0f0f0fU) * 0x01010101U >> 24


def mark(SparseRows X, uint32_t[:, ::1] marks, Py_ssize_t first, Py_ssize_t last):
    """Set the bits of the columns that those rows have: in a pair's first word, and in its second
    if they were set already."""
    cdef fm_row x = X.row(first)
    cdef uint32_t* words = &marks[0, 0]
    cdef uint32_t* pair
    cdef uint32_t bit
    cdef Py_ssize_t t, j
    with nogil:
        for t in range(X.start(last) - X.start(first)):
            j = index_at(x, t)
            pair, bit = words + 2 * (j >> 5), 1U << (j & 31)
            pair[1] |= pair[0] & bit
            pair[0] |= bit


def running_counts(const uint32_t[:] words, uint32_t[:] before):
    """Count the bits that are set before each word, and return their total."""
    cdef Py_ssize_t i, total = 0
    with nogil:
        for i in range(words.shape[0]):
            before[i] = <uint32_t>total
            total += count_bits(words[i])
    return total


def fold(
    SparseRows X, const uint32_t[:, ::1] shared, Py_ssize_t n_shared, double[::1] data,
    int32_t[::1] indices, int32_t[::1] starts, Py_ssize_t[::1] written,
    Py_ssize_t first, Py_ssize_t last,
):
    """Write those rows from entry written[0] on, and advance it.

    `shared` marks the columns to keep, beside their running count. Row i's other entries become
    one, their norm, in column n_shared + i.
    """
    cdef const uint32_t* words = &shared[0, 0]
    cdef const uint32_t* pair
    cdef double* values = &data[0]
    cdef int32_t* columns = &indices[0]
    cdef Py_ssize_t i, t, j, begin, kept, at = written[0]
    cdef double value, squares
    cdef fm_row x
    with nogil:
        for i in range(first, last):
            x, begin, squares = X.row(i), at, 0
            for t in range(x.length):  # with no branch on the data
                j, value = index_at(x, t), value_at(x, t)
                kept = words[2 * (j >> 5)] >> (j & 31) & 1
                columns[at], values[at] = <int32_t>j, value
                at += kept
                squares += value * value * (1 - kept)
            for t in range(begin, at):
                pair = words + 2 * (columns[t] >> 5)
                columns[t] = pair[1] + count_bits(pair[0] & ((1U << (columns[t] & 31)) - 1))
            columns[at], values[at] = <int32_t>(n_shared + i), sqrt(squares)
            at += 1
            starts[i + 1] = <int32_t>at
    written[0] = at


def unfold(
    SparseRows X, const uint32_t[:, ::1] shared, const double[:, ::1] by_row, double[:, ::1] out,
    Py_ssize_t first, Py_ssize_t last,
):
    """Set the weights of those rows' own columns to their values times the row's of `by_row`."""
    cdef Py_ssize_t i, t, j, c, n, k = out.shape[1]
    cdef const uint32_t* words = &shared[0, 0]
    cdef Py_ssize_t[256] own
    cdef Py_ssize_t begin
    cdef fm_row x
    with nogil:
        for i in range(first, last):
            x = X.row(i)
            for begin in range(0, x.length, 256):
                n = 0
                for t in range(begin, min(begin + 256, x.length)):
                    own[n], j = t, index_at(x, t)
                    n += ~words[2 * (j >> 5)] >> (j & 31) & 1
                for c in range(k):
                    for t in range(n):
                        out[index_at(x, own[t]), c] = value_at(x, own[t]) * by_row[i, c]
