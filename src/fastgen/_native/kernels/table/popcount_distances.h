/* Hamming distances by xor and popcount, for signs by draw. Best when the draws are few. */
#pragma once
#include "primitives.h"

/* Functions are visited in blocks of about this many words, which all draws find in cache. */
enum { CACHED_WORDS = 2048, FUNCTIONS_AT_ONCE = 4 };

FG_INLINE uint64_t row_distance(const uint64_t *a, const uint64_t *b, size_t width) {
    uint64_t distance = 0;
    size_t j = 0;
    if (width >= 8) { /* Below this, summing a vector's lanes costs more than it saves. */
        vec counts = {0};
        for (; j + VEC_WORDS <= width; j += VEC_WORDS)
            counts += vec_popcount(vec_load(a + j) ^ vec_load(b + j));
        distance = vec_sum(counts);
    }
    for (size_t rest = width >= 8 ? width % VEC_WORDS : width % 8; rest; rest--, j++)
        distance += word_popcount(a[j] ^ b[j]);
    return distance;
}

FG_INLINE uint64_t nearest_row(const uint64_t *rows, size_t count, size_t stride,
                               const uint64_t *signs, size_t width, uint64_t best) {
    for (size_t f = 0; f < count; f++)
        best = least(best, row_distance(rows + f * stride, signs, width));
    return best;
}

/* One draw at a time, with the words of a row across the lanes. */
static bool distances_along_rows(const fg_bit_rows *functions, const uint64_t *signs, size_t draws,
                                 fg_keep keep, uint64_t *out) {
    size_t width = ceil_div(functions->bits, 64), stride = functions->stride;
    size_t block = ceil_div(CACHED_WORDS, width);
    for (size_t first = 0; first < functions->count; first += block) {
        const uint64_t *rows = functions->start + first * stride;
        size_t count = least(block, functions->count - first);
        for (size_t t = 0; t < draws; t++) {
            const uint64_t *draw = signs + t * width;
            if (keep == FG_EVERY) {
                for (size_t f = 0; f < count; f++)
                    out[(first + f) * draws + t] = row_distance(rows + f * stride, draw, width);
                continue;
            }
            uint64_t best = first ? out[t] : UINT64_MAX;
            switch (stride == width ? width : 0) { /* A constant width vectorises across rows. */
            case 1: out[t] = nearest_row(rows, count, 1, draw, 1, best); break;
            case 2: out[t] = nearest_row(rows, count, 2, draw, 2, best); break;
            case 4: out[t] = nearest_row(rows, count, 4, draw, 4, best); break;
            default: out[t] = nearest_row(rows, count, stride, draw, width, best);
            }
        }
    }
    return true;
}

/* Distances from a vector of draws to four rows. The last of `count` rows fills in for more. */
FG_INLINE void lane_distances(const uint64_t *rows, size_t count, size_t stride, const vec *lanes,
                              size_t width, vec sums[FUNCTIONS_AT_ONCE]) {
    UNROLLED for (size_t k = 0; k < FUNCTIONS_AT_ONCE; k++) sums[k] = (vec){0};
    for (size_t j = 0; j < width; j++)
        UNROLLED for (size_t k = 0; k < FUNCTIONS_AT_ONCE; k++)
            sums[k] += vec_popcount(lanes[j] ^ rows[least(k, count - 1) * stride + j]);
}

FG_INLINE vec least_of_four(const vec sums[FUNCTIONS_AT_ONCE]) {
    return vec_min(vec_min(sums[0], sums[1]), vec_min(sums[2], sums[3]));
}

FG_INLINE vec nearest_to_lanes(const uint64_t *rows, size_t count, size_t stride, const vec *lanes,
                               size_t width, vec best) {
    vec sums[FUNCTIONS_AT_ONCE];
    for (; count > FUNCTIONS_AT_ONCE; count -= FUNCTIONS_AT_ONCE) {
        lane_distances(rows, FUNCTIONS_AT_ONCE, stride, lanes, width, sums);
        best = vec_min(best, least_of_four(sums));
        rows += FUNCTIONS_AT_ONCE * stride;
    }
    lane_distances(rows, count, stride, lanes, width, sums);
    return vec_min(best, least_of_four(sums));
}

/* With one draw in each lane, so that no lanes are ever summed. */
static bool distances_across_draws(const fg_bit_rows *functions, const uint64_t *signs,
                                   size_t draws, fg_keep keep, uint64_t *out) {
    size_t width = ceil_div(functions->bits, 64), stride = functions->stride;
    size_t groups = ceil_div(draws, VEC_WORDS), block = FUNCTIONS_AT_ONCE;
    if (keep == FG_BEST) block *= ceil_div(CACHED_WORDS / FUNCTIONS_AT_ONCE, width);
    vec *best = allocate_vectors(groups * (width + 1));
    if (!best) return false;
    vec *lanes = best + groups;
    for (size_t t = 0; t < groups * VEC_WORDS; t++) {
        uint64_t *lane = (uint64_t *)(lanes + t / VEC_WORDS * width) + t % VEC_WORDS;
        const uint64_t *draw = signs + least(t, draws - 1) * width;
        for (size_t j = 0; j < width; j++) lane[j * VEC_WORDS] = draw[j];
    }
    for (size_t g = 0; g < groups; g++) best[g] = vec_of(INT64_MAX);
    for (size_t first = 0; first < functions->count; first += block) {
        const uint64_t *rows = functions->start + first * stride;
        size_t count = least(block, functions->count - first);
        for (size_t g = 0, t = 0; g < groups; g++, t += VEC_WORDS) {
            if (keep == FG_EVERY) {
                vec sums[FUNCTIONS_AT_ONCE];
                lane_distances(rows, count, stride, lanes + g * width, width, sums);
                for (size_t k = 0; k < count; k++)
                    memcpy(out + (first + k) * draws + t, sums + k,
                           8 * least(VEC_WORDS, draws - t));
            } else if (width == 1) {
                best[g] = nearest_to_lanes(rows, count, stride, lanes + g, 1, best[g]);
            } else {
                best[g] = nearest_to_lanes(rows, count, stride, lanes + g * width, width, best[g]);
            }
        }
    }
    if (keep == FG_BEST) memcpy(out, best, 8 * draws);
    fg_release(best);
    return true;
}
