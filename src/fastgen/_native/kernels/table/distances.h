/* Chooses among the ways to find Hamming distances, and lays the signs out for the one chosen. */
#pragma once
#include "pack.h"
#include "popcount_distances.h"
#include "sliced_distances.h"

static int slicing_pays(size_t m, size_t n, size_t draws, int by_example) {
    double width = ceil_div(n, 64), relayout = 3 * width * draws;
    double by_popcount = m * width * draws * (POPCOUNT_CYCLES / VEC_WORDS);
    size_t slices = ceil_div(draws, VEC_BITS);
    double per_block; /* Copying and counting the signs costs about as much as six functions. */
    best_team(64 * block_words_for(n), slices, 0.5, &per_block);
    double by_slices = (m + 6.0) * (ceil_div(n, BLOCK_EXAMPLES) * per_block + 50 * slices) + 3000;
    return by_example ? by_slices < by_popcount + relayout : by_slices + relayout < by_popcount;
}

static bool distances(const fg_bit_rows *functions, const uint64_t *signs, size_t draws,
                      int by_example, fg_keep keep, uint64_t *out) {
    size_t n = functions->bits, width = ceil_div(n, 64), draw_words = ceil_div(draws, 64);
    int sliced = slicing_pays(functions->count, n, draws, by_example);
    uint64_t *transposed = NULL;
    bool done = true;
    if (sliced != by_example) {
        fg_bit_rows rows = {signs, draws, n, width};
        if (by_example) rows = (fg_bit_rows){signs, n, draws, draw_words};
        signs = transposed = fg_allocate(8 * rows.bits * ceil_div(rows.count, 64));
        done = transposed && transpose(&rows, transposed);
    }
    if (done) {
        /* Half-filled vectors of draws beat summing across lanes, given enough functions to pay
         * for laying the signs out again. */
        int across_draws = functions->count >= 16 && draws > (width < 8 ? 2 : VEC_WORDS / 2);
        if (sliced) done = sliced_distances(functions, signs, draws, keep, out);
        else if (across_draws) done = distances_across_draws(functions, signs, draws, keep, out);
        else distances_along_rows(functions, signs, draws, keep, out);
    }
    fg_release(transposed);
    return done;
}
