"""Dense, row-major storage. Weights have shape (k, columns)."""

from .simd cimport simd

import numpy as np

# Rows, and rows of the Gram matrix, that `gram` multiplies at once.
cdef enum:
    GRAM_TILE = 64
    GRAM_BAND = 20


cdef class DenseRows(Rows):
    """A C-contiguous float32 or float64 array, read as `array - shift`."""

    def __init__(self, array, shift):
        self.n_rows, self.n_columns = array.shape
        self.data = array.reshape(-1).view(np.uint8)
        self.item = array.itemsize
        self.shift = shift
        self.tile = min(max(32, 4096 // self.n_columns // 4 * 4), 256)

    cdef void score(
        self, Py_ssize_t first, Py_ssize_t count, const double* w, Py_ssize_t k, double* z
    ) noexcept nogil:
        cdef fm_tile x = self.part(first, count, 0, self.n_columns)
        simd.tile_gather(&x, w, k, z)

    cdef void scatter(
        self, Py_ssize_t first, Py_ssize_t count, const double* r, Py_ssize_t k, double* g,
        bint squared, Py_ssize_t low, Py_ssize_t high,
    ) noexcept nogil:
        cdef fm_tile x = self.part(first, count, low, high)
        simd.tile_scatter(&x, r, k, g + low, squared)

    cdef void copy(self, Py_ssize_t i, Py_ssize_t low, Py_ssize_t high, double* out) noexcept nogil:
        """Write out columns low:high of row i."""
        cdef fm_tile x = self.part(i, 1, low, high)
        cdef Py_ssize_t j
        if self.item == 4:
            for j in range(x.columns):
                out[j] = (<const float*>x.data)[j] - x.shift[j]
        else:
            for j in range(x.columns):
                out[j] = (<const double*>x.data)[j] - x.shift[j]

    def ranges(self, double[::1] low, double[::1] high, Py_ssize_t first, Py_ssize_t last):
        """Widen low and high to hold each column's entries in those rows. NaN spreads."""
        cdef fm_tile x = self.part(first, last - first, 0, self.n_columns)
        with nogil:
            simd.tile_range(&x, &low[0], &high[0])

    def squared_norms(self, double[::1] out, Py_ssize_t first, Py_ssize_t last):
        """Set out[first:last] to those rows' squared norms."""
        cdef double[::1] row = np.empty(self.n_columns)
        cdef Py_ssize_t i
        with nogil:
            for i in range(first, last):
                self.copy(i, 0, self.n_columns, &row[0])
                out[i] = simd.dot(&row[0], &row[0], self.n_columns)

    def gram(self, const double[:, ::1] h, double[:, ::1] out, Py_ssize_t first, Py_ssize_t last):
        """Add Σᵢ xᵢⱼ xᵢ hᵢ' to out[j], in the order of weights, for at least columns j and up.

        Any further row of `out` stands for a column of ones.
        """
        cdef Py_ssize_t m = h.shape[1], d = self.n_columns, band = max(1, GRAM_BAND // m)
        cdef double[::1] r = np.empty(GRAM_TILE * band * m)
        cdef Py_ssize_t count, width, low, i, j, c
        cdef double[GRAM_BAND] x
        with nogil:
            while first < last:
                count = min(<Py_ssize_t>GRAM_TILE, last - first)
                low = 0
                while low < d:
                    width = min(band, d - low)
                    for i in range(count):
                        self.copy(first + i, low, low + width, x)
                        for j in range(width):
                            for c in range(m):
                                r[(i * width + j) * m + c] = x[j] * h[first + i, c]
                    self.scatter(first, count, &r[0], width * m, &out[low, 0], False, low, d)
                    low += width
                if out.shape[0] > d:
                    self.scatter(first, count, &h[first, 0], m, &out[d, 0], False, 0, d)
                first += count
