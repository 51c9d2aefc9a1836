#include "simd.h"

#ifdef FM_X86
#include <immintrin.h>

#define TABLE fm_avx2
#define NAME "avx2"
#define LANES 4
#define TARGET __attribute__((target("avx2,fma")))
#define LOAD_PART(p, n) _mm256_maskload_pd(p, (__m256i)first_lanes(n))
#define LOAD_PART_FLOAT(p, n) \
    _mm256_cvtps_pd(_mm_maskload_ps(p, _mm_cmpgt_epi32(_mm_set1_epi32(n), _mm_setr_epi32(0, 1, 2, 3))))
#define STORE_PART store_part
#define IN_REGISTER(v) __asm__("" : "+x"(v))
#define LOAD_FLOAT(p) _mm256_cvtps_pd(_mm_loadu_ps(p))

/* A masked store takes AMD's Zen 2 and 3 far longer than these branches, which repeat. */
static inline TARGET void store_part(double *p, __m256d v, int n)
{
    __m128d half = _mm256_castpd256_pd128(v);
    if (n > 2) _mm_storeu_pd(p, half), half = _mm256_extractf128_pd(v, 1), p += 2;
    if (n & 1) _mm_store_sd(p, half);
    else _mm_storeu_pd(p, half);
}

#include "routines.h"
#endif
