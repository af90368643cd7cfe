/* The least and greatest value in each line of floats or doubles. */
#pragma once
#include "primitives.h"

typedef float single_vec FG_VECTOR(VEC_BYTES / 2);

FG_INLINE double read_float(const char *item, size_t size) {
    double value;
    float single;
    if (size == 8) memcpy(&value, item, 8);
    else memcpy(&single, item, 4), value = single;
    return value;
}

/* VEC_WORDS items that lie `stride` apart, as doubles. The last of `count` fills in for more. */
FG_INLINE real_vec read_floats(const char *items, ptrdiff_t stride, size_t count, size_t size) {
    real_vec values;
    single_vec singles;
    if (stride != (ptrdiff_t)size || count < VEC_WORDS) {
        UNROLLED for (size_t k = 0; k < VEC_WORDS; k++)
            values[k] = read_float(items + (ptrdiff_t)least(k, count - 1) * stride, size);
        return values;
    }
    if (size == 8) return (real_vec)vec_load(items);
    memcpy(&singles, items, sizeof singles);
    return FG_CONVERT(singles, real_vec);
}

/* Each lane takes one line. */
FG_INLINE void widen_sized(fg_grid g, double *lows, double *highs, size_t size) {
    for (size_t i = 0; i < g.lines; i += VEC_WORDS) {
        const char *line = g.start + (ptrdiff_t)i * g.line_stride;
        size_t count = least(VEC_WORDS, g.lines - i);
        real_vec high = (real_vec){0} - FG_INFINITY, negated_low = high;
        vec unordered = {0};
        for (size_t j = 0; j < g.length; j++) {
            real_vec values =
                read_floats(line + (ptrdiff_t)j * g.item_stride, g.line_stride, count, size);
            negated_low = real_max(negated_low, -values);
            high = real_max(high, values);
            unordered |= (vec)(values != values);
        }
        for (size_t k = 0; k < count; k++) {
            double low = unordered[k] ? -FG_INFINITY : -negated_low[k];
            lows[i + k] = low < lows[i + k] ? low : lows[i + k];
            highs[i + k] = high[k] > highs[i + k] ? high[k] : highs[i + k];
        }
    }
}

static void widen_ranges(const fg_grid *grid, double *lows, double *highs) {
    if (grid->item_size == 8) widen_sized(*grid, lows, highs, 8);
    else widen_sized(*grid, lows, highs, 4);
}
