"""One thread's part of the columns, in a few rows at a time that lie anywhere in a matrix."""

from libc.stdint cimport int64_t
from libc.string cimport memcpy

from .dense cimport DenseRows
from .simd cimport FM_FLOAT32, fm_row, fm_tile, simd
from .sparse cimport Columns, SparseRows, fetch_weights, sifted

import numpy as np

from ..arrays import aligned_zeros

# The rows between asking for memory and needing it, at the least.
cdef enum:
    LEAST_DISTANCE = 6


def lookahead(Py_ssize_t size):
    """Count the rows that must be listed beyond the last batch."""
    return 2 * size + 2 * max(size, <Py_ssize_t>LEAST_DISTANCE)


def batch(X, w, Py_ssize_t size, Py_ssize_t k, Py_ssize_t part, Py_ssize_t n_parts):
    """Return the Batch that suits a storage, and the precision of the weights."""
    if isinstance(X, DenseRows):
        kind = SingleDenseBatch if w.dtype == np.float32 else DenseBatch
    else:
        kind = SingleSparseBatch if w.dtype == np.float32 else SparseBatch
    return kind(X, w, size, k, part, n_parts)


cdef class Batch:
    """`size` rows against the weights w of k outputs. A batch is loaded during the one before.

    Its terms of the scores, and the rows' moves, pass between threads in a form of its own.
    """

    def __init__(self, w, size, k):
        self.memory, self.size, self.k = w.view(np.uint8), size, k
        self.w, self.width = &self.memory[0], self.k * sizeof(double)

    cdef void load(self, const Py_ssize_t* rows, Py_ssize_t count) noexcept nogil:
        """Add these rows to the next batch, and start fetching what they and later rows need."""

    cdef void score(self, const Py_ssize_t* rows, void* terms) noexcept nogil:
        """Move on to the next batch, which is these rows, and write them times the weights."""

    cdef void collect(self, const void* terms, Py_ssize_t count, double* z) noexcept nogil:
        """Add some rows of terms to z."""
        simd.axpy(1, <const double*>terms, z, count * self.k)

    cdef void post(self, const double* r, Py_ssize_t count, void* moves) noexcept nogil:
        """Write some rows of r as moves."""
        memcpy(moves, r, count * self.width)

    cdef void scatter(self, const Py_ssize_t* rows, const void* moves) noexcept nogil:
        """Add the same rows' transpose times the moves to w; load the rest of the next batch."""

    cdef void products(self, const Py_ssize_t* rows, double* out) noexcept nogil:
        """Set out[a - 1, b], of size - 1 columns, to the product of dense rows a and b < a."""


