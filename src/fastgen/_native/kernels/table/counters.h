/* Bit-sliced counters. A vector holds one bit of each of VEC_BITS draws (a slice), and a counter
 * for those draws is a stack of vectors (planes), one for each binary digit, lowest first. */
#pragma once
#include "transpose.h"

/* Enough planes for the examples of one block, which fit in a second-level cache. */
enum { BLOCK_EXAMPLES = 4096, BLOCK_PLANES = 13, LIST_STEP = 8 };

/* Lists name vectors by their offset in `block`, in words. */
FG_INLINE vec add_four(vec *planes, const uint64_t *block, const uint16_t *list) {
    vec a = full_add(planes, vec_load(block + list[0]), vec_load(block + list[1]));
    vec b = full_add(planes, vec_load(block + list[2]), vec_load(block + list[3]));
    return full_add(planes + 1, a, b);
}

FG_INLINE vec add_eight(vec *planes, const uint64_t *block, const uint16_t *list) {
    vec first = add_four(planes, block, list);
    return full_add(planes + 2, first, add_four(planes, block, list + 4));
}

FG_INLINE vec add_sixteen(vec *planes, const uint64_t *block, const uint16_t *list) {
    vec first = add_eight(planes, block, list);
    return full_add(planes + 3, first, add_eight(planes, block, list + 8));
}

/* Adds the listed vectors by a tree of carry-save adders (Harley and Seal): one full adder each.
 * The list runs on to a multiple of LIST_STEP with the offset of a zero vector. */
FG_INLINE void add_listed(vec sum[BLOCK_PLANES], const uint64_t *block, const uint16_t *list,
                          const uint16_t *end) {
    while (list < end) {
        vec carry;
        if (end - list > 24) {
            carry = add_sixteen(sum, block, list);
            carry = full_add(sum + 4, carry, add_sixteen(sum, block, list + 16));
        } else {
            vec first = {0}, second = {0};
            if (end - list > 8) first = add_sixteen(sum, block, list);
            if (((end - list - 1) & 8) == 0)
                second = half_add(sum + 3, add_eight(sum, block, list + ((end - list - 1) & 16)));
            carry = full_add(sum + 4, first, second);
        }
        UNROLLED for (int p = 5; p < BLOCK_PLANES; p++) carry = half_add(sum + p, carry);
        list += 32;
    }
}

/* counter += sum, for a result that fits in `planes`. */
FG_INLINE void add_counter(vec *counter, size_t planes, const vec sum[BLOCK_PLANES]) {
    vec carry = {0};
    UNROLLED for (size_t p = 0; p < BLOCK_PLANES; p++)
        if (p < planes) carry = full_add(counter + p, carry, sum[p]);
    for (size_t p = BLOCK_PLANES; p < planes; p++) carry = half_add(counter + p, carry);
}

FG_INLINE void keep_greater(vec *best, const vec *counter, size_t planes) {
    vec greater = {0};
    for (size_t p = 0; p < planes; p++)
        greater = vec_select(counter[p] ^ best[p], counter[p], greater);
    for (size_t p = 0; p < planes; p++) best[p] = vec_select(greater, counter[p], best[p]);
}

/* Turns a counter into integers: numbers[t % 64][t / 64] is that of draw t in its slice. */
FG_INLINE void read_counter(const vec *counter, size_t planes, vec numbers[64]) {
    for (size_t p = 0; p < 64; p++) numbers[p] = p < planes ? counter[p] : (vec){0};
    transpose_squares(numbers);
}
