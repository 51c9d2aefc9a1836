#include "simd.h"

const fm_table *fm_supported(int n)
{
#ifdef FM_X86
    int avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    int avx512 = avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq");
    if (n == 1 && avx2) return &fm_avx2;
    if (n == 2 && avx512) return &fm_avx512;
#endif
    return n == 0 ? &fm_baseline : NULL;
}
