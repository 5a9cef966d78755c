/* Lays a file's contents out for fast evaluation. */
#include <stdlib.h>

#include "pool.h"
#include "reader.h"
#include "region_loading.h"
#include "transforms_loading.h"

#define CGRN_LOADING
#include "terms/all.h"

/* The network, first so that it shares this struct's address, and the memory it owns. */
typedef struct {
    cgrn_network network;
    void *terms, *numbers, *indices, *input_names, *output_names;
} cgrn_owner;

static void cgrn_lay_out_term(cgrn_pool *pool, const cgrn_layout *layout, cgrn_term *term) {
    cgrn_move_map(pool, &term->map, layout->n_features);
#define CGRN_ROW(constant, number, name, ...)                                                      \
    case constant: cgrn_lay_out_##name(pool, layout, term); break;
    switch (term->kernel.kind) { CGRN_TERMS(CGRN_ROW) }
#undef CGRN_ROW
}

static void cgrn_move_all(cgrn_pool *pool, cgrn_layout *layout, cgrn_term *terms) {
    const size_t d = layout->n_inputs;
    cgrn_domain *domain = &layout->domain;
    cgrn_polynomial *polynomial = &layout->polynomial;
    cgrn_move(pool, &domain->lower, d);
    cgrn_move(pool, &domain->upper, d);
    cgrn_move(pool, &domain->anchor, d);
    cgrn_move(pool, &domain->normals, domain->n_normals * d);
    cgrn_lay_out_region(pool, d, &layout->region);
    cgrn_lay_out_transforms(pool, layout);
    cgrn_move_map(pool, &polynomial->map, layout->n_features);
    cgrn_move(pool, &polynomial->coefficients, polynomial->n_monomials * layout->n_sums);
    for (size_t t = 0; t < layout->n_terms; t++) {
        cgrn_term term = terms[t];
        cgrn_lay_out_term(pool, layout, &term);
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
    cgrn_pool pool = {.file = bytes};
    cgrn_move_all(&pool, &measured, owner->terms);
    owner->numbers = calloc(1, pool.n_numbers * sizeof(double) + CGRN_LINE);
    owner->indices = calloc(pool.n_indices + 1, sizeof(uint32_t));
    if (!owner->numbers || !owner->indices) return 0;

    double *numbers = (double *)CGRN_ROUND_UP((uintptr_t)owner->numbers, CGRN_LINE);
    pool = (cgrn_pool){.file = bytes, .numbers = numbers, .indices = owner->indices};
    cgrn_move_all(&pool, layout, owner->terms);
    owner->network = (cgrn_network){.layout = *layout,
                                    .terms = owner->terms,
                                    .n_numbers = pool.n_numbers,
                                    .n_indices = pool.n_indices,
                                    .numbers = numbers,
                                    .indices = pool.indices,
                                    .input_names = owner->input_names,
                                    .output_names = owner->output_names};
    owner->network.routes = cgrn_choose_routes(&owner->network);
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
    free(owner->indices);
    free(owner->input_names);
    free(owner->output_names);
    free(owner);
}
