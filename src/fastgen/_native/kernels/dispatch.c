#include "api.h"
#include "portability.h"

const fg_backend *fg_supported_backend(int rank) {
    const fg_backend *found[3];
    int count = 0;
#if defined(__x86_64__)
    fg_cpu_init();
    int avx2 = fg_cpu_has("avx2") && fg_cpu_has("bmi") &&
               fg_cpu_has("bmi2") && fg_cpu_has("popcnt");
    if (avx2 && fg_cpu_has("avx512f") && fg_cpu_has("avx512bw") &&
        fg_cpu_has("avx512dq") && fg_cpu_has("avx512vl") &&
        fg_cpu_has("avx512vbmi") && fg_cpu_has("avx512vpopcntdq"))
        found[count++] = &fg_avx512;
    if (avx2) found[count++] = &fg_avx2;
#elif defined(__aarch64__)
    found[count++] = &fg_neon;
#endif
    found[count++] = &fg_portable;
    return rank < count ? found[rank] : NULL;
}
