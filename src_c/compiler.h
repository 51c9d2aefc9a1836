/* All that differs between compilers. Those without GCC's extensions, such as MSVC, get plain C. */
#ifndef FM_COMPILER_H
#define FM_COMPILER_H

#include <stdint.h>

#if defined(__GNUC__) || defined(__clang__)

#define FM_VECTORS
#define FM_INLINE inline __attribute__((always_inline))
#define FM_UNROLL _Pragma("GCC unroll 8")
/* Start loading a cache line: into every level of the cache with 3, and all but the first with 2.
 * Without the empty statement, GCC drops calls to a function that does nothing else. */
#define fm_prefetch(address, locality) \
    do { __builtin_prefetch(address, 0, locality); __asm__ volatile(""); } while (0)
#define fm_leading_zeros __builtin_clzll
/* What a thread wrote before it released a number is seen by one that acquires the number. */
#define fm_release(address, value) __atomic_store_n(address, value, __ATOMIC_RELEASE)
#define fm_acquire(address) __atomic_load_n(address, __ATOMIC_ACQUIRE)
/* Idle for some nanoseconds. */
#if defined(__x86_64__) || defined(__i386__)
#define fm_pause() __builtin_ia32_pause()
#elif defined(__aarch64__)
#define fm_pause() __asm__ volatile("isb")
#else
#define fm_pause() ((void)0)
#endif

/* Before version 19, clang-cl declares no intrinsics beyond those of its command line's target. */
#if defined(__x86_64__) && !(defined(_MSC_VER) && __clang_major__ < 19)
#define FM_X86
#endif

#else

#ifdef _MSC_VER
#include <intrin.h>
#define FM_INLINE __forceinline
#define fm_release(address, value) _InterlockedExchange64(address, value)
#define fm_acquire(address) _InterlockedOr64(address, 0)
#else
#include <stdatomic.h>
#define FM_INLINE inline
#define fm_release(address, value) atomic_store((_Atomic int64_t *)(address), value)
#define fm_acquire(address) atomic_load((_Atomic int64_t *)(address))
#endif
#define fm_pause() ((void)0)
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
