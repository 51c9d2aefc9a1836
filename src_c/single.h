/* Products with weights in single precision. They have no tails, as callers pad with zeros. */

#define FLOATS (LANES == 1 ? 1 : 2 * LANES)

#if LANES == 1
typedef float floats;
INLINE float float_sum(floats v) { return v; }
#else
typedef float floats __attribute__((vector_size(8 * LANES), aligned(4), may_alias));
INLINE float float_sum(floats v)
{
    if (LANES > 4) v += (floats)exchange((vec)v, 4);
    if (LANES > 2) v += (floats)exchange((vec)v, 2);
    v += (floats)exchange((vec)v, 1);
    return v[0] + v[1];
}
#endif

/* Round to a float, and to a multiple of about 1e-26, as some CPUs crawl on denormals. */
INLINE float narrowed(double x) { return (float)((x + 1e-10) - 1e-10); }

/* Sparse rows, against weights of n vectors a column. */

INLINE void gather_vectors(fm_row x, const floats *w, ptrdiff_t n, floats *z, int vectors)
{
    floats sum[OUTPUTS] = {0};
    for (ptrdiff_t t = 0; t < x.length; t++) {
        const floats *from = w + index_at(x, t) * n;
        float value = narrowed(value_at(x, t, 0));
        UNROLL for (int v = 0; v < vectors; v++) sum[v] += value * from[v];
    }
    UNROLL for (int v = 0; v < vectors; v++) z[v] = sum[v];
}

INLINE void scatter_vectors(fm_row x, const floats *r, ptrdiff_t n, floats *g, int vectors)
{
    floats held[OUTPUTS];
    UNROLL for (int v = 0; v < vectors; v++) held[v] = r[v];
    ptrdiff_t next = x.length ? index_at(x, 0) : 0;
    for (ptrdiff_t t = 0; t < x.length; t++) {
        floats *to = g + next * n;
        float value = narrowed(value_at(x, t, 0));
        next = index_at(x, t + (t + 1 < x.length));
        UNROLL for (int v = 0; v < vectors; v++) to[v] += value * held[v];
    }
}

ROUTINE void row_gather_single(const fm_row *row, const float *w, ptrdiff_t k, float *z)
{
    fm_row x = *row;
    ptrdiff_t n = k / FLOATS;
    if (k == 1) {
        WITH_STORAGE(*z = (float)gather_one(x, w, 1))
    } else {
        WITH_STORAGE(
            EACH_BLOCK(n, gather_vectors(x, (const floats *)w + at, n, (floats *)z + at, outputs)))
    }
}

ROUTINE void row_scatter_single(const fm_row *row, const float *r, ptrdiff_t k, float *g)
{
    fm_row x = *row;
    ptrdiff_t n = k / FLOATS;
    if (k == 1) {
        WITH_STORAGE(scatter_one(x, *r, g, 0, 1))
    } else {
        WITH_STORAGE(
            EACH_BLOCK(n, scatter_vectors(x, (const floats *)r + at, n, (floats *)g + at, outputs)))
    }
}

/* Dense rows, which are first copied. */

INLINE float shifted(fm_tile x, const char *row, ptrdiff_t j)
{
    double value = x.values == FM_FLOAT32 ? ((const float *)row)[j] : ((const double *)row)[j];
    return narrowed(value - x.shift[j]);
}

INLINE void narrow(fm_tile x, float *restrict out, ptrdiff_t stride)
{
    addresses row;
    for (ptrdiff_t i = 0; i < x.rows; i++)
        row.own[i] = row_at(x, i), row.later[i] = row_at(x, i + x.ahead);
    ptrdiff_t j = 0;
    for (; j + 8 <= x.columns; j += 8) /* across the rows, as memory serves several streams faster */
        for (ptrdiff_t i = 0; i < x.rows; i++) {
            fm_prefetch(entry_at(x, row.later[i], j), 2);
            UNROLL for (int l = 0; l < 8; l++) out[i * stride + j + l] = shifted(x, row.own[i], j + l);
        }
    for (; j < x.columns; j++)
        for (ptrdiff_t i = 0; i < x.rows; i++) out[i * stride + j] = shifted(x, row.own[i], j);
}

ROUTINE void tile_narrow(const fm_tile *tile, float *out, ptrdiff_t stride)
{
    fm_tile x = *tile;
    WITH_TYPE(narrow(x, out, stride))
}

#define AT(array, row, j) ((floats *)((array) + (row) * x.stride + (j)))

INLINE void gather_copies(fm_tile x, ptrdiff_t first, int rows, const float *w, int outputs,
                          ptrdiff_t k, double *z)
{
    floats sum[SPAN][OUTPUTS] = {0}, held[SPAN];
    for (ptrdiff_t j = 0; j < x.columns; j += FLOATS) {
        UNROLL for (int r = 0; r < rows; r++) held[r] = *AT((const float *)x.data, first + r, j);
        UNROLL for (int c = 0; c < outputs; c++) {
            floats weights = *AT(w, c, j);
            IN_REGISTER(weights);
            UNROLL for (int r = 0; r < rows; r++) sum[r][c] += held[r] * weights;
        }
    }
    UNROLL for (int r = 0; r < rows; r++)
        UNROLL for (int c = 0; c < outputs; c++) z[(first + r) * k + c] = float_sum(sum[r][c]);
}

INLINE void scatter_copies(fm_tile x, ptrdiff_t j, int vectors, const float *r, int outputs,
                           ptrdiff_t k, float *g)
{
    floats sum[SPAN][OUTPUTS], held[SPAN];
    UNROLL for (int v = 0; v < vectors; v++)
        UNROLL for (int c = 0; c < outputs; c++) sum[v][c] = AT(g, c, j)[v];
    ptrdiff_t i = 0;
    do {
        UNROLL for (int v = 0; v < vectors; v++) held[v] = AT((const float *)x.data, i, j)[v];
        UNROLL for (int c = 0; c < outputs; c++)
            UNROLL for (int v = 0; v < vectors; v++) sum[v][c] += held[v] * r[i * k + c];
    } while (++i < x.rows);
    UNROLL for (int v = 0; v < vectors; v++)
        UNROLL for (int c = 0; c < outputs; c++) AT(g, c, j)[v] = sum[v][c];
}

ROUTINE void tile_gather_single(const fm_tile *tile, const float *w, ptrdiff_t k, double *z)
{
    fm_tile x = *tile;
    EACH_BLOCK(k, {
        ptrdiff_t i = 0;
        for (; i + SPAN <= x.rows; i += SPAN)
            gather_copies(x, i, SPAN, w + at * x.stride, outputs, k, z + at);
        for (; i < x.rows; i++) gather_copies(x, i, 1, w + at * x.stride, outputs, k, z + at);
    })
}

ROUTINE void tile_scatter_single(const fm_tile *tile, const float *r, ptrdiff_t k, float *g)
{
    fm_tile x = *tile;
    EACH_BLOCK(k, {
        ptrdiff_t j = 0;
        for (; j + SPAN * FLOATS <= x.columns; j += SPAN * FLOATS)
            scatter_copies(x, j, SPAN, r + at, outputs, k, g + at * x.stride);
        for (; j < x.columns; j += FLOATS)
            scatter_copies(x, j, 1, r + at, outputs, k, g + at * x.stride);
    })
}
