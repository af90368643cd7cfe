/* Transposes VEC_WORDS squares of 64 x 64 bits at once, one in each lane. */
#pragma once
#include "primitives.h"

FG_INLINE void swap_corners(vec *upper, vec *lower, int side) {
    uint64_t left = ~0ULL / ((1ULL << side) + 1);
    vec changed = (*upper >> side ^ *lower) & left;
    *lower ^= changed;
    *upper ^= changed << side;
}

/* Three of the six rounds, on eight rows that stay in registers. */
FG_INLINE void swap_eight(vec *rows, int step) {
    vec held[8];
    UNROLLED for (int i = 0; i < 8; i++) held[i] = rows[i * step];
    UNROLLED for (int apart = 4; apart; apart /= 2)
        UNROLLED for (int i = 0; i < 8; i++)
            if (!(i & apart)) swap_corners(&held[i], &held[i + apart], apart * step);
    UNROLLED for (int i = 0; i < 8; i++) rows[i * step] = held[i];
}

static void transpose_squares(vec rows[64]) {
    for (int i = 0; i < 8; i++) swap_eight(rows + i, 8);
    for (int i = 0; i < 8; i++) swap_eight(rows + 8 * i, 1);
}
