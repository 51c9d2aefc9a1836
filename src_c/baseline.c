/* Two lanes, which every 64-bit CPU has: SSE2 on x86-64, NEON on AArch64. */
#include "simd.h"

#ifdef FM_VECTORS
#define TABLE fm_baseline
#define NAME "baseline"
#define LANES 2
#define TARGET
#define LOAD_PART(p, n) ((vec){(p)[0], (n) > 1 ? (p)[1] : 0})
#define LOAD_PART_FLOAT(p, n) LOAD_PART(p, n)
#define STORE_PART(p, v, n) ((p)[0] = (v)[0], (p)[(n) - 1] = (n) > 1 ? (v)[1] : (v)[0])
#define LOAD_FLOAT(p) LOAD_PART(p, 2)
#include "routines.h"
#endif
