/* Each SIMD table against plain loops and libm. It needs no Python, so `make routines` can run it
 * under any compiler, or on an emulated CPU. */
#include <math.h>
#include <stdio.h>

#include "simd.h"

enum { MOST = 41, ROWS = 7, SIZE = MOST * MOST };
#define EACH(i, n) for (int i = 0; i < (n); i++)

static const fm_table *simd;
static int failures;
/* Inputs; then what a routine wrote and what it should have, which are compared to their ends. */
static double x[SIZE], y[SIZE], w[SIZE], found[SIZE], wanted[SIZE];
static float x32[SIZE];

static double uniform(void)
{
    static uint64_t state;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (state >> 11) * 0x1p-53;
}

static void close_to(const char *routine, double a, double b, double slack)
{
    if (a == b || fabs(a - b) <= 1e-15 * fabs(b) + slack) return;
    if (failures++ < 20) printf("%s, %s: %.17g should be %.17g\n", simd->name, routine, a, b);
}

/* Compare the outputs, and fill both with y for the next routine. */
static void compare(const char *routine)
{
    EACH(i, SIZE) {
        close_to(routine, found[i], wanted[i], 1e-13);
        found[i] = wanted[i] = y[i];
    }
}

static void check_row(int n, int k, fm_values values, int wide)
{
    int32_t narrow_index[MOST];
    int64_t index[MOST];
    double v[MOST];
    EACH(t, n) index[t] = narrow_index[t] = t * 7 % MOST, v[t] = values == FM_ONES ? 1 : x[t];
    fm_row row = {narrow_index, x, n, values, wide};
    if (wide) row.index = index;
    if (values == FM_FLOAT32) row.value = x32;

    simd->row_gather(&row, w, k, found);
    EACH(c, k) wanted[c] = 0;
    EACH(t, n) EACH(c, k) wanted[c] += v[t] * w[index[t] * k + c];
    compare("row_gather");
    EACH(squared, 2) {
        simd->row_scatter(&row, w, k, found, squared);
        EACH(t, n) EACH(c, k) wanted[index[t] * k + c] += v[t] * (squared ? v[t] : 1) * w[c];
        compare("row_scatter");
    }
}

static void check_tile(int n, int k, fm_values values, int picked)
{
    double v[ROWS][MOST];
    ptrdiff_t picks[2 * ROWS];
    EACH(i, 2 * ROWS) picks[i] = picked ? i * 11 % MOST : i;
    EACH(i, ROWS) EACH(j, n) v[i][j] = x[picks[i] * MOST + j] - y[j];
    fm_tile tile = {x, y, ROWS, n, MOST, values, picked ? picks : NULL, ROWS};
    if (values == FM_FLOAT32) tile.data = x32;

    simd->tile_gather(&tile, w, k, found);
    EACH(i, ROWS * k) wanted[i] = 0;
    EACH(i, ROWS) EACH(c, k) EACH(j, n) wanted[i * k + c] += v[i][j] * w[c * MOST + j];
    compare("tile_gather");
    EACH(squared, 2) {
        simd->tile_scatter(&tile, w, k, found, squared);
        EACH(i, ROWS) EACH(c, k) EACH(j, n)
            wanted[c * MOST + j] += v[i][j] * (squared ? v[i][j] : 1) * w[i * k + c];
        compare("tile_scatter");
    }
    if (picked) return;
    simd->tile_range(&tile, found, found + MOST);
    EACH(i, ROWS) EACH(j, n) {
        wanted[j] = fmin(wanted[j], v[i][j]);
        wanted[MOST + j] = fmax(wanted[MOST + j], v[i][j]);
    }
    compare("tile_range");
}

static void check_vectors(int n)
{
    double dot = 0;
    EACH(i, n) dot += x[i] * w[i], wanted[i] += 2.5 * x[i];
    close_to("dot", simd->dot(x, w, n), dot, 1e-13);
    simd->axpy(2.5, x, found, n);
    compare("axpy");

    EACH(i, n) found[i] = 700 * w[i], wanted[i] = exp(found[i]);
    simd->exp(found, n);
    EACH(i, n) close_to("exp", found[i], wanted[i], 0);
    EACH(i, n) found[i] = i % 2 ? w[i] : wanted[i], wanted[i] = log1p(found[i]);
    simd->log1p(found, n);
    EACH(i, n) close_to("log1p", found[i], wanted[i], 0);
    compare("exp and log1p");
}

