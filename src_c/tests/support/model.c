#include <stdio.h>

#include "harness.h"
#include "model.h"

const cgrn_kernel one_of_each_kind[CGRN_N_BASES] = {{CGRN_GAUSSIAN, 0, CGRN_RADIAL},
                                                    {CGRN_EXPONENTIAL, 0, CGRN_TENSOR},
                                                    {CGRN_SIGMOID, 0, CGRN_UNITS},
                                                    {0, 0, CGRN_SPLINE}};
const char *const term_tags[CGRN_N_BASES] = {"RADIAL  ", "TENSOR  ", "UNITS   ", "SPLINE  "};

size_t n_coefficients(const recipe *r) {
    return r->kernel.kind == CGRN_SPLINE ? 4 * (r->centers + 1) : r->centers;
}

void set_word(unsigned char *file, size_t index, uint64_t word) {
    memcpy(file + 8 * index, &word, 8);
}

void seal(unsigned char *file, size_t size) {
    set_word(file, 2, size);
    uint32_t crc = 0xffffffff;
    for (size_t i = 0; i < size - 8; i++) {
        crc ^= file[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1) * 0xedb88320;
    }
    set_word(file, size / 8 - 1, ~crc);
}

static void put_count(model *m, uint64_t count) {
    set_word(m->file, m->size / 8, count);
    m->size += 8;
}

static void put_text(model *m, const char *text) {
    memcpy(m->file + m->size, text, 8);
    m->size += 8;
}

static double *put_numbers(model *m, size_t count, double low, double high) {
    double *numbers = (double *)(m->file + m->size);
    for (size_t i = 0; i < count; i++)
        numbers[i] = uniform(low, high);
    m->size += 8 * count;
    return numbers;
}

static model_part put_map(model *m) {
    const size_t d = m->recipe.inputs, rank = m->recipe.rank;
    /* Distances stay near 1 in any dimension, where no kernel is negligible. */
    const double size = 1 / sqrt((double)(d * (rank ? rank : 1)));
    model_part part = {0};
    put_count(m, rank > 0);
    put_count(m, rank ? rank : d);
    part.origin = put_numbers(m, d, -0.5, 0.5);
    double *matrix = put_numbers(m, rank ? rank * d : d, rank ? -2 * size : size, 2 * size);
    for (size_t j = 0; j < d; j++)
        if (j < m->recipe.zero_columns || j + 2 * m->recipe.zero_columns >= d) matrix[j] = 0;
    part.matrix = matrix;
    return part;
}

static const double *put_centers(model *m, size_t rank) {
    const size_t count = m->recipe.centers, kind = m->recipe.kernel.kind, middle = count / 2;
    const size_t width = rank + (kind == CGRN_UNITS);
    /* Units are steep enough to reach their kinks at -1 and 1. */
    const double spread = kind == CGRN_UNITS ? 2 : 1 / sqrt((double)rank);
    double *centers = put_numbers(m, count * width, -spread, spread);
    if (kind == CGRN_UNITS)
        centers[rank] = 0;
    else if (kind != CGRN_SPLINE)
        memset(centers, 0, rank * sizeof *centers);
    else
        for (size_t i = 0; i < count; i++)
            centers[i] =
                i == middle ? 0 : (2 * ((double)i - (double)middle) + centers[i]) / (double)count;
    return centers;
}

static size_t open_record(model *m, const char *tag) {
    put_text(m, tag);
    put_count(m, 0);
    return m->size;
}

static void close_record(model *m, size_t start) {
    set_word(m->file, start / 8 - 1, m->size - start);
}

static void put_transforms(model *m, const char *tag, size_t n_columns) {
    const size_t start = open_record(m, tag);
    for (size_t column = 0; column < n_columns; column++)
        put_count(m, (uint64_t)is_logged(&m->recipe, column)), put_count(m, 0);
    close_record(m, start);
}

