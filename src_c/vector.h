/* A vector of LANES doubles, and the few operations that the routines are written in. */
#include <math.h>
#include <string.h>

#define ROUTINE static TARGET
/* Inlined so that constant arguments specialise the body and its arrays live in registers. */
#define INLINE static FM_INLINE TARGET
#define UNROLL FM_UNROLL

/* Run the statements on each vector of an array: from index i, over `lanes` elements. */
#define EACH_VECTOR(n, ...)                                              \
    do {                                                                 \
        ptrdiff_t i = 0;                                                 \
        for (; i + LANES <= (n); i += LANES) {                           \
            const int lanes = LANES;                                     \
            __VA_ARGS__                                                  \
        }                                                                \
        if (i < (n)) {                                                   \
            const int lanes = (int)((n) - i);                            \
            __VA_ARGS__                                                  \
        }                                                                \
    } while (0)

/* Keeps the compiler from loading a vector again for each of its uses. */
#ifndef IN_REGISTER
#define IN_REGISTER(v)
#endif

#if LANES == 1

typedef double vec;
typedef uint64_t bits;

INLINE bits to_bits(vec v) { bits b; memcpy(&b, &v, sizeof b); return b; }
INLINE vec from_bits(bits b) { vec v; memcpy(&v, &b, sizeof v); return v; }
INLINE vec splat(double x) { return x; }
INLINE vec load(const double *p, int lanes) { return *p; }
INLINE vec load_float(const float *p, int lanes) { return *p; }
INLINE void store(double *p, vec v, int lanes) { *p = v; }
#define WHERE(condition, a, b) ((condition) ? (a) : (b))
INLINE vec pad(vec v, int lanes, double fill) { return v; }
INLINE vec larger(vec a, vec b) { return a > b ? a : b; }
INLINE double lane_sum(vec v) { return v; }
INLINE double lane_max(vec v) { return v; }

#else

typedef double vec __attribute__((vector_size(8 * LANES)));
typedef double unaligned __attribute__((vector_size(8 * LANES), aligned(8), may_alias));
typedef int64_t mask __attribute__((vector_size(8 * LANES)));
typedef uint64_t bits __attribute__((vector_size(8 * LANES)));

/* The same bits, as the other type. A cast would convert the value when there is one lane. */
INLINE bits to_bits(vec v) { return (bits)v; }
INLINE vec from_bits(bits b) { return (vec)b; }

INLINE vec splat(double x) { return x - (vec){0}; }

INLINE mask first_lanes(int n)
{
    vec lane;
    UNROLL for (int l = 0; l < LANES; l++) lane[l] = l;
    return (mask)(lane < (double)n);
}

#define KNOWN_FULL(lanes) (__builtin_constant_p(lanes) && (lanes) == LANES)

INLINE vec load(const double *p, int lanes)
{
    if (!KNOWN_FULL(lanes)) return LOAD_PART(p, lanes);
    return *(const unaligned *)p;
}

INLINE vec load_float(const float *p, int lanes)
{
    return KNOWN_FULL(lanes) ? LOAD_FLOAT(p) : LOAD_PART_FLOAT(p, lanes);
}

INLINE void store(double *p, vec v, int lanes)
{
    if (KNOWN_FULL(lanes)) *(unaligned *)p = v;
    else STORE_PART(p, v, lanes);
}

INLINE vec choose(mask m, vec a, vec b) { return (vec)((m & (mask)a) | (~m & (mask)b)); }
#define WHERE(condition, a, b) choose((mask)(condition), a, b)

/* The first `lanes` of v, and `fill` in the others. */
INLINE vec pad(vec v, int lanes, double fill)
{
    return KNOWN_FULL(lanes) ? v : choose(first_lanes(lanes), v, splat(fill));
}

INLINE vec larger(vec a, vec b) { return WHERE(a > b, a, b); }

/* Each lane l exchanged with lane l ^ distance. */
INLINE vec exchange(vec v, int distance)
{
    vec out;
    UNROLL for (int l = 0; l < LANES; l++) out[l] = v[(l ^ distance) % LANES];
    return out;
}

INLINE double lane_sum(vec v)
{
    if (LANES > 4) v += exchange(v, 4);
    if (LANES > 2) v += exchange(v, 2);
    return v[0] + v[1];
}

INLINE double lane_max(vec v)
{
    if (LANES > 4) v = larger(v, exchange(v, 4));
    if (LANES > 2) v = larger(v, exchange(v, 2));
    return v[0] > v[1] ? v[0] : v[1];
}

#endif

ROUTINE double dot(const double *x, const double *y, ptrdiff_t n)
{
    vec sum[4] = {0};
    for (; n >= 4 * LANES; n -= 4 * LANES, x += 4 * LANES, y += 4 * LANES)
        UNROLL for (int v = 0; v < 4; v++)
            sum[v] += load(x + v * LANES, LANES) * load(y + v * LANES, LANES);
    EACH_VECTOR(n, sum[0] += load(x + i, lanes) * load(y + i, lanes););
    return lane_sum((sum[0] + sum[1]) + (sum[2] + sum[3]));
}

ROUTINE void axpy(double a, const double *x, double *y, ptrdiff_t n)
{
    EACH_VECTOR(n, store(y + i, load(y + i, lanes) + a * load(x + i, lanes), lanes););
}
