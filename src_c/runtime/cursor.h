/* Reading the fields of a record. Every count is checked against the words that remain. */
#ifndef CGRN_CURSOR_H
#define CGRN_CURSOR_H

#include "network.h"

/* Compilers turn this into one load on a little-endian processor. */
static inline uint64_t cgrn_word(const unsigned char *bytes, size_t index) {
    const unsigned char *b = bytes + 8 * index;
    return (uint64_t)b[0] | (uint64_t)b[1] << 8 | (uint64_t)b[2] << 16 | (uint64_t)b[3] << 24 |
           (uint64_t)b[4] << 32 | (uint64_t)b[5] << 40 | (uint64_t)b[6] << 48 |
           (uint64_t)b[7] << 56;
}

/* The words of a record that are still to be read. After a failure every read gives 0, so a
 * record is read straight through and its status looked at once. */
typedef struct {
    const unsigned char *bytes;
    size_t next, end;
    cgrn_status status;
} cgrn_cursor;

static inline int cgrn_expect(cgrn_cursor *cursor, int holds, cgrn_status otherwise) {
    if (!holds && cursor->status == CGRN_OK) cursor->status = otherwise;
    return cursor->status == CGRN_OK;
}

static inline size_t cgrn_read_count(cgrn_cursor *cursor, size_t least, size_t most) {
    if (!cgrn_expect(cursor, cursor->next < cursor->end, CGRN_ERROR_INVALID)) return 0;
    uint64_t count = cgrn_word(cursor->bytes, cursor->next++);
    return cgrn_expect(cursor, least <= count && count <= most, CGRN_ERROR_INVALID) ? (size_t)count
                                                                                    : 0;
}

/* One of a list that later releases may extend. */
static inline size_t cgrn_read_choice(cgrn_cursor *cursor, size_t last) {
    size_t choice = cgrn_read_count(cursor, 0, SIZE_MAX);
    return cgrn_expect(cursor, choice <= last, CGRN_ERROR_NEWER) ? choice : 0;
}

/* Passes over an array of finite numbers and returns its offset. */
static inline size_t cgrn_read_array(cgrn_cursor *cursor, size_t rows, size_t columns) {
    const size_t start = cursor->next, left = cursor->end - start;
    if (!cgrn_expect(cursor, !columns || rows <= left / columns, CGRN_ERROR_INVALID)) return 0;
    int finite = 1;
    for (size_t i = 0; i < rows * columns; i++)
        finite &= (cgrn_word(cursor->bytes, start + i) >> 52 & 0x7ff) != 0x7ff;
    cgrn_expect(cursor, finite, CGRN_ERROR_INVALID);
    cursor->next += rows * columns;
    return start;
}

static inline void cgrn_expect_in_order(cgrn_cursor *cursor, size_t lower, size_t upper,
                                        size_t count) {
    for (size_t i = 0; cursor->status == CGRN_OK && i < count; i++)
        cgrn_expect(cursor,
                    cgrn_from_bits(cgrn_word(cursor->bytes, lower + i)) <=
                        cgrn_from_bits(cgrn_word(cursor->bytes, upper + i)),
                    CGRN_ERROR_INVALID);
}

static inline cgrn_map cgrn_read_map(cgrn_cursor *cursor, size_t n_inputs, size_t least_rank) {
    cgrn_map map = {0};
    map.dense = cgrn_read_count(cursor, 0, 1);
    map.rank = cgrn_read_count(cursor, map.dense ? least_rank : n_inputs, n_inputs);
    map.origin = cgrn_read_array(cursor, 1, n_inputs);
    map.matrix = cgrn_read_array(cursor, map.dense ? map.rank : 1, n_inputs);
    /* An additive term reads one input, and should not cost as much as all of them. */
    if (cursor->status == CGRN_OK && map.dense && map.rank == 1) {
        size_t first = 0, end = n_inputs;
        while (first < end && !cgrn_word(cursor->bytes, map.matrix + first))
            first++;
        while (first < end && !cgrn_word(cursor->bytes, map.matrix + end - 1))
            end--;
        map.n_leading = first, map.n_trailing = n_inputs - end;
    }
    return map;
}

#endif
