/* exp and log to a few units in the last place, and the routines built on them. */

/* log 2 in two parts; the first has few enough bits that its integer multiples are exact. */
static const double LN2_HIGH = 0x1.62e42feep-1, LN2_LOW = 0x1.a39ef35793c76p-33;
/* Adding this rounds a double to an integer, which it leaves in the sum's low bits. */
static const double ROUNDER = 0x1.8p52;

/* exp x = 2^n exp r with |r| <= log(2)/2, where Taylor's series needs the terms up to r^13. */
INLINE vec exp_vec(vec x)
{
    vec rounded = x * 0x1.71547652b82fep0 + ROUNDER, n = rounded - ROUNDER;
    vec r = x - n * LN2_HIGH - n * LN2_LOW, r2 = r * r, r4 = r2 * r2;
    vec from2 = (1. / 2 + r * (1. / 6)) + r2 * (1. / 24 + r * (1. / 120));
    vec from6 = (1. / 720 + r * (1. / 5040)) + r2 * (1. / 40320 + r * (1. / 362880));
    vec from10 = (1. / 3628800 + r * (1. / 39916800)) + r2 * (1. / 479001600 + r * (1. / 6227020800));
    vec series = 1 + (r + r2 * (from2 + r4 * (from6 + r4 * from10)));
    vec power = from_bits((to_bits(rounded) + 1023) << 52);
    return WHERE(x < -708, splat(0), series * power);
}

/* log x = n log 2 + 2 atanh s with s = (m - 1) / (m + 1), where x = 2^n m and m^2 is in [1/2, 2). */
INLINE vec log_vec(vec x)
{
    const uint64_t root_half = 0x3fe6a09e667f3bcd, one = 0x3ff0000000000000;
    bits biased = (to_bits(x) + (one - root_half)) >> 52;
    vec m = from_bits(to_bits(x) - (biased << 52) + one);
    vec n = from_bits(biased + to_bits(splat(ROUNDER))) - (ROUNDER + 1023);
    vec s = (m - 1) / (m + 1), t = s * s, t2 = t * t, t4 = t2 * t2;
    vec from3 = (2. / 3 + t * (2. / 5)) + t2 * (2. / 7 + t * (2. / 9));
    vec from11 = (2. / 11 + t * (2. / 13)) + t2 * (2. / 15 + t * (2. / 17));
    vec series = from3 + t4 * (from11 + t4 * (2. / 19 + t * (2. / 21)));
    return n * LN2_HIGH + (2 * s + (s * t * series + n * LN2_LOW));
}

ROUTINE void exp_array(double *x, ptrdiff_t n)
{
    EACH_VECTOR(n, {
        vec v = load(x + i, lanes);
        store(x + i, WHERE(v > 709, splat(INFINITY), exp_vec(v)), lanes);
    });
}

/* Where u is a + b rounded, log(a + b) = log u + (b - (u - a)) / u to first order. */
ROUTINE void log1p_array(double *x, ptrdiff_t n)
{
    EACH_VECTOR(n, {
        vec v = load(x + i, lanes), u = 1 + v;
        store(x + i, log_vec(u) + (v - (u - 1)) / u, lanes);
    });
}

ROUTINE double entropy(const double *y, const double *e, const double *c, ptrdiff_t n)
{
    vec sum = {0};
    EACH_VECTOR(n, {
        vec a = load(y + i, lanes), b = load(e + i, lanes), p = a + b;
        vec term = WHERE(p > 1e-300, p * log_vec(p) + (b - (p - a)), splat(0));
        sum -= c ? load(c + i, lanes) * term : term;
    });
    return lane_sum(sum);
}

ROUTINE double softmax(const double *z, ptrdiff_t k, double *p, double *top)
{
    vec most = splat(-INFINITY), below = {0}, ties = {0};
    EACH_VECTOR(k, most = larger(pad(load(z + i, lanes), lanes, -INFINITY), most););
    double peak = *top = lane_max(most);
    EACH_VECTOR(k, {
        vec x = pad(load(z + i, lanes) - peak, lanes, -1000), e = exp_vec(x);
        below += WHERE(x == 0, splat(0), e);
        ties += WHERE(x == 0, splat(1), splat(0));
        store(p + i, e, lanes);
    });
    double rest = lane_sum(below) + (lane_sum(ties) - 1), scale = 1 / (1 + rest);
    EACH_VECTOR(k, store(p + i, load(p + i, lanes) * scale, lanes););
    return rest;
}

/* With u = q * p, the Jacobian is diag(d) - u p' where d = 1 + u. By Sherman and Morrison, and as
 * p sums to 1, it takes the residual r to the step (r + u <p, r/d> / <p, 1/d>) / d. */
ROUTINE double softmax_newton(const fm_visit *visit, const double *v)
{
    fm_visit x = *visit;
    vec most = splat(-INFINITY), sum = {0}, above = {0}, under = {0}, longest = {0};
    EACH_VECTOR(x.k, most = larger(pad(load(v + i, lanes), lanes, -INFINITY), most););
    double peak = lane_max(most);
    EACH_VECTOR(x.k, {
        vec e = exp_vec(pad(load(v + i, lanes) - peak, lanes, -1000));
        sum += e;
        store(x.p + i, e, LANES);
    });
    double scale = 1 / lane_sum(sum);
    EACH_VECTOR(x.k, {
        vec p = load(x.p + i, LANES) * scale, q = x.reach * (x.norm + load(x.extra + i, lanes));
        vec alpha = load(x.errors + i, lanes) + load(x.y + i, lanes), inverse = 1 / (1 + q * p);
        vec r = ((load(x.z + i, lanes) - load(v + i, lanes)) + q * (alpha - p)) * inverse;
        above += p * r, under += p * inverse;
        store(x.step + i, r, LANES);
        store(x.spare + i, q * p * inverse, LANES);
    });
    double mean = lane_sum(above) / lane_sum(under);
    for (ptrdiff_t i = 0; i < x.k; i += LANES) {
        vec s = load(x.step + i, LANES) + load(x.spare + i, LANES) * mean;
        longest = larger(longest, larger(s, -s));
        store(x.step + i, s, LANES);
    }
    return lane_max(longest);
}

/* exp(step) is taken to second order, which is always positive. Where y is 1 the error is the sum
 * of the other probabilities, and so is accurate when tiny. */
ROUTINE double softmax_move(const fm_visit *visit, double *moves, double *variance)
{
    fm_visit x = *visit;
    vec own = {0}, others = {0}, squares = {0}, moved = {0};
    EACH_VECTOR(x.k, {
        vec s = load(x.step + i, LANES), e = load(x.p + i, LANES) * (1 + s * (1 + 0.5 * s));
        vec sure = WHERE(load(x.y + i, lanes) == 1, e, splat(0));
        own += sure, others += e - sure, squares += e * e;
        store(x.p + i, e, LANES);
    });
    double rest = lane_sum(others), scale = 1 / (rest + lane_sum(own));
    EACH_VECTOR(x.k, {
        vec y = load(x.y + i, lanes);
        vec after = WHERE(y == 1, splat(-rest * scale), load(x.p + i, LANES) * scale - y);
        vec change = after - load(x.errors + i, lanes);
        moved += change * change;
        store(x.errors + i, after, lanes);
        store(moves + i, -x.reach * change, lanes);
    });
    double left = 1 - lane_sum(squares) * scale * scale;
    *variance = left > 0 ? left : 0; /* which rounding can take it under */
    return lane_sum(moved);
}
