#include "simd.h"

#ifdef FM_X86
#include <immintrin.h>

#define TABLE fm_avx512
#define NAME "avx512"
#define LANES 8
#define TARGET __attribute__((target("avx512f,avx512dq,fma")))
#define LOAD_PART(p, n) _mm512_maskz_loadu_pd((1 << (n)) - 1, p)
#define LOAD_PART_FLOAT(p, n) \
    _mm512_cvtps_pd(_mm512_castps512_ps256(_mm512_maskz_loadu_ps((1 << (n)) - 1, p)))
#define STORE_PART(p, v, n) _mm512_mask_storeu_pd(p, (1 << (n)) - 1, v)
#define LOAD_FLOAT(p) _mm512_cvtps_pd(_mm256_loadu_ps(p))
#include "routines.h"
#endif
