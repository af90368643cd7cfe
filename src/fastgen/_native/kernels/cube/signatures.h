/* Compares all pairs of points in many samples at once, one sample to each 16-bit lane. */
typedef int16_t lanes FG_VECTOR(sizeof(vec));
#define LANES (4 * VEC_WORDS)
#define KINDS 8

/* A pair's two counts, one in each byte. Either order is the same kind of pair. */
static const int16_t pair_kinds[KINDS] = {0x0001, 0x0002, 0x0101, 0x0003,
                                          0x0102, 0x0004, 0x0103, 0x0202};

FG_INLINE void signatures_of_lanes(const uint16_t *heads, size_t n, int16_t mask, uint64_t *out) {
    lanes pairs[FG_FEW_POINTS], weights[FG_FEW_POINTS], sides[FG_FEW_POINTS], points[KINDS] = {0};
    for (size_t i = 0; i < n; i++) {
        lanes head = (lanes)vec_load(heads + i * FG_TRIALS), side = head >> 15;
        lanes pair = (head ^ side) & mask, weight = (side & 255) + 1, sum = weight;
        for (size_t j = 0; j < i; j++) {
            lanes same = pairs[j] == pair;
            sum += same & weights[j];
            sides[j] += same & weight;
        }
        pairs[i] = pair, weights[i] = weight, sides[i] = sum;
    }
    for (size_t i = 0; i < n; i++) {
        lanes swapped = sides[i] >> 8 | (sides[i] & 255) << 8, less = swapped < sides[i];
        lanes sorted = (less & swapped) | (~less & sides[i]);
        for (int kind = 0; kind < KINDS; kind++) points[kind] -= sorted == pair_kinds[kind];
    }
    lanes total = {0};
    uint16_t packed[KINDS / 2][LANES];
    for (int kind = 0; kind < KINDS; kind++) total += points[kind];
    for (int half = 0; half < KINDS / 2; half++)
        vec_store(packed[half],
                  (vec)((points[2 * half] | points[2 * half + 1] << 8) & (total == (int16_t)n)));
    for (int t = 0; t < LANES; t++)
        out[t] = packed[0][t] | (uint64_t)packed[1][t] << 16 | (uint64_t)packed[2][t] << 32 |
                 (uint64_t)packed[3][t] << 48;
}

static void signatures(const uint16_t *heads, size_t n, unsigned bits, uint64_t *out) {
    for (int t = 0; t < FG_TRIALS; t += LANES)
        signatures_of_lanes(heads + t, n, 0xFFFF0000u >> bits, out + t);
}
