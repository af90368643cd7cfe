#include "api.h"

const fg_backend *fg_supported_backend(int rank) {
    const fg_backend *found[3];
    int count = 0;
#if defined(__x86_64__)
    /* These built-ins also check that the operating system saves the wide registers. */
    __builtin_cpu_init();
    int avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
               __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt");
    if (avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vpopcntdq"))
        found[count++] = &fg_avx512;
    if (avx2) found[count++] = &fg_avx2;
#elif defined(__aarch64__)
    found[count++] = &fg_neon;
#endif
    found[count++] = &fg_portable;
    return rank < count ? found[rank] : NULL;
}
