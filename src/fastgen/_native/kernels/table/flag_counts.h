/* Counts the true flags in each column of a table of bytes. NumPy reads any byte but 0 as true. */
#pragma once
#include "primitives.h"

/* Flags are counted in bytes, for a run of columns that stays in the first cache. */
enum { FLAG_RUN = 4096, FLAG_ROWS = 8, MOST_IN_BYTE = 255 / FLAG_ROWS * FLAG_ROWS };

FG_INLINE void add_flags(const uint8_t *restrict flags, ptrdiff_t stride, int rows, size_t width,
                         uint8_t *restrict partial) {
    for (size_t j = 0; j < width; j++) {
        uint8_t sum = partial[j];
        UNROLLED for (int i = 0; i < rows; i++) sum += flags[i * stride + (ptrdiff_t)j] != 0;
        partial[j] = sum;
    }
}

static void count_run(const uint8_t *flags, ptrdiff_t stride, size_t n, size_t width,
                      uint32_t *counts) {
    for (size_t i = 0; i < n;) {
        uint8_t partial[FLAG_RUN];
        size_t stop = least(i + MOST_IN_BYTE, n);
        memset(partial, 0, width);
        for (; i + FLAG_ROWS <= stop; i += FLAG_ROWS)
            add_flags(flags + (ptrdiff_t)i * stride, stride, FLAG_ROWS, width, partial);
        for (; i < stop; i++) add_flags(flags + (ptrdiff_t)i * stride, stride, 1, width, partial);
        for (size_t j = 0; j < width; j++) counts[j] += partial[j];
    }
}

static void count_flags(const fg_grid *grid, double *totals) {
    size_t n = grid->lines, m = grid->length, fold = 1;
    /* Short rows that follow each other are read as fewer, longer rows, which fill vectors. */
    if (grid->line_stride == (ptrdiff_t)m)
        while (2 * fold * m <= FLAG_RUN && 16 * fold < n) fold *= 2;
    for (size_t first = 0; first < m; first += FLAG_RUN) {
        const uint8_t *flags = (const uint8_t *)grid->start + first;
        size_t width = least(FLAG_RUN, m - first);
        uint32_t counts[FLAG_RUN];
        memset(counts, 0, fold * width * sizeof *counts);
        count_run(flags, (ptrdiff_t)fold * grid->line_stride, n / fold, fold * width, counts);
        if (n % fold) count_run(flags + (n - n % fold) * m, 0, 1, n % fold * m, counts);
        for (size_t j = 0; j < width; j++) {
            uint32_t count = 0;
            for (size_t i = 0; i < fold; i++) count += counts[i * width + j];
            totals[first + j] += count;
        }
    }
}
