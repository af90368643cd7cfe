/* Several vectors at a time, so that walking a short list of masks costs little. */
#define UNION_VECS 4

FG_INLINE void union_at(fg_masks list, size_t word, vec *any) {
    for (int v = 0; v < UNION_VECS; v++) any[v] = (vec){0};
    for (size_t i = 0; i < list.count; i++)
        for (int v = 0; v < UNION_VECS; v++)
            any[v] |= vec_load(list.masks[i] + word + v * VEC_WORDS);
}

static void exclusive_counts(fg_masks left, fg_masks right, size_t words, uint64_t *counts) {
    vec only_left = {0}, only_right = {0}, in_left[UNION_VECS], in_right[UNION_VECS];
    for (size_t word = 0; word < words; word += UNION_VECS * VEC_WORDS) {
        union_at(left, word, in_left);
        union_at(right, word, in_right);
        for (int v = 0; v < UNION_VECS; v++) {
            only_left += vec_popcount(in_left[v] & ~in_right[v]);
            if (right.count) only_right += vec_popcount(in_right[v] & ~in_left[v]);
        }
    }
    counts[0] = vec_sum(only_left);
    counts[1] = vec_sum(only_right);
}
