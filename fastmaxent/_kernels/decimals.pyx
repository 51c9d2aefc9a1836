"""Decimal text to the nearest double, whatever the locale.

A number is w · 10^q with w an integer. If both factors are exact doubles, one operation rounds it
correctly. Otherwise the top 64 bits of each give two bounds on the product, and if those round to
the same double it is the answer. The few numbers that are left go to Python's `float`.
"""

from libc.math cimport NAN
from libc.stdint cimport int64_t, uint64_t

cdef extern from "compiler.h":
    int leading_zeros "fm_leading_zeros"(uint64_t) nogil

cdef enum:
    EXACT = 22  # the highest power of ten that a double holds
    REACH = 280  # w · 10^±REACH neither overflows nor is subnormal

cdef double exact_powers[EXACT + 1]
cdef double powers_of_two[66]
# 10^q is a little over mantissas[REACH + q] · scales[REACH + q], a power of two.
cdef uint64_t mantissas[2 * REACH + 1]
cdef double scales[2 * REACH + 1]


cdef tabulate():
    cdef object q, scaled, one = 1, ten = 10
    for q in range(EXACT + 1):
        exact_powers[q] = ten ** q
    for q in range(66):
        powers_of_two[q] = one << q
    for q in range(-REACH, REACH + 1):
        scaled = (one << 1024) * ten ** max(q, 0) // ten ** max(-q, 0)
        mantissas[REACH + q] = scaled >> (scaled.bit_length() - 64)
        scales[REACH + q] = (one << scaled.bit_length() - 64) / (one << 1024)


tabulate()


cdef const char* read_decimal(const char* start, double* value) noexcept nogil:
    """Read a number and return where it ends, or NULL. Something must follow it in memory."""
    cdef const char* p = start + (start[0] == c"-" or start[0] == c"+")
    cdef const char* first = p
    cdef uint64_t w = 0
    cdef int64_t q = 0, power = 0
    cdef bint point, negative
    cdef Py_ssize_t n_cut = 0
    p = read_digits(p, &w, &n_cut)
    cdef const char* fraction = p + 1
    point = p[0] == c"."
    if point:
        p = read_digits(fraction, &w, &n_cut)
        q = fraction - p
    if p - first == point:
        return NULL
    if p[0] == c"e" or p[0] == c"E":
        negative = p[1] == c"-"
        p += 1 + (negative or p[1] == c"+")
        if not c"0" <= p[0] <= c"9":
            return NULL
        while c"0" <= p[0] <= c"9":
            power = min(10 * power + (p[0] - c"0"), 1000000000000LL)
            p += 1
        q += -power if negative else power
    value[0] = scaled_by_ten(w, q + n_cut, n_cut > 0)
    if value[0] != value[0]:
        with gil:
            value[0] = float(first[:p - first].decode("ascii"))
    if start[0] == c"-":
        value[0] = -value[0]
    return p


cdef inline const char* read_digits(const char* p, uint64_t* w, Py_ssize_t* n_cut) noexcept nogil:
    """Append digits to w until it has 19, count those that do not fit, and return their end."""
    while c"0" <= p[0] <= c"9" and w[0] < 1000000000000000000ULL:
        w[0] = 10 * w[0] + (p[0] - c"0")
        p += 1
    while c"0" <= p[0] <= c"9":
        n_cut[0] += 1
        p += 1
    return p


cdef inline double scaled_by_ten(uint64_t w, int64_t q, bint cut) noexcept nogil:
    """Return w · 10^q, or NaN if its rounding is in doubt. `cut` says that w lost digits."""
    if w == 0:
        return 0
    if w >> 53 == 0 and -EXACT <= q <= EXACT:
        return <int64_t>w / exact_powers[-q] if q < 0 else <int64_t>w * exact_powers[q]
    if not -REACH <= q <= REACH:
        return NAN
    cdef int shift = leading_zeros(w)
    # Halved, as signed integers convert faster.
    cdef int64_t low = high_product(w << shift, mantissas[REACH + q]) >> 1
    # Truncation loses under 2 in all, and the digits cut from w under 2^63 / 10^18.
    if <double>low != <double>(low + (12 if cut else 2)):
        return NAN
    return <double>low * powers_of_two[65 - shift] * scales[REACH + q]


cdef inline uint64_t high_product(uint64_t a, uint64_t b) noexcept nogil:
    cdef uint64_t half = 0xFFFFFFFFU
    cdef uint64_t cross = (a >> 32) * (b & half) + ((a & half) * (b & half) >> 32)
    cdef uint64_t other = (a & half) * (b >> 32) + (cross & half)
    return (a >> 32) * (b >> 32) + (cross >> 32) + (other >> 32)
