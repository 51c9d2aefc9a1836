cdef extern from "simd.h" nogil:
    ctypedef enum fm_values:
        FM_FLOAT64, FM_FLOAT32, FM_ONES

    ctypedef struct fm_row:
        const void* index
        const void* value
        Py_ssize_t length
        fm_values values
        bint wide

    ctypedef struct fm_tile:
        const void* data
        const double* shift
        Py_ssize_t rows, columns, stride
        fm_values values
        const Py_ssize_t* picks
        Py_ssize_t ahead

    ctypedef struct fm_visit:
        Py_ssize_t k
        double reach, norm
        const double* extra
        const double* z
        const double* y
        double* errors
        double* p
        double* step
        double* spare

    ctypedef struct fm_table:
        const char* name
        void (*row_gather)(const fm_row*, const double*, Py_ssize_t, double*) noexcept nogil
        void (*row_scatter)(const fm_row*, const double*, Py_ssize_t, double*, bint) noexcept nogil
        void (*tile_gather)(const fm_tile*, const double*, Py_ssize_t, double*) noexcept nogil
        void (*tile_scatter)(
            const fm_tile*, const double*, Py_ssize_t, double*, bint) noexcept nogil
        void (*tile_range)(const fm_tile*, double*, double*) noexcept nogil
        Py_ssize_t floats
        void (*row_gather_single)(const fm_row*, const float*, Py_ssize_t, float*) noexcept nogil
        void (*row_scatter_single)(const fm_row*, const float*, Py_ssize_t, float*) noexcept nogil
        void (*tile_narrow)(const fm_tile*, float*, Py_ssize_t) noexcept nogil
        void (*tile_gather_single)(const fm_tile*, const float*, Py_ssize_t, double*) noexcept nogil
        void (*tile_scatter_single)(const fm_tile*, const float*, Py_ssize_t, float*) noexcept nogil
        double (*dot)(const double*, const double*, Py_ssize_t) noexcept nogil
        void (*axpy)(double, const double*, double*, Py_ssize_t) noexcept nogil
        void (*exp)(double*, Py_ssize_t) noexcept nogil
        void (*log1p)(double*, Py_ssize_t) noexcept nogil
        double (*entropy)(const double*, const double*, const double*, Py_ssize_t) noexcept nogil
        double (*softmax)(const double*, Py_ssize_t, double*, double*) noexcept nogil
        double (*softmax_newton)(const fm_visit*, const double*) noexcept nogil
        double (*softmax_move)(const fm_visit*, double*, double*) noexcept nogil

    const fm_table* fm_supported(int n)

cdef extern from "compiler.h" nogil:
    void fm_prefetch(const void*, int)

cdef const fm_table* simd


cdef inline void prefetch(const void* address) noexcept nogil:
    fm_prefetch(address, 3)


cdef inline void prefetch_bytes(const void* start, Py_ssize_t size) noexcept nogil:
    """Start loading each cache line of a stretch of memory, with no branch on where it starts."""
    cdef Py_ssize_t at = 0
    while at < size - 8:
        prefetch(<const char*>start + at)
        at += 64
    prefetch(<const char*>start + size - 1)
