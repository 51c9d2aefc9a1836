/* The SIMD routines that the Cython kernels call, as one table per instruction set.
 *
 * Nothing here checks its arguments or needs aligned arrays. Unless a routine says otherwise, no
 * array is padded, and all arithmetic is in double precision whatever the type of the data.
 */
#ifndef FM_SIMD_H
#define FM_SIMD_H

#include <stddef.h>
#include <stdint.h>

#include "compiler.h"

/* How a matrix stores its values. Those of an FM_ONES matrix are all 1, and are never read. */
typedef enum { FM_FLOAT64, FM_FLOAT32, FM_ONES } fm_values;

/* One row of a sparse matrix. */
typedef struct {
    const void *index;
    const void *value;
    ptrdiff_t length;
    fm_values values;
    int wide; /* whether indices have 64 bits, not 32 */
} fm_row;

/* A rectangle of a dense, row-major matrix. Its entries are read as data[i, j] - shift[j]. */
typedef struct {
    const void *data;
    const double *shift;
    ptrdiff_t rows, columns;
    ptrdiff_t stride; /* entries between rows, in the data and in the weights alike */
    fm_values values;
    const ptrdiff_t *picks; /* NULL, or which rows of the data it has, and then those that follow */
    ptrdiff_t ahead; /* the rows this far on from its own are fetched meanwhile */
} fm_tile;

/* The equation v + q * softmax(v) = z + q * (errors + y) in k unknowns, with q = reach * (norm +
 * extra). `p`, `step` and `spare` are for its solution's use, and have room for k + 7 values. */
typedef struct {
    ptrdiff_t k;
    double reach, norm;
    const double *extra, *z, *y;
    double *errors, *p, *step, *spare;
} fm_visit;

typedef struct {
    const char *name;

    /* Weights are (columns, k). z = W'x, and G += x r' with x squared if asked. */
    void (*row_gather)(const fm_row *x, const double *w, ptrdiff_t k, double *z);
    void (*row_scatter)(const fm_row *x, const double *r, ptrdiff_t k, double *g, int squared);

    /* Weights are (k, stride). Z = X W', and G += R'X with X squared if asked. */
    void (*tile_gather)(const fm_tile *x, const double *w, ptrdiff_t k, double *z);
    void (*tile_scatter)(const fm_tile *x, const double *r, ptrdiff_t k, double *g, int squared);
    /* Widen low and high to hold each column's entries. A NaN makes both NaN. No picks. */
    void (*tile_range)(const fm_tile *x, double *low, double *high);

    /* The same products with weights in single precision. A row's k is 1 or a multiple of `floats`.
     * A tile has float rows and no shift or picks, and zeros pad it and the weights to such a
     * multiple of columns. tile_narrow writes one, from up to 64 rows of any other. */
    ptrdiff_t floats;
    void (*row_gather_single)(const fm_row *x, const float *w, ptrdiff_t k, float *z);
    void (*row_scatter_single)(const fm_row *x, const float *r, ptrdiff_t k, float *g);
    void (*tile_narrow)(const fm_tile *x, float *out, ptrdiff_t stride);
    void (*tile_gather_single)(const fm_tile *x, const float *w, ptrdiff_t k, double *z);
    void (*tile_scatter_single)(const fm_tile *x, const float *r, ptrdiff_t k, float *g);

    double (*dot)(const double *x, const double *y, ptrdiff_t n);
    void (*axpy)(double a, const double *x, double *y, ptrdiff_t n);

    /* In place. exp flushes results under 1e-307 to zero; log1p takes values above -1. */
    void (*exp)(double *x, ptrdiff_t n);
    void (*log1p)(double *x, ptrdiff_t n);
    /* The sum of -c p log p over p = y + e, accurate where y = 1 and e is tiny. c may be NULL. */
    double (*entropy)(const double *y, const double *e, const double *c, ptrdiff_t n);

    /* p = softmax(z), in place if wanted. Returns the `rest` for which
     * log-sum-exp(z) = *top + log1p(rest), where *top is the largest of z. */
    double (*softmax)(const double *z, ptrdiff_t k, double *p, double *top);
    /* Set the visit's step to Newton's from v, and return its max norm. */
    double (*softmax_newton)(const fm_visit *x, const double *v);
    /* Take that step, which must be short, so that errors = softmax(v + step) - y. Sets `moves` to
     * -reach times their change, and the softmax's total variance. Returns the squared change. */
    double (*softmax_move)(const fm_visit *x, double *moves, double *variance);
} fm_table;

extern const fm_table fm_scalar, fm_baseline, fm_avx2, fm_avx512;

/* The n-th table that this CPU can run, narrowest first; NULL past the last. */
const fm_table *fm_supported(int n);

#endif
