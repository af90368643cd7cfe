/* Operations that GCC's and Clang's vector extensions give on every instruction set.
 *
 * Each other header here is for one instruction set, and must come first. It gives VEC_WORDS, a
 * `vec` of that many words (its lanes), `vec_popcount` within each lane, and `word_popcount`. */
#pragma once
#include "../portability.h"

FG_INLINE vec vec_load(const void *from) {
    vec v;
    memcpy(&v, from, sizeof v);
    return v;
}

FG_INLINE void vec_store(void *to, vec v) { memcpy(to, &v, sizeof v); }

FG_INLINE uint64_t vec_sum(vec v) {
    uint64_t sum = 0;
    for (int i = 0; i < VEC_WORDS; i++) sum += v[i];
    return sum;
}
