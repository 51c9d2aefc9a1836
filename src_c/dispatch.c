#include "simd.h"

#ifdef FM_X86
#include <cpuid.h>

#define HAS(flags, wanted) (((flags) & (wanted)) == (wanted))

/* Count the x86 tables that the CPU runs, and whose registers the operating system saves.
 * __builtin_cpu_supports would need a run-time library that Windows does not link. */
static int x86_tables(void)
{
    enum { YMM_STATE = 0x06, ZMM_STATE = 0xe0 };
    unsigned a, b, c, d, saved;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !HAS(c, bit_OSXSAVE | bit_AVX | bit_FMA)) return 0;
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    if (!HAS(saved, YMM_STATE) || !__get_cpuid_count(7, 0, &a, &b, &c, &d) || !HAS(b, bit_AVX2)) return 0;
    return HAS(saved, ZMM_STATE) && HAS(b, bit_AVX512F | bit_AVX512DQ) ? 2 : 1;
}
#endif

const fm_table *fm_supported(int n)
{
#ifdef FM_X86
    if (n == 3 && x86_tables() > 1) return &fm_avx512;
    if (n == 2 && x86_tables() > 0) return &fm_avx2;
#endif
#ifdef FM_VECTORS
    if (n == 1) return &fm_baseline;
#endif
    return n == 0 ? &fm_scalar : NULL;
}
