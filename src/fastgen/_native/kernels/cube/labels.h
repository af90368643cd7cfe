#define AHEAD_WORDS 256
/* One core draws more from memory when it reads at several places at once. */
#define STREAMS 4

FG_INLINE uint64_t ones_in(const uint64_t *row, size_t width) {
    uint64_t ones = 0;
    size_t j = 0;
    if (width >= 8 && width >= 2 * VEC_WORDS) {
        /* Below this, summing a vector's lanes costs more than it saves. */
        vec counts = {0};
        for (; j + VEC_WORDS <= width; j += VEC_WORDS) counts += vec_popcount(vec_load(row + j));
        ones = vec_sum(counts);
    }
    for (; j < width; j++) ones += word_popcount(row[j]);
    return ones;
}

/* Returns the row's last word. */
FG_INLINE uint64_t label_row(const uint64_t *restrict rows, size_t i, size_t width, uint64_t d,
                             uint8_t *restrict out) {
    out[i] = ones_in(rows + i * width, width) <= d;
    return rows[i * width + width - 1];
}

#ifdef FG_AVX2
/* Labels 32 one-word rows, and returns their OR. Compilers vectorise this only for AVX-512. */
FG_INLINE uint64_t label_32_words(const uint64_t *rows, uint64_t d, uint8_t *out) {
    vec any = {0}, ones = {0};
    for (int v = 0; v < 8; v++) {
        vec words = vec_load(rows + 4 * v);
        any |= words, ones |= vec_popcount(words) << 8 * v;
    }
    /* Byte v of word j now counts row 4v + j. Interleaving the four words puts rows in order. */
    __m128i low = _mm256_castsi256_si128((__m256i)ones);
    __m128i high = _mm256_extracti128_si256((__m256i)ones, 1);
    low = _mm_unpacklo_epi8(low, _mm_srli_si128(low, 8));
    high = _mm_unpacklo_epi8(high, _mm_srli_si128(high, 8));
    __m256i ordered =
        _mm256_set_m128i(_mm_unpackhi_epi16(low, high), _mm_unpacklo_epi16(low, high));
    vec at_most_d = (vec)_mm256_cmpgt_epi8(_mm256_set1_epi8(d + 1), ordered);
    vec_store(out, at_most_d & 0x0101010101010101);
    return any[0] | any[1] | any[2] | any[3];
}
#endif

FG_INLINE uint64_t label_rows(const uint64_t *restrict rows, size_t n, size_t width, uint64_t d,
                              uint8_t *restrict out) {
    uint64_t last_words = 0;
    /* Beside the stores, the hardware alone fetches short rows late. The shortest go in blocks,
     * which unroll or vectorise. */
    size_t block = width <= 2 ? 64 : 1, share = n / (STREAMS * block) * block;
    for (size_t start = 0; start < share; start += block)
        for (size_t stream = 0; stream < STREAMS; stream++) {
            size_t i = stream * share + start;
            for (size_t word = 0; word < block * width && width <= 16; word += 8)
                fg_prefetch(rows + i * width + word + AHEAD_WORDS);
#ifdef FG_AVX2
            if (width == 1) {
                last_words |= label_32_words(rows + i, d, out + i);
                last_words |= label_32_words(rows + i + 32, d, out + i + 32);
                continue;
            }
#endif
#pragma GCC unroll 8
            for (size_t j = 0; j < block; j++) last_words |= label_row(rows, i + j, width, d, out);
        }
    for (size_t i = STREAMS * share; i < n; i++) last_words |= label_row(rows, i, width, d, out);
    return last_words;
}

static uint64_t labels(const uint64_t *rows, size_t n, size_t width, uint64_t d, uint8_t *out) {
    switch (width) { /* A constant width unrolls. */
    case 1: return label_rows(rows, n, 1, d, out);
    case 2: return label_rows(rows, n, 2, d, out);
    case 3: return label_rows(rows, n, 3, d, out);
    case 4: return label_rows(rows, n, 4, d, out);
    case 5: return label_rows(rows, n, 5, d, out);
    case 6: return label_rows(rows, n, 6, d, out);
    case 7: return label_rows(rows, n, 7, d, out);
    case 8: return label_rows(rows, n, 8, d, out);
    case 16: return label_rows(rows, n, 16, d, out);
    default: return label_rows(rows, n, width, d, out);
    }
}