static void check_softmax(int k)
{
    double p[MOST], q[MOST], zeros[MOST] = {0}, total = 0, entropy = 0, mean = 0, top, most = 0;
    EACH(c, k) total += exp(w[c]);
    EACH(c, k) wanted[c] = p[c] = exp(w[c]) / total, q[c] = 1 + x[c], entropy -= q[c] * p[c] * log(p[c]);
    double rest = simd->softmax(w, k, found, &top);
    close_to("log-sum-exp", top + log1p(rest), log(total), 1e-14);
    close_to("entropy", simd->entropy(zeros, p, q, k), entropy, 1e-14);
    compare("softmax");

    /* The Jacobian takes Newton's step to the residual. */
    double target[MOST] = {0}, errors[MOST], work[3][MOST + 7], *step = work[1];
    fm_visit visit = {k, 2, 1, x, x + MOST, target, errors, work[0], step, work[2]};
    target[k / 2] = 1;
    EACH(c, k) errors[c] = y[c], q[c] *= 2;
    double norm = simd->softmax_newton(&visit, w);
    EACH(c, k) mean += p[c] * step[c], most = fmax(most, fabs(step[c]));
    EACH(c, k) found[c] = step[c] + q[c] * p[c] * (step[c] - mean);
    EACH(c, k) wanted[c] = x[MOST + c] - w[c] + q[c] * (y[c] + target[c] - p[c]);
    close_to("softmax_newton's norm", norm, most, 0);
    compare("softmax_newton");

    double moved[MOST], sum = 0, squared = 0, variance = 1, its_variance;
    EACH(c, k) step[c] = x[c] / 5, sum += moved[c] = p[c] * (1 + step[c] + step[c] * step[c] / 2);
    EACH(c, k) moved[c] /= sum, variance -= moved[c] * moved[c];
    EACH(c, k) wanted[c] = -2 * (moved[c] - target[c] - y[c]), squared += wanted[c] * wanted[c] / 4;
    close_to("softmax_move's change", simd->softmax_move(&visit, found, &its_variance), squared, 1e-13);
    close_to("softmax_move's variance", its_variance, variance, 1e-14);
    EACH(c, k) close_to("softmax_move's errors", errors[c], moved[c] - target[c], 1e-14);
    compare("softmax_move");
}

/* On small whole numbers single precision is exact, so it must match the routines in double. */
enum { STRIDE = 48, WIDEST = 112, TABLE = MOST * WIDEST };
static double whole[TABLE], sums[TABLE];
static float whole32[TABLE], sums32[TABLE];

static void compare_single(const char *routine)
{
    EACH(i, TABLE) close_to(routine, sums32[i], sums[i], 0), sums[i] = sums32[i] = 0;
}

static void check_row_single(int n, int k, fm_values values, int wide)
{
    int32_t narrow_index[MOST];
    int64_t index[MOST];
    EACH(t, n) index[t] = narrow_index[t] = t * 7 % MOST;
    fm_row row = {narrow_index, whole, n, values, wide};
    if (wide) row.index = index;
    if (values == FM_FLOAT32) row.value = whole32;

    simd->row_gather(&row, whole, k, sums), simd->row_gather_single(&row, whole32, k, sums32);
    compare_single("row_gather_single");
    simd->row_scatter(&row, whole, k, sums, 0), simd->row_scatter_single(&row, whole32, k, sums32);
    compare_single("row_scatter_single");
}

static void check_tile_single(int n, int k, fm_values values)
{
    ptrdiff_t picks[2 * ROWS];
    float copies[ROWS * STRIDE] = {0};
    EACH(i, 2 * ROWS) picks[i] = i * 11 % MOST;
    fm_tile tile = {whole, whole + 5, ROWS, n, STRIDE, values, picks, ROWS};
    fm_tile copy = {copies, NULL, ROWS, n, STRIDE, FM_FLOAT32, NULL, 0};
    if (values == FM_FLOAT32) tile.data = whole32;

    simd->tile_narrow(&tile, copies, STRIDE);
    simd->tile_gather(&tile, whole, k, wanted), simd->tile_gather_single(&copy, whole32, k, found);
    compare("tile_gather_single");
    simd->tile_scatter(&tile, whole, k, sums, 0), simd->tile_scatter_single(&copy, whole32, k, sums32);
    compare_single("tile_scatter_single");
}

int main(void)
{
    EACH(i, SIZE) {
        x[i] = x32[i] = (float)(2 * uniform() - 1);
        found[i] = wanted[i] = y[i] = 2 * uniform() - 1;
        w[i] = 2 * uniform() - 1;
    }
    EACH(i, TABLE) whole[i] = whole32[i] = (int)(17 * uniform()) - 8;
    for (int t = 0; (simd = fm_supported(t)); t++) {
        for (int n = 1; n <= MOST; n++) {
            check_vectors(n);
            check_softmax(n);
            EACH(wide, 2) EACH(values, 3) check_row(n - 1, 1, values, wide), check_row(9, n, values, wide);
            EACH(picked, 2) EACH(values, 2)
                check_tile(n, 1 + n % 6, values, picked), check_tile(MOST, n, values, picked);
            EACH(wide, 2) EACH(values, 3) {
                check_row_single(n - 1, 1, values, wide);
                check_row_single(9, (int)simd->floats * (1 + n % 7), values, wide);
            }
            EACH(values, 2) check_tile_single(n, 1 + n % 11, values);
        }
        printf("%s ", simd->name);
    }
    EACH(n, 64) if (fm_leading_zeros(UINT64_MAX >> n) != n || fm_leading_zeros((uint64_t)1 << n) != 63 - n) failures++;
    printf("ran, with %d failures\n", failures);
    return failures > 0;
}
