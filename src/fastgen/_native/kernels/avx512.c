#include "api.h"
#include "portability.h"

#ifdef __x86_64__
#include <immintrin.h>

FG_TARGET_BEGIN("avx2,bmi,bmi2,popcnt,avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi,avx512vpopcntdq")
#include "simd/avx512.h"

#include "bodies.h"
FG_TARGET_END

const fg_backend fg_avx512 = {"avx512", FG_CUBE_KERNELS, FG_TABLE_KERNELS};
#endif
