/* Lays a file's contents out for fast evaluation. */
#include <stdlib.h>

#include "reader.h"

/* The network, first so that it shares this struct's address, and the memory it owns. */
typedef struct {
    cgrn_network network;
    void *terms, *numbers, *input_names, *output_names;
} cgrn_owner;

/* Hands out the pool of numbers. While `numbers` is NULL it only measures what is asked for. */
typedef struct {
    const unsigned char *file;
    double *numbers;
    size_t used;
} cgrn_pool;

/* Every array starts on a cache line. */
#define CGRN_LINE 64

static size_t cgrn_reserve(cgrn_pool *pool, size_t count) {
    const size_t offset = pool->used;
    pool->used += CGRN_ROUND_UP(count, CGRN_LINE / sizeof(double));
    return offset;
}

static double cgrn_stored(const cgrn_pool *pool, size_t offset) {
    return cgrn_from_bits(cgrn_word(pool->file, offset));
}

/* Each of these moves an array from the file to the pool, and updates its offset. */

static void cgrn_move(cgrn_pool *pool, size_t *array, size_t count) {
    const size_t from = *array, to = *array = cgrn_reserve(pool, count);
    for (size_t i = 0; pool->numbers && i < count; i++)
        pool->numbers[to + i] = cgrn_stored(pool, from + i);
}

static void cgrn_move_map(cgrn_pool *pool, cgrn_map *map, size_t n_inputs) {
    cgrn_move(pool, &map->origin, n_inputs);
    cgrn_move(pool, &map->matrix, (map->dense ? map->rank : 1) * n_inputs);
}

static void cgrn_move_term(cgrn_pool *pool, cgrn_term *term, const cgrn_layout *layout) {
    const size_t m = term->n_centers, padded = CGRN_ROUND_UP(m, CGRN_PANEL);
    const size_t width = cgrn_width(term), q = layout->n_outputs;
    const size_t centers = term->centers, coefficients = term->coefficients;
    cgrn_move_map(pool, &term->map, layout->n_inputs);
    if (term->kernel.kind == CGRN_SPLINE) {
        cgrn_move(pool, &term->centers, m);
        cgrn_move(pool, &term->coefficients, cgrn_n_coefficients(term) * q);
        return;
    }
    term->centers = cgrn_reserve(pool, padded * width);
    term->coefficients = cgrn_reserve(pool, padded * q);
    if (!pool->numbers) return;

    double *panel = pool->numbers + term->centers;
    for (size_t first = 0; first < m; first += CGRN_PANEL) {
        for (size_t axis = 0; axis < width; axis++)
            for (size_t i = first; i < first + CGRN_PANEL; i++)
                *panel++ = cgrn_stored(pool, centers + CGRN_MIN(i, m - 1) * width + axis);
        for (size_t k = 0; k < q; k++)
            for (size_t i = first; i < CGRN_MIN(first + CGRN_PANEL, m); i++)
                pool->numbers[term->coefficients + k * padded + i] =
                    cgrn_stored(pool, coefficients + i * q + k);
    }
}

static void cgrn_move_all(cgrn_pool *pool, cgrn_layout *layout, cgrn_term *terms) {
    const size_t d = layout->n_inputs;
    cgrn_domain *domain = &layout->domain;
    cgrn_polynomial *polynomial = &layout->polynomial;
    cgrn_move(pool, &domain->lower, d);
    cgrn_move(pool, &domain->upper, d);
    cgrn_move(pool, &domain->anchor, d);
    cgrn_move(pool, &domain->normals, domain->n_normals * d);
    cgrn_move_map(pool, &polynomial->map, d);
    cgrn_move(pool, &polynomial->coefficients, polynomial->n_monomials * layout->n_outputs);
    for (size_t t = 0; t < layout->n_terms; t++) {
        cgrn_term term = terms[t];
        cgrn_move_term(pool, &term, layout);
        if (pool->numbers) terms[t] = term;
    }
}

/* One block: `count` pointers, then the text that they point into. */
static void *cgrn_copy_names(const unsigned char *file, size_t offset, size_t count) {
    const char *text = (const char *)file + 8 * offset;
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += strlen(text + size) + 1;
    const char **names = malloc(count * sizeof *names + size);
    if (!names) return NULL;
    text = memcpy(names + count, text, size);
    for (size_t i = 0; i < count; i++, text += strlen(text) + 1)
        names[i] = text;
    return names;
}

/* Returns 0 if memory runs out. */
static int cgrn_populate(cgrn_owner *owner, const unsigned char *bytes, size_t size,
                         cgrn_contents *contents) {
    cgrn_layout *layout = &contents->layout;
    if (!(owner->terms = calloc(layout->n_terms + 1, sizeof(cgrn_term)))) return 0;
    if (contents->input_names &&
        !(owner->input_names = cgrn_copy_names(bytes, contents->input_names, layout->n_inputs)))
        return 0;
    if (contents->output_names &&
        !(owner->output_names = cgrn_copy_names(bytes, contents->output_names, layout->n_outputs)))
        return 0;

    cgrn_read(bytes, size, contents, owner->terms);
    cgrn_layout measured = *layout;
    cgrn_pool pool = {bytes, NULL, 0};
    cgrn_move_all(&pool, &measured, owner->terms);
    if (!(owner->numbers = calloc(1, pool.used * sizeof(double) + CGRN_LINE))) return 0;

    pool = (cgrn_pool){bytes, (double *)CGRN_ROUND_UP((uintptr_t)owner->numbers, CGRN_LINE), 0};
    cgrn_move_all(&pool, layout, owner->terms);
    owner->network = (cgrn_network){*layout,      owner->terms,       pool.used,
                                    pool.numbers, owner->input_names, owner->output_names};
    return 1;
}

cgrn_status cgrn_build(const unsigned char *bytes, size_t size, cgrn_network **network) {
    cgrn_contents contents;
    cgrn_status status = cgrn_read(bytes, size, &contents, NULL);
    if (status != CGRN_OK) return status;
    /* Padding multiplies the size by CGRN_PANEL at most; this keeps the sums from wrapping. */
    cgrn_owner *owner = size < SIZE_MAX / (2 * CGRN_PANEL) ? calloc(1, sizeof *owner) : NULL;
    if (!owner || !cgrn_populate(owner, bytes, size, &contents)) {
        cgrn_free((cgrn_network *)owner);
        return CGRN_ERROR_MEMORY;
    }
    *network = &owner->network;
    return CGRN_OK;
}

void cgrn_free(cgrn_network *network) {
    cgrn_owner *owner = (cgrn_owner *)network;
    if (!owner) return;
    free(owner->terms);
    free(owner->numbers);
    free(owner->input_names);
    free(owner->output_names);
    free(owner);
}
