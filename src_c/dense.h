/* A dense tile against weights of shape (k, stride). Vectors run along the columns, so no lane is
 * idle however few the outputs are. Both products hold a block of SPAN x OUTPUTS sums in
 * registers, of which AVX-512 has 32 and the other targets at least 16. */

#define SPAN (LANES == 8 ? 4 : 2)
#define OUTPUTS 5
#define MOST_ROWS 64 /* that a scatter takes at once */

INLINE const char *row_at(fm_tile x, ptrdiff_t i)
{
    ptrdiff_t entries = (x.picks ? x.picks[i] : i) * x.stride;
    return (const char *)x.data + entries * (x.values == FM_FLOAT32 ? 4 : 8);
}

INLINE const void *entry_at(fm_tile x, const char *row, ptrdiff_t j)
{
    return row + j * (x.values == FM_FLOAT32 ? 4 : 8);
}

INLINE vec entries(fm_tile x, const char *row, ptrdiff_t j, int lanes)
{
    const void *p = entry_at(x, row, j);
    return x.values == FM_FLOAT32 ? load_float(p, lanes) : load(p, lanes);
}

/* Run the statement with the type of the tile `x` known to the compiler. */
#define WITH_TYPE(statement)                                           \
    if (x.values == FM_FLOAT32) { x.values = FM_FLOAT32; statement; }  \
    else { x.values = FM_FLOAT64; statement; }

/* Run the statement on each block of the k outputs: from output `at`, a constant number of them. */
#define EACH_BLOCK(k, statement)                                \
    for (ptrdiff_t at = 0; at < (k); at += OUTPUTS)             \
        switch ((k) - at) {                                     \
        case 1: { const int outputs = 1; statement; } break;    \
        case 2: { const int outputs = 2; statement; } break;    \
        case 3: { const int outputs = 3; statement; } break;    \
        case 4: { const int outputs = 4; statement; } break;    \
        default: { const int outputs = OUTPUTS; statement; }    \
        }

INLINE void gather_block(fm_tile x, ptrdiff_t first, int rows, const double *w, int outputs,
                         ptrdiff_t k, double *z)
{
    vec sum[SPAN][OUTPUTS] = {0};
    const char *row[SPAN];
    UNROLL for (int r = 0; r < rows; r++) row[r] = row_at(x, first + r);
    /* Fetch half of a later tile, if it is one piece, so that memory is never idle. */
    const char *later = x.picks ? row[0] : row_at(x, first / 2 + x.ahead);
    EACH_VECTOR(x.columns, {
        UNROLL for (int at = 0; at < rows * LANES / 2; at += 8)
            fm_prefetch(entry_at(x, later, i * rows / 2 + at), 2);
        vec held[SPAN], shift = load(x.shift + i, lanes);
        UNROLL for (int r = 0; r < rows; r++) held[r] = entries(x, row[r], i, lanes) - shift;
        UNROLL for (int c = 0; c < outputs; c++) {
            vec weights = load(w + c * x.stride + i, lanes);
            IN_REGISTER(weights);
            UNROLL for (int r = 0; r < rows; r++) sum[r][c] += held[r] * weights;
        }
    });
    UNROLL for (int r = 0; r < rows; r++)
        UNROLL for (int c = 0; c < outputs; c++) z[(first + r) * k + c] = lane_sum(sum[r][c]);
}

INLINE void gather_rows(fm_tile x, const double *w, int outputs, ptrdiff_t k, double *z)
{
    ptrdiff_t i = 0;
    for (; i + SPAN <= x.rows; i += SPAN) gather_block(x, i, SPAN, w, outputs, k, z);
    for (; i < x.rows; i++) gather_block(x, i, 1, w, outputs, k, z);
}

/* The addresses of a tile's rows, and of those that are to be fetched while it keeps the FPU busy.
 * Each of those is fetched `pace` times as fast as the columns go by. */
typedef struct {
    const char *own[MOST_ROWS], *later[MOST_ROWS];
    ptrdiff_t pace;
} addresses;

