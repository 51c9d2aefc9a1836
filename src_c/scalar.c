/* One lane, in plain C, for compilers that have no vectors. The others build it to test it. */
#include "simd.h"

#define TABLE fm_scalar
#define NAME "scalar"
#define LANES 1
#define TARGET
#include "routines.h"
