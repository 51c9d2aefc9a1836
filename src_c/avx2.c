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
#define STORE_PART(p, v, n) _mm256_maskstore_pd(p, (__m256i)first_lanes(n), v)
#define LOAD_FLOAT(p) _mm256_cvtps_pd(_mm_loadu_ps(p))
#include "routines.h"
#endif
