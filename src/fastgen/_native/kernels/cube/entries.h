FG_INLINE uint64_t entries_of_rows(fg_suffix s, const uint64_t *restrict rows, size_t n,
                                   uint64_t *restrict out) {
    uint64_t last_words = 0;
    for (size_t i = 0; i < n; i++) {
        const uint64_t *row = rows + i * s.width;
        out[i] = fg_entry(&s, row + s.first);
        last_words |= row[s.width - 1];
    }
    return last_words & s.padding;
}

static uint64_t entries(const fg_suffix *suffix, const uint64_t *rows, size_t n, uint64_t *out) {
    fg_suffix s = *suffix;
    if (s.width > 1) return entries_of_rows(s, rows, n, out);
    /* Constants let the one-word case vectorise. */
    s.width = 1, s.first = s.key_words = s.straddles = 0;
    return entries_of_rows(s, rows, n, out);
}
