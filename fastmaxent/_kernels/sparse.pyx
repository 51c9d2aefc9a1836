"""Compressed sparse row storage. Weights have shape (columns, k)."""

from libc.math cimport fabs

from .simd cimport prefetch, prefetch_bytes, simd

import numpy as np

ctypedef fused count_t:
    int32_t
    int64_t

cdef enum:
    # Entries that a scatter into some of the columns sifts at once.
    SIFTED = 256
    # Weights that fall to one thread together. A CPU's prefetchers would take lines of shorter runs
    # from the cache of the thread that writes them.
    RUN = 1024
    LEAST_RUNS = 128


cdef class SparseRows(Rows):
    """CSR arrays whose indices are in range, in any order. With `ones`, `data` is never read."""

    def __init__(self, indptr, indices, data, Py_ssize_t n_columns, bint ones):
        self.n_rows, self.n_columns, self.tile = len(indptr) - 1, n_columns, 128
        self.starts, self.wide_starts = indptr.view(np.uint8), indptr.itemsize == 8
        self.indices, self.index_size = indices.view(np.uint8), indices.itemsize
        self.data, self.value_size = data.view(np.uint8), 0 if ones else data.itemsize
        self.values = FM_ONES if ones else FM_FLOAT32 if data.itemsize == 4 else FM_FLOAT64

    cdef Py_ssize_t count_weights(self, Py_ssize_t k) noexcept nogil:
        return self.n_columns * k

    cdef Columns columns(
        self, Py_ssize_t low, Py_ssize_t high, Py_ssize_t whole, Py_ssize_t k
    ) noexcept nogil:
        """Return the columns from low / whole to high / whole of the way through their hashes."""
        cdef double unit = 2.0 ** 32 / whole
        cdef uint64_t first = <uint64_t>(low * unit)
        cdef uint64_t last = <uint64_t>(high * unit) if high < whole else 1ULL << 32
        cdef Py_ssize_t n_runs = max(self.count_weights(k) // RUN, <Py_ssize_t>LEAST_RUNS)
        cdef int shift = 0
        while self.n_columns >> shift > n_runs:
            shift += 1
        return Columns(first, last - first, shift)

    cdef void gather(
        self, const fm_row* x, const double* w, Py_ssize_t k, double* z
    ) noexcept nogil:
        """Set z to one row times the weights."""
        simd.row_gather(x, w, k, z)

    cdef void spread(
        self, const fm_row* x, const double* r, Py_ssize_t k, double* g, bint squared
    ) noexcept nogil:
        """Add one row's transpose times r to g."""
        simd.row_scatter(x, r, k, g, squared)

    cdef void fetch(self, const fm_row* row, const double* w, Py_ssize_t k) noexcept nogil:
        """Start loading one row's weights."""
        fetch_weights(row[0], w, self.n_columns, k * sizeof(double))

    cdef void announce(self, const Py_ssize_t* upcoming, Py_ssize_t distance) noexcept nogil:
        """Start loading the entries of row upcoming[distance], and the start of a later one."""
        prefetch(&self.starts[upcoming[2 * distance] * (8 if self.wide_starts else 4)])
        cdef fm_row x = self.row(upcoming[distance])
        prefetch_bytes(x.index, min(x.length, 128) * self.index_size)
        if self.value_size:
            prefetch_bytes(x.value, min(x.length, 128) * self.value_size)

    cdef void score(
        self, Py_ssize_t first, Py_ssize_t count, const double* w, Py_ssize_t k, double* z
    ) noexcept nogil:
        cdef fm_row x
        cdef Py_ssize_t i, ahead = lead(self.n_columns, k)
        for i in range(count):
            if ahead and i + ahead < count:
                x = self.row(first + i + ahead)
                self.fetch(&x, w, k)
            x = self.row(first + i)
            self.gather(&x, w, k, z + i * k)

    cdef void scatter(
        self, Py_ssize_t first, Py_ssize_t count, const double* r, Py_ssize_t k, double* g,
        bint squared, Py_ssize_t low, Py_ssize_t high,
    ) noexcept nogil:
        cdef bint some = high - low < self.n_columns
        cdef Columns columns
        cdef int64_t[SIFTED] index
        cdef double[SIFTED] value
        cdef fm_row x, kept
        cdef Py_ssize_t i, at, ahead = lead(self.n_columns, k)
        if some:
            columns = self.columns(low, high, self.n_columns, k)
        for i in range(count):
            if some:
                x, at = self.row(first + i), 0
                while at < x.length:
                    kept = sifted(x, at, min(at + SIFTED, x.length), columns, index, value)
                    self.spread(&kept, r + i * k, k, g, squared)
                    at += SIFTED
                continue
            if ahead and i + ahead < count:
                x = self.row(first + i + ahead)
                self.fetch(&x, g, k)
            x = self.row(first + i)
            self.spread(&x, r + i * k, k, g, squared)

    @property
    def longest_row(self):
        """The number of entries in the longest row."""
        cdef Py_ssize_t i, longest = self.longest
        with nogil:
            for i in range(0 if longest else self.n_rows):
                longest = max(longest, self.start(i + 1) - self.start(i))
        self.longest = longest
        return longest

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

    def has_duplicates(self, Py_ssize_t first, Py_ssize_t last):
        """Tell whether one of those rows stores a column twice."""
        cdef unsigned char[::1] seen = np.zeros(self.n_columns, np.uint8)
        cdef fm_row x
        cdef Py_ssize_t i, t
        cdef bint found = False
        with nogil:
            for i in range(first, last):
                x = self.row(i)
                if rises(x):
                    continue
                for t in range(x.length):
                    found |= seen[index_at(x, t)]
                    seen[index_at(x, t)] = True
                for t in range(x.length):
                    seen[index_at(x, t)] = False
        return found

    def find(self, Py_ssize_t column, Py_ssize_t[::1] out, Py_ssize_t first, Py_ssize_t last):
        """Set out[i] to where row i's entries reach a column. Tell whether a row is unsorted."""
        cdef fm_row x
        cdef Py_ssize_t i, low, high
        cdef bint unsorted = False
        with nogil:
            for i in range(first, last):
                x = self.row(i)
                unsorted, low, high = unsorted or not rises(x), 0, x.length
                while low < high:
                    if index_at(x, (low + high) // 2) < column:
                        low = (low + high) // 2 + 1
                    else:
                        high = (low + high) // 2
                out[i] = self.start(i) + low
        return unsorted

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

    def overlaps(
        self, const Py_ssize_t[::1] starts, double[::1] zeros, double[::1] out,
        Py_ssize_t first, Py_ssize_t last,
    ):
        """Give each row of those runs starts[g]:starts[g + 1] its inner product with the run's sum,
        all in absolute values. `zeros` has one for each column, and is left so."""
        cdef fm_row x, run
        cdef Py_ssize_t g, i, t
        cdef double total
        with nogil:
            for g in range(first, last):
                run = self.row(starts[g])
                run.length = self.start(starts[g + 1]) - self.start(starts[g])
                for t in range(run.length):
                    zeros[index_at(run, t)] += fabs(value_at(run, t))
                for i in range(starts[g], starts[g + 1]):
                    x, total = self.row(i), 0
                    for t in range(x.length):
                        total += fabs(value_at(x, t)) * zeros[index_at(x, t)]
                    out[i] = total
                for t in range(run.length):
                    zeros[index_at(run, t)] = 0

    def gram(self, const double[:, ::1] h, double[:, ::1] out, Py_ssize_t first, Py_ssize_t last):
        """Add Σᵢ xᵢⱼ xᵢ hᵢ' to out[j], in the order of weights. Any further row is for ones."""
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
                if out.shape[0] > self.n_columns:
                    simd.row_scatter(&x, &h[i, 0], m, &out[self.n_columns, 0], False)


cdef inline Py_ssize_t lead(Py_ssize_t n_columns, Py_ssize_t k) noexcept nogil:
    """Return how many rows ahead a pass fetches weights; 0 where the CPU does as well unaided."""
    return 2 if k > 1 else 4 if n_columns > 500_000 else 0


cdef inline bint rises(fm_row x) noexcept nogil:
    cdef const int32_t* narrow = <const int32_t*>x.index
    cdef const int64_t* wide = <const int64_t*>x.index
    cdef int falls = 0
    cdef Py_ssize_t t
    for t in range(1, x.length):
        falls |= wide[t - 1] >= wide[t] if x.wide else narrow[t - 1] >= narrow[t]
    return not falls
