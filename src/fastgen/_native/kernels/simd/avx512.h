#define FG_AVX512 1
#define VEC_WORDS 8
typedef uint64_t vec FG_VECTOR(8 * VEC_WORDS);

FG_INLINE vec vec_popcount(vec v) { return (vec)_mm512_popcnt_epi64((__m512i)v); }
FG_INLINE uint64_t word_popcount(uint64_t word) { return fg_popcount(word); }

/* The 64-bit product of the words' low halves. */
FG_INLINE vec vec_multiply_halves(vec x, vec y) {
    return (vec)_mm512_mul_epu32((__m512i)x, (__m512i)y);
}
FG_INLINE vec vec_rotate_right(vec v, vec turns) {
    return (vec)_mm512_rorv_epi64((__m512i)v, (__m512i)turns);
}
