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

typedef struct {
    real_vec negated_low, high;
    vec unordered;
} running_range;

FG_INLINE running_range empty_range(void) {
    real_vec lowest = (real_vec){0} - FG_INFINITY;
    return (running_range){lowest, lowest, {0}};
}

FG_INLINE void include_values(running_range *range, real_vec values) {
    range->negated_low = real_max(range->negated_low, -values);
    range->high = real_max(range->high, values);
    range->unordered |= (vec)(values != values);
}

FG_INLINE void widen_by_lane(const running_range *range, size_t lane, double *low, double *high) {
    double least_value = range->unordered[lane] ? -FG_INFINITY : -range->negated_low[lane];
    *low = least_value < *low ? least_value : *low;
    *high = range->high[lane] > *high ? range->high[lane] : *high;
}

FG_INLINE void widen_sized(fg_grid g, double *lows, double *highs, size_t size) {
    /* Long rows go across the lanes. Otherwise each lane has its own row. */
    if (g.length >= 64 && llabs(g.item_stride) <= llabs(g.line_stride)) {
        for (size_t i = 0; i < g.lines; i++) {
            const char *line = g.start + (ptrdiff_t)i * g.line_stride;
            running_range range = empty_range();
            for (size_t j = 0; j < g.length; j += VEC_WORDS)
                include_values(&range, read_floats(line + (ptrdiff_t)j * g.item_stride,
                                                   g.item_stride, g.length - j, size));
            for (size_t k = 0; k < VEC_WORDS; k++) widen_by_lane(&range, k, lows + i, highs + i);
        }
        return;
    }
    for (size_t i = 0; i < g.lines; i += VEC_WORDS) {
        const char *line = g.start + (ptrdiff_t)i * g.line_stride;
        size_t count = least(VEC_WORDS, g.lines - i);
        running_range range = empty_range();
        for (size_t j = 0; j < g.length; j++)
            include_values(&range, read_floats(line + (ptrdiff_t)j * g.item_stride, g.line_stride,
                                               count, size));
        for (size_t k = 0; k < count; k++) widen_by_lane(&range, k, lows + i + k, highs + i + k);
    }
}

static void widen_ranges(const fg_grid *grid, double *lows, double *highs) {
    if (grid->item_size == 8) widen_sized(*grid, lows, highs, 8);
    else widen_sized(*grid, lows, highs, 4);
}
