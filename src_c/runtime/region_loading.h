/* Checking a REGION record, and laying it out as region.h reads it. */
#ifndef CGRN_REGION_LOADING_H
#define CGRN_REGION_LOADING_H

#include "pool.h"
#include "region.h"

#define CGRN_MAX_MASK_CELLS ((size_t)1 << 24)

/* A mask in a file: where its axes, edges and bits are, and how many. */
typedef struct {
    size_t rank, axes, n_edges, edges, n_cells, bits;
} cgrn_stored_mask;

static inline cgrn_stored_mask cgrn_read_mask(cgrn_cursor *cursor, size_t n_inputs) {
    cgrn_stored_mask mask = {.rank = cgrn_read_count(cursor, 1, CGRN_MAX_MASK_RANK), .n_cells = 1};
    size_t lengths[CGRN_MAX_MASK_RANK];
    mask.axes = cursor->next;
    for (size_t a = 0; a < mask.rank; a++) {
        cgrn_read_count(cursor, 0, n_inputs - 1);
        lengths[a] = cgrn_read_count(cursor, 1, CGRN_MAX_MASK_CELLS / mask.n_cells - 1);
        mask.n_edges += lengths[a];
        mask.n_cells *= lengths[a] + 1;
    }
    mask.edges = cursor->next;
    for (size_t a = 0; a < mask.rank; a++) {
        const size_t edges = cgrn_read_array(cursor, 1, lengths[a]);
        cgrn_expect_in_order(cursor, edges, edges + 1, lengths[a] - 1);
    }
    mask.bits = cursor->next;
    const size_t n_words = (mask.n_cells + 63) / 64;
    if (cgrn_expect(cursor, n_words <= cursor->end - cursor->next, CGRN_ERROR_INVALID))
        cursor->next += n_words;
    return mask;
}

static inline void cgrn_read_region(cgrn_cursor *cursor, cgrn_layout *layout) {
    cgrn_region *region = &layout->region;
    const size_t d = layout->n_inputs;
    cgrn_expect(cursor, !region->is_given, CGRN_ERROR_INVALID);
    region->is_given = 1;
    region->rank = cgrn_read_count(cursor, 0, CGRN_MAX_ELLIPSOID_RANK);
    region->n_masks = cgrn_read_count(cursor, 0, SIZE_MAX);
    cgrn_read_array(cursor, 1, d); /* the typical point, which only Python uses */
    region->limits = cgrn_read_array(cursor, d, CGRN_REGION_N_LIMITS);
    for (size_t j = 0; j < d; j++) {
        const size_t own = region->limits + j * CGRN_REGION_N_LIMITS;
        cgrn_expect_in_order(cursor, own + CGRN_REGION_LOWER, own + CGRN_REGION_UPPER, 1);
    }
    region->ellipsoid =
        cgrn_read_array(cursor, region->rank ? d : 0, CGRN_REGION_WEIGHTS + region->rank);
    region->masks = cursor->next;
    for (size_t m = 0; m < region->n_masks && cursor->status == CGRN_OK; m++)
        cgrn_read_mask(cursor, d);
}

static inline void cgrn_put_index(cgrn_pool *pool, uint64_t index) {
    const size_t at = cgrn_reserve_indices(pool, 1);
    if (pool->numbers) pool->indices[at] = (uint32_t)index;
}

static inline void cgrn_lay_out_region(cgrn_pool *pool, size_t d, cgrn_region *region) {
    if (!region->is_given) return;
    cgrn_move(pool, &region->limits, d * CGRN_REGION_N_LIMITS);
    cgrn_move(pool, &region->ellipsoid,
              region->rank ? d * (CGRN_REGION_WEIGHTS + region->rank) : 0);
    /* The reader has checked the masks, so this cursor needs no end. */
    cgrn_cursor cursor = {pool->file, region->masks, SIZE_MAX, CGRN_OK};
    region->edges = pool->n_numbers;
    region->masks = pool->n_indices;
    for (size_t m = 0; m < region->n_masks; m++) {
        const cgrn_stored_mask mask = cgrn_read_mask(&cursor, d);
        for (size_t i = 0; i < mask.n_edges; i++) {
            size_t edge = mask.edges + i;
            cgrn_move(pool, &edge, 1); /* one by one, which leaves no padding between masks */
        }
        cgrn_put_index(pool, mask.rank);
        for (size_t i = 0; i < 2 * mask.rank; i++)
            cgrn_put_index(pool, cgrn_word(pool->file, mask.axes + i));
        for (size_t i = 0; i < (mask.n_cells + 31) / 32; i++)
            cgrn_put_index(pool, cgrn_word(pool->file, mask.bits + i / 2) >> 32 * (i % 2));
    }
}

#endif
