/* Hamming distances with no popcount, for signs by example. Best when the draws are many.
 *
 * The distance from signs s to a function h is |s| + |h| - 2|s & h|. With one example's signs in a
 * vector, |s & h| is the sum of the vectors of the examples where h is 1, for many draws at once.
 *
 * Distances do not change if s and h are both xored with a reference row. A majority vote of the
 * functions leaves few ones where they mostly agree, as the errors of trained models do.
 *
 * A function's counter ends at its score, n - |h| + 2|s & h|. Plane 0 is set once, and |s & h| is
 * added from plane 1 up. An extra row of all ones scores 2|s|, which turns scores into distances.
 */
#pragma once
#include "buckets.h"
#include "popcount_distances.h"

/* This many rows share one copy of a block of signs. Every team size divides it. */
enum { GROUP_ROWS = 240 };

typedef struct {
    size_t n, draws, slices, planes, block_words;
    const uint64_t *signs;
    uint64_t *reference;
    buckets *buckets;
    /* Each holds its first slice, then its second, and so on; `counters` does so for every row. */
    vec *block, *counters, *best, *twice_signs;
} slicer;

/* Blocks of equal size, in words, that cover n examples. */
FG_INLINE size_t block_words_for(size_t n) {
    return ceil_div(ceil_div(n, 64), ceil_div(n, BLOCK_EXAMPLES));
}

FG_INLINE vec *block_slice(const slicer *s, size_t slice) {
    return s->block + slice * (64 * s->block_words + 1);
}

static void copy_block(const slicer *shared, size_t first, size_t count) {
    const slicer s = *shared;
    size_t stride = ceil_div(s.draws, 64), end = s.n * stride;
    for (size_t i = first; i < first + count; i++) {
        uint64_t flip = -(s.reference[i / 64] >> i % 64 & 1);
        for (size_t slice = 0; slice < s.slices; slice++) {
            size_t at = i * stride + slice * VEC_WORDS;
            vec *to = block_slice(&s, slice) + (i - first);
            /* Lanes past the last draw may hold anything. */
            if (at + VEC_WORDS <= end) *to = vec_load(s.signs + at) ^ flip;
            else
                for (size_t j = 0; j < VEC_WORDS; j++)
                    (*to)[j] = at + j < end ? s.signs[at + j] ^ flip : 0;
        }
    }
    for (size_t slice = 0; slice < s.slices; slice++)
        block_slice(&s, slice)[64 * ceil_div(count, 64)] = (vec){0};
}

static void score_rows(const slicer *s, const uint64_t *const *rows, size_t count, int is_first) {
    size_t n = s->n, width = ceil_div(n, 64), planes = s->planes, step = s->slices * planes;
    size_t all_ones = 0;
    for (size_t f = 0; f < count; f++) {
        size_t ones = row_distance(rows[f], s->reference, width);
        all_ones += ones;
        for (size_t slice = 0; slice < s->slices; slice++)
            for (size_t p = 0; p < planes; p++)
                s->counters[f * step + slice * planes + p] = vec_of(-((n - ones) >> p & 1));
    }
    double cycles;
    size_t team = best_team(64 * s->block_words, s->slices, all_ones / (1.0 * count * n), &cycles);
    for (size_t first = 0; first < width; first += s->block_words) {
        size_t words = least(s->block_words, width - first);
        if (is_first || words < width) copy_block(s, 64 * first, least(64 * words, n - 64 * first));
        for (size_t f = 0; f < count; f += team) {
            size_t members = least(team, count - f);
            fill_buckets(s->buckets, rows + f, members, first, s->reference, words);
            for (size_t slice = 0; slice < s->slices; slice++)
                add_buckets(s->buckets, members, (uint64_t *)block_slice(s, slice),
                            s->counters + f * step + slice * planes + 1, planes - 1, step);
        }
    }
}