cdef class DenseBatch(Batch):
    """A stretch of the columns, read in place. Scattering a batch fetches the next but one."""

    cdef DenseRows X
    cdef Py_ssize_t low, high
    cdef double[:, ::1] copies

    def __init__(self, DenseRows X, w, size, k, Py_ssize_t part, Py_ssize_t n_parts):
        Batch.__init__(self, w, size, k)
        lines = (X.n_columns + 15) // 16  # of floats
        self.X, self.low = X, 16 * (lines * part // n_parts)
        self.high = min(16 * (lines * (part + 1) // n_parts), X.n_columns)
        if k > 1 and w.dtype == float:  # only then does `products` need them
            self.copies = np.empty((size, X.n_columns))

    cdef inline fm_tile picked(self, const Py_ssize_t* rows, Py_ssize_t ahead) noexcept nogil:
        cdef fm_tile x = self.X.part(0, self.size, self.low, self.high)
        x.picks, x.ahead = rows, ahead
        return x

    cdef void score(self, const Py_ssize_t* rows, void* terms) noexcept nogil:
        cdef fm_tile x = self.picked(rows, 0)
        simd.tile_gather(&x, <double*>self.w + self.low, self.k, <double*>terms)

    cdef void scatter(self, const Py_ssize_t* rows, const void* moves) noexcept nogil:
        cdef fm_tile x = self.picked(rows, 2 * self.size)
        simd.tile_scatter(&x, <const double*>moves, self.k, <double*>self.w + self.low, False)

    cdef void products(self, const Py_ssize_t* rows, double* out) noexcept nogil:
        cdef fm_tile x = self.picked(rows + 1, 0)
        cdef Py_ssize_t a
        x.rows -= 1
        for a in range(x.rows):
            self.X.copy(rows[a], self.low, self.high, &self.copies[a, 0])
        simd.tile_gather(&x, &self.copies[0, 0], x.rows, out)


cdef class SingleDenseBatch(DenseBatch):
    """The same stretch copied to floats. The next but one is copied over a batch that is done."""

    cdef float[:, :, ::1] held
    cdef float[::1] factors
    cdef Py_ssize_t now  # which of the two is in use

    def __init__(self, X, w, size, k, part, n_parts):
        super().__init__(X, w, size, k, part, n_parts)
        self.held = aligned_zeros(2 * size * len(w) // k, np.float32).reshape(2, size, -1)
        self.factors, self.now = np.empty(size * k + 32, np.float32), 1

    cdef inline fm_tile tile(self, Py_ssize_t which, Py_ssize_t first) noexcept nogil:
        return fm_tile(
            &self.held[which, first, 0], NULL, self.size - first, self.high - self.low,
            self.held.shape[2], FM_FLOAT32, NULL, 0,
        )

    cdef inline void copy(self, const Py_ssize_t* rows, Py_ssize_t which) noexcept nogil:
        cdef fm_tile x = self.picked(rows, self.size)
        simd.tile_narrow(&x, &self.held[which, 0, 0], self.held.shape[2])

    cdef void load(self, const Py_ssize_t* rows, Py_ssize_t count) noexcept nogil:
        self.copy(rows, 0)
        self.copy(rows + self.size, 1)

    cdef void score(self, const Py_ssize_t* rows, void* terms) noexcept nogil:
        self.now = 1 - self.now
        cdef fm_tile x = self.tile(self.now, 0)
        simd.tile_gather_single(&x, <float*>self.w + self.low, self.k, <double*>terms)

    cdef void scatter(self, const Py_ssize_t* rows, const void* moves) noexcept nogil:
        cdef fm_tile x = self.tile(self.now, 0)
        narrow(<const double*>moves, self.size * self.k, &self.factors[0])
        simd.tile_scatter_single(&x, &self.factors[0], self.k, <float*>self.w + self.low)
        self.copy(rows + 2 * self.size, self.now)

    cdef void products(self, const Py_ssize_t* rows, double* out) noexcept nogil:
        cdef fm_tile x = self.tile(1 - self.now, 1)
        simd.tile_gather_single(&x, &self.held[1 - self.now, 0, 0], x.rows, out)


cdef class SparseBatch(Batch):
    """The rows in place if the part is the whole, and otherwise a copy of the part's entries."""

    cdef SparseRows X
    cdef Columns columns
    cdef Py_ssize_t distance
    # Two batches, by turns the one in use and the next, with room for any copies.
    cdef unsigned char[:, ::1] held
    cdef int64_t[:, ::1] indices
    cdef double[:, ::1] values
    cdef char[128] before  # keeps what other threads use off these counters' cache lines
    cdef Py_ssize_t filling, n_loaded, n_copied
    cdef char[128] after

    def __init__(self, SparseRows X, w, size, k, Py_ssize_t part, Py_ssize_t n_parts):
        Batch.__init__(self, w, size, k)
        self.X, self.distance = X, max(size, LEAST_DISTANCE)
        self.columns = X.columns(part, part + 1, n_parts, k)
        self.held = np.empty((2, size * sizeof(fm_row) + 64), np.uint8)
        self.indices = self.values = None
        if n_parts > 1:
            self.indices = np.empty((2, size * X.longest_row + 8), np.int64)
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
            self.fetch(&held[a])
        self.n_loaded += count

    cdef void score(self, const Py_ssize_t* rows, void* terms) noexcept nogil:
        cdef const fm_row* held = <fm_row*>&self.held[self.filling, 0]
        cdef Py_ssize_t a
        self.filling, self.n_loaded, self.n_copied = 1 - self.filling, 0, 0
        for a in range(self.size):
            self.gather(&held[a], <char*>terms + a * self.width)

    cdef void scatter(self, const Py_ssize_t* rows, const void* moves) noexcept nogil:
        cdef const fm_row* held = <fm_row*>&self.held[1 - self.filling, 0]
        cdef Py_ssize_t a
        for a in range(self.size):
            if self.n_loaded < self.size:
                SparseBatch.load(self, rows + self.size + self.n_loaded, 1)
            self.spread(&held[a], <const char*>moves + a * self.width)

    cdef void fetch(self, const fm_row* x) noexcept nogil:
        self.X.fetch(x, <double*>self.w, self.k)

    cdef void gather(self, const fm_row* x, void* z) noexcept nogil:
        self.X.gather(x, <double*>self.w, self.k, <double*>z)

    cdef void spread(self, const fm_row* x, const void* r) noexcept nogil:
        self.X.spread(x, <const double*>r, self.k, <double*>self.w, False)


cdef class SingleSparseBatch(SparseBatch):
    """The same, with weights, terms and moves in rows of `stride` floats."""

    cdef Py_ssize_t stride

    def __init__(self, SparseRows X, w, size, k, part, n_parts):
        super().__init__(X, w, size, k, part, n_parts)
        self.stride = len(w) // X.n_columns
        self.width = self.stride * sizeof(float)

    cdef void fetch(self, const fm_row* x) noexcept nogil:
        fetch_weights(x[0], self.w, self.X.n_columns, self.width)

    cdef void gather(self, const fm_row* x, void* z) noexcept nogil:
        simd.row_gather_single(x, <float*>self.w, self.stride, <float*>z)

    cdef void spread(self, const fm_row* x, const void* r) noexcept nogil:
        simd.row_scatter_single(x, <const float*>r, self.stride, <float*>self.w)

    cdef void collect(self, const void* terms, Py_ssize_t count, double* z) noexcept nogil:
        cdef Py_ssize_t a, c, k = self.k, stride = self.stride
        if k == stride:
            count, k = 1, count * k
        for a in range(count):
            for c in range(k):
                z[a * k + c] += (<const float*>terms)[a * stride + c]

    cdef void post(self, const double* r, Py_ssize_t count, void* moves) noexcept nogil:
        cdef Py_ssize_t a, k = self.k
        if k == self.stride:
            count, k = 1, count * k
        for a in range(count):
            narrow(r + a * k, k, <float*>moves + a * self.stride)


cdef inline void narrow(const double* x, Py_ssize_t n, float* out) noexcept nogil:
    """Round to floats that are not denormal, as `narrowed` in single.h does."""
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = <float>((x[i] + 1e-10) - 1e-10)
