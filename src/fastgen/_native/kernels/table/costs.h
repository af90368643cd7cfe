/* Rough costs in cycles, which choose among methods and never change a result. Those for x86 were
 * measured on AMD Zen 4, or on Zen 3 for look-ups, and those for NEON are counts of
 * instructions. */
#pragma once
#include "../simd/common.h"

/* To xor, count and add one vector, and to load one and pass it through a full adder. */
#if defined(FG_AVX512)
#define POPCOUNT_CYCLES 2.0
#define ADDER_CYCLES 2.0
#elif defined(FG_AVX2)
#define POPCOUNT_CYCLES 2.3
#define ADDER_CYCLES 1.9
/* To look up four examples of one function for a vector of draws, where that can pay. */
#define LOOKUP_CYCLES 0.37
#elif defined(FG_NEON)
#define POPCOUNT_CYCLES 2.0
#define ADDER_CYCLES 1.5
#else
#define POPCOUNT_CYCLES 5.0
#define ADDER_CYCLES 2.0
#endif

/* To put one example in its bucket. */
#define SORTING_CYCLES 2.5
/* To start and end one bucket, counted in full adders. */
#define BUCKET_ADDERS 30
