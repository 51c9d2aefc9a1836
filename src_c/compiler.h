/* All that differs between compilers. Those without GCC's extensions, such as MSVC, get plain C. */
#ifndef FM_COMPILER_H
#define FM_COMPILER_H

#include <stdint.h>

#if defined(__GNUC__) || defined(__clang__)

#define FM_VECTORS
#define FM_INLINE inline __attribute__((always_inline))
#define FM_UNROLL _Pragma("GCC unroll 8")
/* Start loading a cache line: into every level of the cache with 3, and all but the first with 2. */
#define fm_prefetch(address, locality) __builtin_prefetch(address, 0, locality)
#define fm_leading_zeros __builtin_clzll

/* Before version 19, clang-cl declares no intrinsics beyond those of its command line's target. */
#if defined(__x86_64__) && !(defined(_MSC_VER) && __clang_major__ < 19)
#define FM_X86
#endif

#else

#ifdef _MSC_VER
#define FM_INLINE __forceinline
#else
#define FM_INLINE inline
#endif
#define FM_UNROLL
#define fm_prefetch(address, locality) ((void)0)

static inline int fm_leading_zeros(uint64_t x)
{
    int n = 0;
    for (int width = 32; width; width /= 2)
        if (x << n >> (64 - width) == 0) n += width;
    return n;
}

#endif
#endif
