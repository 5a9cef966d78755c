/* Laying arrays out in a loaded network's pools. */
#ifndef CGRN_POOL_H
#define CGRN_POOL_H

#include "cursor.h"

/* Hands out the two pools, zeroed. While `numbers` is NULL it only measures what is asked for. */
typedef struct {
    const unsigned char *file;
    double *numbers;
    uint32_t *indices;
    size_t n_numbers, n_indices;
} cgrn_pool;

/* Bytes in a cache line, and numbers in one at single precision. */
#define CGRN_LINE 64
#define CGRN_LINE_NUMBERS 16

/* An array that can fill a line starts on one. Smaller arrays share theirs. */
static inline size_t cgrn_reserve(cgrn_pool *pool, size_t count) {
    const size_t offset =
        CGRN_ROUND_UP(pool->n_numbers, count < CGRN_LINE_NUMBERS ? 1 : CGRN_LINE_NUMBERS);
    pool->n_numbers = offset + count;
    return offset;
}

static inline size_t cgrn_reserve_indices(cgrn_pool *pool, size_t count) {
    pool->n_indices += count;
    return pool->n_indices - count;
}

static inline double cgrn_stored(const cgrn_pool *pool, size_t offset) {
    return cgrn_from_bits(cgrn_word(pool->file, offset));
}

/* Each of these moves an array from the file to the pool, and updates its offset. */

static inline void cgrn_move(cgrn_pool *pool, size_t *array, size_t count) {
    const size_t from = *array, to = *array = cgrn_reserve(pool, count);
    for (size_t i = 0; pool->numbers && i < count; i++)
        pool->numbers[to + i] = cgrn_stored(pool, from + i);
}

static inline void cgrn_move_map(cgrn_pool *pool, cgrn_map *map, size_t n_inputs) {
    cgrn_move(pool, &map->origin, n_inputs);
    cgrn_move(pool, &map->matrix, (map->dense ? map->rank : 1) * n_inputs);
}

#endif