static model_part put_layers(model *m, size_t rank) {
    const recipe r = m->recipe;
    const size_t start = open_record(m, "LAYERS  ");
    size_t depth = 0, n_in = rank;
    while (depth < MAX_DEPTH && r.widths[depth])
        depth++;
    put_count(m, r.kernel.family), put_count(m, depth);
    for (size_t l = 0; l < depth; l++)
        put_count(m, r.widths[l]);
    model_part part = put_map(m);
    part.centers = put_numbers(m, 0, 0, 0);
    for (size_t l = 0; l < depth; n_in = r.widths[l++])
        put_numbers(m, r.widths[l] * (n_in + 1), -1 / sqrt((double)n_in), 1 / sqrt((double)n_in));
    part.coefficients = put_numbers(m, n_in * r.outputs, -1 / (double)n_in, 1 / (double)n_in);
    close_record(m, start);
    return part;
}

static void put_records(model *m, size_t rank, size_t monomials) {
    const recipe r = m->recipe;
    size_t start = open_record(m, "NETWORK ");
    put_count(m, r.inputs);
    put_count(m, r.outputs);
    put_count(m, 0);
    put_count(m, r.outside);
    close_record(m, start);

    start = open_record(m, "DOMAIN  ");
    put_count(m, 0);
    const double lower = r.has_logs ? 0.25 : -1;
    put_numbers(m, r.inputs, lower, lower);
    put_numbers(m, r.inputs, 1, 1);
    put_numbers(m, r.inputs, 0, 0);
    close_record(m, start);

    if (r.has_logs) {
        put_transforms(m, "FEATURES", r.inputs);
        put_transforms(m, "LINKS   ", r.outputs);
    }

    start = open_record(m, "POLYNOM ");
    put_count(m, r.degree);
    m->polynomial = put_map(m);
    m->polynomial.coefficients = put_numbers(m, monomials * r.outputs, -1, 1);
    close_record(m, start);

    for (size_t t = 0; t < r.terms; t++) {
        if (r.kernel.kind == CGRN_LAYERS) {
            m->terms[t] = put_layers(m, rank);
            continue;
        }
        start = open_record(m, term_tags[r.kernel.kind]);
        put_count(m, r.kernel.family);
        put_count(m, r.kernel.order);
        put_count(m, r.centers);
        m->terms[t] = put_map(m);
        m->terms[t].centers = put_centers(m, rank);
        m->terms[t].coefficients = put_numbers(m, n_coefficients(&r) * r.outputs, -1, 1);
        close_record(m, start);
    }
}

model make_model(recipe r) {
    if (r.kernel.kind == CGRN_SPLINE && r.inputs > 1) r.rank = 1;
    const size_t rank = r.rank ? r.rank : r.inputs;
    size_t monomials = 1;
    for (size_t k = 1; k <= r.degree; k++)
        monomials = monomials * (rank + k) / k;
    size_t largest_record =
        16 + (r.rank + 3) * r.inputs + (monomials + n_coefficients(&r)) * (rank + 1 + r.outputs);
    for (size_t l = 0; l < MAX_DEPTH; l++)
        largest_record += r.widths[l] * (2 + (l ? r.widths[l - 1] : rank) + r.outputs);
    model m = {.recipe = r, .file = calloc((r.terms + 5) * largest_record, 8)};

    put_text(&m, "\211CGRN\r\n\032");
    put_count(&m, r.has_logs || r.kernel.kind == CGRN_LAYERS ? 2 : 1);
    put_count(&m, 0);
    put_records(&m, rank, monomials);
    put_count(&m, 0);
    seal(m.file, m.size);

    const cgrn_status status = cgrn_load_memory(m.file, m.size, &m.network);
    if (status != CGRN_OK) {
        printf("A valid model was refused: %s\n", cgrn_status_message(status));
        exit(EXIT_FAILURE);
    }
    return m;
}

void free_model(model *m) {
    cgrn_free(m->network);
    free(m->file);
}