static void write_distances(const slicer *s, const vec *scores, uint64_t *out) {
    for (size_t slice = 0; slice < s->slices; slice++, out += VEC_BITS) {
        size_t draws = least(VEC_BITS, s->draws - slice * VEC_BITS);
        vec numbers[64];
        read_counter(scores + slice * s->planes, s->planes, numbers);
        for (int i = 0; i < 64; i++)
            numbers[i] = (s->twice_signs[64 * slice + i] >> 1) + s->n - numbers[i];
        for (size_t t = 0; t < draws; t++) out[t] = numbers[t % 64][t / 64];
    }
}

FG_INLINE uint64_t majority(const uint64_t votes[3]) {
    return (votes[0] & votes[1]) | (votes[2] & (votes[0] ^ votes[1]));
}

static void choose_reference(const fg_bit_rows *functions, uint64_t *reference,
                             uint64_t *opposite) {
    const uint64_t *voters[9];
    for (size_t k = 0; k < 9; k++) /* Each triple spans the whole table. */
        voters[k] =
            functions->start + (k % 3 * 3 + k / 3) * functions->count / 9 * functions->stride;
    for (size_t j = 0; 64 * j < functions->bits; j++) {
        uint64_t votes[9];
        UNROLLED for (int k = 0; k < 9; k++) votes[k] = voters[k][j];
        uint64_t winners[3] = {majority(votes), majority(votes + 3), majority(votes + 6)};
        reference[j] = majority(winners);
        opposite[j] = reference[j] ^ low_bits(functions->bits - 64 * j);
    }
}

static bool sliced_distances(const fg_bit_rows *functions, const uint64_t *signs, size_t draws,
                             fg_keep keep, uint64_t *out) {
    size_t n = functions->bits, total = functions->count + 1, group = least(GROUP_ROWS, total);
    slicer s = {.n = n, .draws = draws, .slices = ceil_div(draws, VEC_BITS), .signs = signs,
                .planes = 65 - fg_leading_zeros(n), .block_words = block_words_for(n)};
    size_t step = s.slices * s.planes, row = ceil_div(n, VEC_BITS), room = 64 * s.block_words + 32;
    size_t block = s.slices * (64 * s.block_words + 1);
    size_t sorting = ceil_div(sizeof(buckets) + (2 * room << MAX_TEAM), VEC_BYTES);
    s.block = allocate_vectors(block + (group + 1) * step + 64 * s.slices + 2 * row + sorting);
    if (!s.block) return false;
    s.best = s.block + block;
    s.counters = s.best + step;
    s.twice_signs = s.counters + group * step;
    s.reference = (uint64_t *)(s.twice_signs + 64 * s.slices);
    uint64_t *all_ones = s.reference + row * VEC_WORDS;
    s.buckets = (buckets *)(all_ones + row * VEC_WORDS);
    prepare_buckets(s.buckets, (uint16_t *)(s.buckets + 1), room);
    choose_reference(functions, s.reference, all_ones);
    memset(s.best, 0, step * VEC_BYTES);

    for (size_t first = 0; first < total; first += group) {
        const uint64_t *rows[GROUP_ROWS];
        size_t count = least(group, total - first);
        for (size_t r = first; r < first + count; r++)
            rows[r - first] = r ? functions->start + (r - 1) * functions->stride : all_ones;
        score_rows(&s, rows, count, !first);
        for (size_t r = first; r < first + count; r++) {
            const vec *scores = s.counters + (r - first) * step;
            if (r && keep == FG_EVERY) write_distances(&s, scores, out + (r - 1) * draws);
            else
                for (size_t k = 0; k < s.slices; k++, scores += s.planes)
                    if (r) keep_greater(s.best + k * s.planes, scores, s.planes);
                    else read_counter(scores, s.planes, s.twice_signs + 64 * k);
        }
    }
    if (keep != FG_EVERY) write_distances(&s, s.best, out);
    fg_release(s.block);
    return true;
}
