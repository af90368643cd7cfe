/* The extremes of running sums of signs, along sorted orders of the examples. */
#pragma once
#include "primitives.h"

enum { WALKS = 32 }; /* Draws that walk together. Compilers vectorise the loops over them. */

static void stump_walks(const uint32_t *orders, size_t features, size_t n, const uint64_t *signs,
                        size_t draws, int64_t *out) {
    size_t stride = ceil_div(draws, 64);
    uint32_t bit_of_walk[WALKS];
    for (int k = 0; k < WALKS; k++) bit_of_walk[k] = 1u << k;
    for (size_t first = 0; first < draws; first += WALKS) {
        int32_t walk[WALKS] = {0}, highest[WALKS], lowest[WALKS];
        for (int k = 0; k < WALKS; k++) lowest[k] = INT32_MAX, highest[k] = -INT32_MAX;
        for (const uint32_t *order = orders; order < orders + features * n; order += n) {
            for (int k = 0; k < WALKS; k++) walk[k] = 0;
            for (size_t i = 0; i < n; i++) {
                uint32_t bits = signs[(order[i] & ~FG_CUT) * stride + first / 64] >> first % 64;
                for (int k = 0; k < WALKS; k++) walk[k] += bits & bit_of_walk[k] ? 1 : -1;
                if (!(order[i] & FG_CUT)) continue;
                for (int k = 0; k < WALKS; k++) {
                    highest[k] = walk[k] > highest[k] ? walk[k] : highest[k];
                    lowest[k] = walk[k] < lowest[k] ? walk[k] : lowest[k];
                }
            }
        }
        for (size_t k = 0, t = first; k < WALKS && t < draws; k++, t++)
            out[t] = walk[k], out[draws + t] = lowest[k], out[2 * draws + t] = highest[k];
    }
}
