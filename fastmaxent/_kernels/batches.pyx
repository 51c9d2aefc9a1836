"""One thread's part of the columns, in a few rows at a time that lie anywhere in a matrix."""

from libc.stdint cimport int64_t

from .dense cimport DenseRows
from .simd cimport fm_row, fm_tile, simd
from .sparse cimport Columns, SparseRows, sifted

import numpy as np

# The rows between asking for memory and needing it, at the least.
cdef enum:
    LEAST_DISTANCE = 6


def lookahead(Py_ssize_t size):
    """Count the rows that must be listed beyond the last batch."""
    return size + 2 * max(size, <Py_ssize_t>LEAST_DISTANCE)


def batch(X, w, Py_ssize_t size, Py_ssize_t k, Py_ssize_t part, Py_ssize_t n_parts):
    """Return the Batch that suits a storage."""
    kind = DenseBatch if isinstance(X, DenseRows) else SparseBatch
    return kind(X, w, size, k, part, n_parts)


cdef class Batch:
    """`size` rows against the weights w of k outputs. A batch is loaded during the one before."""

    cdef void load(self, const Py_ssize_t* rows, Py_ssize_t count) noexcept nogil:
        """Add these rows to the next batch, and start fetching what they and later rows need."""

    cdef void score(self, const Py_ssize_t* rows, double* z) noexcept nogil:
        """Move on to the next batch, which is these rows, and set z to them times the weights."""

    cdef void scatter(self, const Py_ssize_t* rows, const double* r) noexcept nogil:
        """Add the same rows' transpose times r to w, and load the rest of the next batch."""

    cdef void products(self, const Py_ssize_t* rows, double* out) noexcept nogil:
        """Set out[a - 1, b], of size - 1 columns, to the product of dense rows a and b < a."""


cdef class DenseBatch(Batch):
    """A stretch of the columns, read in place. Scattering a batch fetches the next but one."""

    cdef DenseRows X
    cdef Py_ssize_t low, high
    cdef double[:, ::1] copies

    def __init__(self, DenseRows X, w, size, k, Py_ssize_t part, Py_ssize_t n_parts):
        self.X, self.w, self.size, self.k = X, w, size, k
        lines = (X.n_columns + 7) // 8
        self.low = 8 * (lines * part // n_parts)
        self.high = min(8 * (lines * (part + 1) // n_parts), X.n_columns)
        self.copies = np.empty((size, X.n_columns))

    cdef inline fm_tile picked(self, const Py_ssize_t* rows) noexcept nogil:
        cdef fm_tile x = self.X.part(0, self.size, self.low, self.high)
        x.picks, x.ahead = rows, 2 * self.size
        return x

    cdef void score(self, const Py_ssize_t* rows, double* z) noexcept nogil:
        cdef fm_tile x = self.picked(rows)
        simd.tile_gather(&x, &self.w[self.low], self.k, z)

    cdef void scatter(self, const Py_ssize_t* rows, const double* r) noexcept nogil:
        cdef fm_tile x = self.picked(rows)
        simd.tile_scatter(&x, r, self.k, &self.w[self.low], False)

    cdef void products(self, const Py_ssize_t* rows, double* out) noexcept nogil:
        cdef fm_tile x = self.picked(rows + 1)
        cdef Py_ssize_t a
        x.rows -= 1
        for a in range(x.rows):
            self.X.copy(rows[a], self.low, self.high, &self.copies[a, 0])
        simd.tile_gather(&x, &self.copies[0, 0], x.rows, out)


cdef class SparseBatch(Batch):
    """The rows in place if the part is the whole, and otherwise a copy of the part's entries."""

    cdef SparseRows X
    cdef Columns columns
    cdef Py_ssize_t distance
    # Two batches, by turns the one in use and the next, with room for any copies.
    cdef unsigned char[:, ::1] held
    cdef int64_t[:, ::1] indices
    cdef double[:, ::1] values
    cdef Py_ssize_t filling, n_loaded, n_copied
    cdef char[128] padding  # keeps other threads' objects off those counters' cache lines

    def __init__(self, SparseRows X, w, size, k, Py_ssize_t part, Py_ssize_t n_parts):
        self.X, self.w, self.size, self.k = X, w, size, k
        self.distance = max(size, LEAST_DISTANCE)
        self.columns = X.columns(part, part + 1, n_parts, k)
        self.held = np.empty((2, size * sizeof(fm_row) + 64), np.uint8)
        self.indices = self.values = None
        if n_parts > 1:
            self.indices = np.empty((2, size * X.longest_row() + 8), np.int64)
            self.values = np.empty_like(self.indices, float)

    cdef void load(self, const Py_ssize_t* rows, Py_ssize_t count) noexcept nogil:
        cdef fm_row* held = <fm_row*>&self.held[self.filling, 0] + self.n_loaded
        cdef Py_ssize_t a
        for a in range(count):
            self.X.announce(rows + a, self.distance)
            held[a] = self.X.row(rows[a])
            if self.indices is not None:
                held[a] = sifted(
                    held[a], 0, held[a].length, self.columns,
                    &self.indices[self.filling, self.n_copied],
                    &self.values[self.filling, self.n_copied],
                )
                self.n_copied += held[a].length
            self.X.fetch(&held[a], &self.w[0], self.k)
        self.n_loaded += count

    cdef void score(self, const Py_ssize_t* rows, double* z) noexcept nogil:
        cdef const fm_row* held = <fm_row*>&self.held[self.filling, 0]
        cdef Py_ssize_t a
        self.filling, self.n_loaded, self.n_copied = 1 - self.filling, 0, 0
        for a in range(self.size):
            self.X.gather(&held[a], &self.w[0], self.k, z + a * self.k)

    cdef void scatter(self, const Py_ssize_t* rows, const double* r) noexcept nogil:
        cdef const fm_row* held = <fm_row*>&self.held[1 - self.filling, 0]
        cdef Py_ssize_t a
        for a in range(self.size):
            if self.n_loaded < self.size:
                SparseBatch.load(self, rows + self.size + self.n_loaded, 1)
            self.X.spread(&held[a], r + a * self.k, self.k, &self.w[0], False)
