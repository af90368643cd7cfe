/* PCG64 (O'Neill's XSL RR 128/64), word for word the raw stream of numpy.random.PCG64. */
#define PCG_FACTOR ((fg_uint128)0x2360ED051FC65DA4 << 64 | 0x4385DF649FCCF645)

FG_INLINE uint64_t pcg_output(fg_uint128 state) {
    uint64_t folded = (uint64_t)(state >> 64) ^ (uint64_t)state;
    unsigned turn = state >> 122;
    return folded >> turn | folded << (-turn & 63);
}

#ifdef FG_AVX512
/* With narrower vectors, building 128-bit products from 32-bit ones is slower than scalar code. */
#define PCG_LANES (4 * VEC_WORDS)

FG_INLINE void pcg_leap(vec *high, vec *low, fg_uint128 factor, fg_uint128 increment) {
    uint64_t factor_low = factor;
    vec f0 = (vec){0} + factor_low, f1 = f0 >> 32, l1 = *low >> 32;
    vec middle = vec_multiply_halves(l1, f0) + (vec_multiply_halves(*low, f0) >> 32);
    vec crossed = vec_multiply_halves(*low, f1) + (middle & 0xFFFFFFFF);
    vec carried = vec_multiply_halves(l1, f1) + (middle >> 32) + (crossed >> 32);
    vec next = *low * factor_low + (uint64_t)increment;
    *high = *high * factor_low + *low * (uint64_t)(factor >> 64) + carried +
            (uint64_t)(increment >> 64) - (vec)(next < (uint64_t)increment);
    *low = next;
}

/* Lane i makes words i, i + PCG_LANES, and so on. Returns how many words it wrote. */
static size_t pcg_fill_lanes(fg_pcg *stream, uint64_t *out, size_t count) {
    vec high[4], low[4];
    fg_uint128 state = stream->state, factor = 1, increment = 0;
    for (int i = 0; i < PCG_LANES; i++) {
        state = state * PCG_FACTOR + stream->increment;
        high[i / VEC_WORDS][i % VEC_WORDS] = state >> 64, low[i / VEC_WORDS][i % VEC_WORDS] = state;
        factor *= PCG_FACTOR, increment = increment * PCG_FACTOR + stream->increment;
    }
    size_t done = 0;
    for (; done + PCG_LANES <= count; done += PCG_LANES) {
        if (done + 2 * PCG_LANES > count)
            stream->state = (fg_uint128)high[3][VEC_WORDS - 1] << 64 | low[3][VEC_WORDS - 1];
        for (int v = 0; v < 4; v++) {
            vec_store(out + done + v * VEC_WORDS,
                      vec_rotate_right(high[v] ^ low[v], high[v] >> 58));
            pcg_leap(&high[v], &low[v], factor, increment);
        }
    }
    return done;
}
#endif

static void pcg_fill(fg_pcg *stream, uint64_t *out, size_t count) {
    size_t i = 0;
#ifdef PCG_LANES
    if (count >= 4 * PCG_LANES) i = pcg_fill_lanes(stream, out, count);
#endif
    fg_uint128 state = stream->state, increment = stream->increment;
    fg_uint128 double_increment = increment * PCG_FACTOR + increment;
    /* Both words of a pair come from the same state, so their multiplications overlap. */
    for (; i + 2 <= count; i += 2) {
        out[i] = pcg_output(state * PCG_FACTOR + increment);
        state = state * (PCG_FACTOR * PCG_FACTOR) + double_increment;
        out[i + 1] = pcg_output(state);
    }
    if (i < count) out[i] = pcg_output(state = state * PCG_FACTOR + increment);
    stream->state = state;
}
