/* Operations that GCC's and Clang's vector extensions give on every instruction set.
 * A `vec` holds VEC_WORDS words and takes C's operators; `vec_popcount` counts within each word. */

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
