/* A sparse row against weights of shape (columns, k). Vectors run along the k outputs. */

#define MOST_VECTORS 4

INLINE ptrdiff_t index_at(fm_row x, ptrdiff_t t)
{
    return x.wide ? ((const int64_t *)x.index)[t] : ((const int32_t *)x.index)[t];
}

INLINE double value_at(fm_row x, ptrdiff_t t, int squared)
{
    if (x.values == FM_ONES) return 1;
    double value = x.values == FM_FLOAT32 ? ((const float *)x.value)[t] : ((const double *)x.value)[t];
    return squared ? value * value : value;
}

/* Run the statement with the storage of the row `x` known to the compiler. */
#define WITH_VALUES(statement)                                       \
    if (x.values == FM_ONES) { x.values = FM_ONES; statement; }      \
    else if (x.values == FM_FLOAT32) { x.values = FM_FLOAT32; statement; } \
    else { x.values = FM_FLOAT64; statement; }
#define WITH_STORAGE(statement)                      \
    if (x.wide) { x.wide = 1; WITH_VALUES(statement) } \
    else { WITH_VALUES(statement) }

/* Run the statement on each stretch of the k outputs that fits in registers: from output `at`, a
 * constant number of `vectors`, the last of which holds `tail` lanes. */
#define EACH_STRETCH(k, statement)                                                  \
    for (ptrdiff_t at = 0; at < (k); at += MOST_VECTORS * LANES) {                  \
        int count = (k) - at < MOST_VECTORS * LANES ? (int)((k) - at) : MOST_VECTORS * LANES; \
        int tail = (count - 1) % LANES + 1;                                         \
        switch ((count - 1) / LANES) {                                              \
        case 0: { const int vectors = 1; statement; } break;                        \
        case 1: { const int vectors = 2; statement; } break;                        \
        case 2: { const int vectors = 3; statement; } break;                        \
        default: { const int vectors = 4; statement; }                              \
        }                                                                           \
    }

/* With one output, the weights may be floats. */
INLINE double weight_at(const void *w, ptrdiff_t j, int single)
{
    return single ? ((const float *)w)[j] : ((const double *)w)[j];
}

INLINE void add_at(void *g, ptrdiff_t j, double change, int single)
{
    if (single) ((float *)g)[j] += (float)change;
    else ((double *)g)[j] += change;
}

INLINE double gather_one(fm_row x, const void *w, int single)
{
    double sum[4] = {0};
    ptrdiff_t t = 0;
    for (; t + 4 <= x.length; t += 4)
        UNROLL for (int u = 0; u < 4; u++)
            sum[u] += value_at(x, t + u, 0) * weight_at(w, index_at(x, t + u), single);
    for (; t < x.length; t++) sum[0] += value_at(x, t, 0) * weight_at(w, index_at(x, t), single);
    return (sum[0] + sum[1]) + (sum[2] + sum[3]);
}

INLINE void scatter_one(fm_row x, double r, void *g, int squared, int single)
{
    /* Reading several indices before any store keeps each load from waiting on the last store. */
    ptrdiff_t t = 0, j[4];
    for (; t + 4 <= x.length; t += 4) {
        UNROLL for (int u = 0; u < 4; u++) j[u] = index_at(x, t + u);
        UNROLL for (int u = 0; u < 4; u++) add_at(g, j[u], value_at(x, t + u, squared) * r, single);
    }
    for (; t < x.length; t++) add_at(g, index_at(x, t), value_at(x, t, squared) * r, single);
}

INLINE void gather_stretch(fm_row x, const double *w, ptrdiff_t k, double *z, int vectors, int tail)
{
    vec sum[MOST_VECTORS] = {0};
    const int last = vectors - 1;
    for (ptrdiff_t t = 0; t < x.length; t++) {
        const double *from = w + index_at(x, t) * k;
        double value = value_at(x, t, 0);
        UNROLL for (int v = 0; v < last; v++) sum[v] += value * load(from + v * LANES, LANES);
        sum[last] += value * load(from + last * LANES, tail);
    }
    UNROLL for (int v = 0; v < last; v++) store(z + v * LANES, sum[v], LANES);
    store(z + last * LANES, sum[last], tail);
}

INLINE void scatter_stretch(fm_row x, const double *r, ptrdiff_t k, double *g, int squared,
                            int vectors, int tail)
{
    vec held[MOST_VECTORS];
    const int last = vectors - 1;
    UNROLL for (int v = 0; v < last; v++) held[v] = load(r + v * LANES, LANES);
    held[last] = load(r + last * LANES, tail);
    ptrdiff_t next = x.length ? index_at(x, 0) : 0;
    for (ptrdiff_t t = 0; t < x.length; t++) {
        double *to = g + next * k, value = value_at(x, t, squared);
        next = index_at(x, t + (t + 1 < x.length));
        UNROLL for (int v = 0; v < last; v++, to += LANES)
            store(to, load(to, LANES) + value * held[v], LANES);
        store(to, load(to, tail) + value * held[last], tail);
    }
}

ROUTINE void row_gather(const fm_row *row, const double *w, ptrdiff_t k, double *z)
{
    fm_row x = *row;
    if (k == 1) {
        WITH_STORAGE(*z = gather_one(x, w, 0))
    } else {
        WITH_STORAGE(EACH_STRETCH(k, gather_stretch(x, w + at, k, z + at, vectors, tail)))
    }
}

ROUTINE void row_scatter(const fm_row *row, const double *r, ptrdiff_t k, double *g, int squared)
{
    fm_row x = *row;
    if (k == 1) {
        WITH_STORAGE(scatter_one(x, *r, g, squared, 0))
    } else {
        WITH_STORAGE(EACH_STRETCH(k, scatter_stretch(x, r + at, k, g + at, squared, vectors, tail)))
    }
}
