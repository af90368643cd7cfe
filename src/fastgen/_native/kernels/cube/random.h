/* PCG64 (O'Neill's XSL RR 128/64), word for word the raw stream of numpy.random.PCG64. */
#define PCG_FACTOR ((fg_uint128)0x2360ED051FC65DA4 << 64 | 0x4385DF649FCCF645)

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
static size_t pcg_fill_lanes(fg_pcg *stream, uint64_t *out, size_t count, uint64_t mask) {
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
                      vec_rotate_right(high[v] ^ low[v], high[v] >> 58) & mask);
            pcg_leap(&high[v], &low[v], factor, increment);
        }
    }
    return done;
}
#endif

/* A 128-bit number as two words. GCC keeps these in registers, and spills an fg_uint128. */
typedef struct {
    uint64_t high, low;
} halves;

FG_INLINE halves halves_of(fg_uint128 x) { return (halves){x >> 64, x}; }

/* Adds `step` to `state` and returns its word. `step` moves on by two words. */
FG_INLINE uint64_t pcg_advance(halves *state, halves *step) {
    const halves factor = halves_of(PCG_FACTOR * PCG_FACTOR);
    state->low += step->low;
    state->high += step->high + (state->low < step->low);
    halves product = halves_of((fg_uint128)step->low * factor.low);
    product.high += step->high * factor.low + step->low * factor.high;
    *step = product;
    uint64_t folded = state->high ^ state->low, turn = state->high >> 58;
    return folded >> turn | folded << (-turn & 63);
}

static void pcg_fill(fg_pcg *stream, uint64_t *out, size_t count, uint64_t mask) {
    size_t i = 0;
#ifdef PCG_LANES
    if (count >= 4 * PCG_LANES) i = pcg_fill_lanes(stream, out, count, mask);
#endif
    /* Each difference of states is the one before times the factor. Taking the even and odd ones
     * apart lets their multiplications overlap. */
    fg_uint128 step = stream->state * (PCG_FACTOR - 1) + stream->increment;
    halves state = halves_of(stream->state);
    halves even = halves_of(step), odd = halves_of(step * PCG_FACTOR);
    for (; i + 2 <= count; i += 2) {
        out[i] = pcg_advance(&state, &even) & mask;
        out[i + 1] = pcg_advance(&state, &odd) & mask;
    }
    if (i < count) out[i] = pcg_advance(&state, &even) & mask;
    stream->state = (fg_uint128)state.high << 64 | state.low;
}
