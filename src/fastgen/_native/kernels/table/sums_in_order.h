/* The best inner product with a real column, for consecutive sign vectors.
 *
 * A sum over all examples is a sum over the first six plus one over the rest, and both have few
 * values. So each sign vector and column cost one addition and one maximum, whatever n is.
 */
#pragma once
#include "signed_sums.h"

enum {
    LOW_EXAMPLES = 6,
    LOW_SUMS = 1 << LOW_EXAMPLES,
    HIGH_SUMS = 256,
    ORDER_COLUMNS = 32, /* Their low sums fill half of a 32 KiB cache. */
    /* The maxima held in registers: half of those that the instruction set has. */
    HELD_HIGHS = VEC_WORDS == 8 ? 4 : 2,
    HELD_LOWS = 4,
};

typedef struct {
    real_vec low[ORDER_COLUMNS][LOW_SUMS / VEC_WORDS];
    double high[ORDER_COLUMNS][HIGH_SUMS + 8]; /* Padded into different cache sets. */
} partial_sums;

/* sums[k] = start + the values signed by the bits of k, for a power of two `count`. */
FG_INLINE void all_sums(double start, const double *values, size_t count, double *sums) {
    sums[0] = start;
    for (size_t done = 1; done < count; done *= 2) {
        double value = *values++;
        for (size_t k = 0; k < done; k++) {
            sums[done + k] = sums[k] + value;
            sums[k] -= value;
        }
    }
}

FG_INLINE void raise_maxima(const partial_sums *sums, size_t columns, size_t high, size_t low,
                            double *out) {
    real_vec best[HELD_HIGHS][HELD_LOWS];
    out += high * LOW_SUMS + low * VEC_WORDS;
#define EACH_HELD \
    UNROLLED for (int h = 0; h < HELD_HIGHS; h++) UNROLLED for (int l = 0; l < HELD_LOWS; l++)
    EACH_HELD best[h][l] = (real_vec)vec_load(out + h * LOW_SUMS + l * VEC_WORDS);
    for (size_t f = 0; f < columns; f++)
        EACH_HELD best[h][l] =
            real_max(best[h][l], sums->low[f][low + l] + sums->high[f][high + h]);
    EACH_HELD vec_store(out + h * LOW_SUMS + l * VEC_WORDS, (vec)best[h][l]);
#undef EACH_HELD
}

static bool best_sums_in_order(const fg_reals *table, uint64_t first, size_t draws, fg_keep keep,
                               double *out) {
    partial_sums *sums = allocate_vectors(sizeof *sums / VEC_BYTES);
    if (!sums) return false;
    size_t n = table->grid.lines, highs = least(HIGH_SUMS, draws / LOW_SUMS);
    size_t varying = LOW_EXAMPLES + fg_trailing_zeros(highs);
    /* For absolute values, every column is followed by its negative. */
    size_t copies = keep == FG_BEST_ABSOLUTE ? 2 : 1, m = copies * table->grid.length;
    for (size_t t = 0; t < draws; t += highs * LOW_SUMS) {
        for (size_t k = 0; k < highs * LOW_SUMS; k++) out[t + k] = -FG_INFINITY;
        for (size_t column = 0; column < m; column += ORDER_COLUMNS) {
            size_t columns = least(ORDER_COLUMNS, m - column);
            for (size_t f = 0; f < columns; f++) {
                double values[64], fixed = 0, sign = (column + f) % copies ? -1 : 1;
                size_t source = (column + f) / copies;
                for (size_t i = 0; i < n; i++) values[i] = sign * read_real(table, i, source);
                for (size_t i = varying; i < n; i++)
                    fixed += (first + t) >> i & 1 ? values[i] : -values[i];
                all_sums(0, values, LOW_SUMS, (double *)sums->low[f]);
                all_sums(fixed, values + LOW_EXAMPLES, highs, sums->high[f]);
            }
            for (size_t high = 0; high < highs; high += HELD_HIGHS)
                for (size_t low = 0; low < LOW_SUMS / VEC_WORDS; low += HELD_LOWS)
                    raise_maxima(sums, columns, high, low, out + t);
        }
    }
    fg_release(sums);
    return true;
}