INLINE void scatter_block(fm_tile x, const addresses *row, ptrdiff_t j, int vectors, int lanes,
                          const double *r, int outputs, ptrdiff_t k, double *g, int squared,
                          int ahead)
{
    vec sum[SPAN][OUTPUTS], shift[SPAN];
    UNROLL for (int v = 0; v < vectors; v++) {
        shift[v] = load(x.shift + j + v * LANES, lanes);
        UNROLL for (int c = 0; c < outputs; c++)
            sum[v][c] = load(g + c * x.stride + j + v * LANES, lanes);
    }
    ptrdiff_t i = 0;
    do {
        vec held[SPAN];
        UNROLL for (int v = 0; v < vectors; v++) {
            if (ahead && v * LANES % 8 == 0)
                fm_prefetch(entry_at(x, row->later[i], j * row->pace + v * LANES), 2);
            held[v] = entries(x, row->own[i], j + v * LANES, lanes) - shift[v];
            if (squared) held[v] *= held[v];
        }
        UNROLL for (int c = 0; c < outputs; c++)
            UNROLL for (int v = 0; v < vectors; v++) sum[v][c] += held[v] * r[i * k + c];
    } while (++i < x.rows);
    UNROLL for (int v = 0; v < vectors; v++)
        UNROLL for (int c = 0; c < outputs; c++)
            store(g + c * x.stride + j + v * LANES, sum[v][c], lanes);
}

INLINE void scatter_columns(fm_tile x, const addresses *row, const double *r, int outputs,
                            ptrdiff_t k, double *g, int squared, int ahead)
{
    ptrdiff_t j = 0;
    for (; j + SPAN * LANES <= x.columns; j += SPAN * LANES)
        scatter_block(x, row, j, SPAN, LANES, r, outputs, k, g, squared, ahead);
    EACH_VECTOR(x.columns - j,
                scatter_block(x, row, j + i, 1, lanes, r, outputs, k, g, squared, ahead););
}

ROUTINE void tile_gather(const fm_tile *tile, const double *w, ptrdiff_t k, double *z)
{
    fm_tile x = *tile;
    WITH_TYPE(EACH_BLOCK(k, gather_rows(x, w + at * x.stride, outputs, k, z + at)))
}

ROUTINE void tile_scatter(const fm_tile *tile, const double *r, ptrdiff_t k, double *g, int squared)
{
    fm_tile x = *tile;
    addresses row;
    for (ptrdiff_t first = 0; first < tile->rows; first += MOST_ROWS, r += MOST_ROWS * k) {
        x.rows = tile->rows - first < MOST_ROWS ? tile->rows - first : MOST_ROWS;
        for (ptrdiff_t i = 0; i < x.rows; i++)
            row.own[i] = row_at(x, first + i), row.later[i] = row_at(x, first + i + x.ahead);
        row.pace = 1;
        if (!x.picks && x.columns == x.stride) { /* fetch in the order of memory, which is faster */
            row.pace = x.rows;
            for (ptrdiff_t i = 1; i < x.rows; i++)
                row.later[i] = entry_at(x, row.later[0], i * SPAN * LANES);
        }
#define SCATTER(squared)                                                              \
    WITH_TYPE(EACH_BLOCK(k, scatter_columns(x, &row, r + at, outputs, k, g + at * x.stride, \
                                            squared, x.ahead && !at)))
        if (squared) { SCATTER(1) } else { SCATTER(0) }
    }
}

ROUTINE void tile_range(const fm_tile *tile, double *low, double *high)
{
    fm_tile x = *tile;
    x.picks = NULL;
    for (ptrdiff_t first = 0; first < x.rows; first += 4)
        EACH_VECTOR(x.columns, {
            vec least = load(low + i, lanes), most = load(high + i, lanes);
            vec shift = load(x.shift + i, lanes), nans = splat(0);
            for (ptrdiff_t row = first; row < first + 4 && row < x.rows; row++) {
                fm_prefetch(entry_at(x, row_at(x, first + 16), 4 * i + (row - first) * LANES), 2);
                vec v = entries(x, row_at(x, row), i, lanes) - shift;
                least = WHERE(v < least, v, least), most = larger(v, most);
                nans = WHERE(v != v, v, nans);
            }
            store(low + i, least + nans, lanes);
            store(high + i, most + nans, lanes);
        });
}
