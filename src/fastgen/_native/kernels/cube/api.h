/* Kernels on points of the hypercube: rows of `width` words. */
#ifndef FG_CUBE_API_H
#define FG_CUBE_API_H

#include "suffix_api.h"

enum { FG_TRIALS = 32, FG_FEW_POINTS = 64 };

typedef struct {
    fg_uint128 state, increment;
} fg_pcg;

typedef struct {
    const uint64_t **masks;
    size_t count;
} fg_masks;

typedef struct {
    /* The next `count` words of a stream, ANDed with `mask`. */
    void (*pcg_fill)(fg_pcg *stream, uint64_t *out, size_t count, uint64_t mask);
    /* out[i] = row i has at most d ones. Returns the OR of the rows' last words. */
    uint64_t (*labels)(const uint64_t *rows, size_t n, size_t width, uint64_t d, uint8_t *out);
    /* out[i] = the entry of row i. Returns the padding bits that any row has set. */
    uint64_t (*entries)(const fg_suffix *suffix, const uint64_t *rows, size_t n, uint64_t *out);
    /* Counts the bits in some left mask and no right one, then the reverse. 32 divides `words`. */
    void (*exclusive_counts)(fg_masks left, fg_masks right, size_t words, uint64_t *counts);
    /* heads[i * FG_TRIALS + t] is point i of sample t, whose top `bits` bits are its suffix.
     * Byte j of out[t] counts the sample's points in pairs of kind j, which fixes its occupancy
     * table; byte 0 counts the lone points. out[t] is 0 if some pair holds more than four. */
    void (*signatures)(const uint16_t *heads, size_t n, unsigned bits, uint64_t *out);
} fg_cube_kernels;

#endif
