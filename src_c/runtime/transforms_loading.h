/* Reading, laying out and costing the records FEATURES and LINKS. */
#ifndef CGRN_TRANSFORMS_LOADING_H
#define CGRN_TRANSFORMS_LOADING_H

#include "domain.h"
#include "pool.h"

/* Nanoseconds for one register of logarithms or exponentials, and for each column in it; for a
 * cosine and a sine, or an arc tangent; and for any other entry of the table of columns. */
#define CGRN_TRANSFORM_COST 5.0
#define CGRN_LANE_COST 0.8
#define CGRN_ANGLE_COST 7.0
#define CGRN_COLUMN_COST 2.0

#define CGRN_MAX_LEVELS (1 << 24) /* float32 counts this far */

enum { CGRN_TEXT_LEVELS = 0, CGRN_NUMBER_LEVELS = 1, CGRN_BOOLEAN_LEVELS = 2 };

static inline double cgrn_number(const cgrn_cursor *cursor, size_t offset) {
    return cursor->status == CGRN_OK ? cgrn_from_bits(cgrn_word(cursor->bytes, offset)) : 0;
}

/* Codes rise, and those of texts count from 0. Returns how many texts they stand for. */
static inline size_t cgrn_read_codes(cgrn_cursor *cursor, const cgrn_column *column) {
    const size_t type = cgrn_read_choice(cursor, CGRN_BOOLEAN_LEVELS);
    for (size_t i = 0; i < column->n_parameters && cursor->status == CGRN_OK; i++) {
        const double code = cgrn_number(cursor, column->parameters + i);
        const int is_valid = type == CGRN_TEXT_LEVELS      ? code == (double)i
                             : type == CGRN_BOOLEAN_LEVELS ? code == 0 || code == 1
                                                           : fabs(code) <= 0x1p53;
        cgrn_expect(cursor,
                    is_valid && (!i || cgrn_number(cursor, column->parameters + i - 1) < code),
                    CGRN_ERROR_INVALID);
    }
    return type == CGRN_TEXT_LEVELS ? column->n_parameters : 0;
}

/* The fields of one column, checked against each other. Adds to the count of levels' texts. */
static inline cgrn_column cgrn_read_column(cgrn_cursor *cursor, size_t place, size_t *n_texts) {
    cgrn_column column = {.kind = cgrn_read_choice(cursor, CGRN_SHIFTED_LOG), .place = place};
    const size_t n = column.n_parameters = cgrn_read_count(cursor, 0, CGRN_MAX_LEVELS);
    column.parameters = cgrn_read_array(cursor, 1, n);
    double p[3] = {0};
    for (size_t i = 0; i < CGRN_MIN(n, 3); i++)
        p[i] = cgrn_number(cursor, column.parameters + i);
    int is_valid = n == 0;
    if (column.kind == CGRN_PERIODIC) {
        column.option = cgrn_read_choice(cursor, CGRN_AS_BOTH);
        cgrn_read_count(cursor, 0, 1); /* whether Python takes times for it */
        const double end = p[CGRN_START] + p[CGRN_PERIOD];
        is_valid = n == 2 && p[CGRN_PERIOD] >= DBL_MIN && p[CGRN_START] < end && end <= DBL_MAX;
    } else if (column.kind == CGRN_LONGITUDE || column.kind == CGRN_LATITUDE) {
        column.option = cgrn_read_count(cursor, 0, CGRN_MAX_INPUTS - 1);
        is_valid = n <= 1 && fabs(p[CGRN_SEAM]) <= 0x1p32;
    } else if (column.kind == CGRN_CATEGORY) {
        column.option = cgrn_read_choice(cursor, CGRN_AS_BOTH);
        *n_texts += cgrn_read_codes(cursor, &column);
        is_valid = n > 0;
    } else if (column.kind == CGRN_BOUNDED) {
        column.option = cgrn_read_count(cursor, CGRN_BELOW, CGRN_BELOW | CGRN_ABOVE);
        is_valid = n == 3 && p[CGRN_MARGIN] >= 0 &&
                   (column.option != (CGRN_BELOW | CGRN_ABOVE) ||
                    (p[CGRN_LOWER] < p[CGRN_UPPER] &&
                     p[CGRN_MARGIN] <= p[CGRN_UPPER] / 2 - p[CGRN_LOWER] / 2));
    } else if (column.kind == CGRN_SHIFTED_LOG) {
        is_valid = n == 2 && p[CGRN_KNEE] >= DBL_MIN;
    }
    return cgrn_expect(cursor, is_valid, CGRN_ERROR_INVALID) ? column : (cgrn_column){0};
}

/* The features or sums that a column has beyond its first. */
static inline size_t cgrn_count_more(cgrn_column column) {
    if (column.kind != CGRN_PERIODIC && column.kind != CGRN_CATEGORY)
        return column.kind == CGRN_LATITUDE && cgrn_is_cartesian(column);
    const size_t vector = column.kind == CGRN_PERIODIC ? 2 : column.n_parameters;
    return column.option == CGRN_AS_SCALAR ? 0 : vector - (column.option == CGRN_AS_VECTOR);
}

/* The inputs on which each of a column's features depends. */
static inline size_t cgrn_count_partials(cgrn_column column) {
    return column.kind == CGRN_CATEGORY ? 0 : cgrn_is_cartesian(column) ? 2 : 1;
}

static inline int cgrn_is_in_table(cgrn_column column) { return column.kind >= CGRN_PERIODIC; }

static inline int cgrn_is_log(cgrn_column column) {
    return column.kind == CGRN_LOG || column.kind == CGRN_SHIFTED_LOG;
}

/* Until it is laid out, a side's `logs` is where its record starts. */
static inline void cgrn_start_side(cgrn_cursor *cursor, cgrn_transforms *side) {
    cgrn_expect(cursor, !side->logs && cursor->end - cursor->next <= UINT32_MAX,
                CGRN_ERROR_INVALID);
    side->logs = cursor->next;
}

static inline void cgrn_count_column(cgrn_transforms *side, cgrn_column column) {
    side->n_logs += (size_t)cgrn_is_log(column);
    side->n_shifted += column.kind == CGRN_SHIFTED_LOG;
    side->n_columns += (size_t)cgrn_is_in_table(column);
    side->n_parameters += column.n_parameters;
}

/* Whether a query that is clipped to the box stays within what its kind allows. */
static inline int cgrn_box_suits(const cgrn_cursor *cursor, const cgrn_domain *domain,
                                 cgrn_column column) {
    const double lower = cgrn_number(cursor, domain->lower + column.place);
    const double upper = cgrn_number(cursor, domain->upper + column.place);
    if (column.kind == CGRN_LOG) return lower >= DBL_MIN;
    if (column.kind == CGRN_LATITUDE) return -CGRN_POLE <= lower && upper <= CGRN_POLE;
    return column.kind != CGRN_CATEGORY ||
           (lower <= cgrn_number(cursor, column.parameters) &&
            cgrn_number(cursor, column.parameters + column.n_parameters - 1) <= upper);
}

/* Whether, if input j is a longitude or a latitude, its partner is the other, and agrees. */
static inline int cgrn_is_paired(cgrn_cursor cursor, const size_t *starts, size_t d, size_t j) {
    size_t n_texts = 0;
    cursor.next = starts[j];
    const cgrn_column own = cgrn_read_column(&cursor, j, &n_texts);
    if (own.kind != CGRN_LONGITUDE && own.kind != CGRN_LATITUDE) return 1;
    if (own.option >= d) return 0;
    cursor.next = starts[own.option];
    const cgrn_column other = cgrn_read_column(&cursor, own.option, &n_texts);
    return own.kind + other.kind == CGRN_LONGITUDE + CGRN_LATITUDE && other.option == j &&
           own.n_parameters == other.n_parameters &&
           (!own.n_parameters ||
            cgrn_number(&cursor, own.parameters) == cgrn_number(&cursor, other.parameters));
}

/* Returns the number of texts that the record LEVELS must hold. */
static inline size_t cgrn_read_features(cgrn_cursor *cursor, cgrn_layout *layout) {
    const size_t d = layout->n_inputs;
    size_t starts[CGRN_MAX_INPUTS]; /* of each column's fields */
    size_t n_texts = 0, n_partials = 0;
    cgrn_start_side(cursor, &layout->inputs);
    for (size_t j = 0; j < d && cursor->status == CGRN_OK; j++) {
        starts[j] = cursor->next;
        const cgrn_column column = cgrn_read_column(cursor, j, &n_texts);
        cgrn_count_column(&layout->inputs, column);
        layout->n_features += cgrn_count_more(column);
        n_partials += (1 + cgrn_count_more(column)) * cgrn_count_partials(column);
        cgrn_expect(cursor,
                    column.kind != CGRN_BOUNDED && layout->n_features <= CGRN_MAX_INPUTS &&
                        n_texts <= CGRN_MAX_LEVELS &&
                        cgrn_box_suits(cursor, &layout->domain, column),
                    CGRN_ERROR_INVALID);
    }
    for (size_t j = 0; j < d && cursor->status == CGRN_OK; j++)
        cgrn_expect(cursor, cgrn_is_paired(*cursor, starts, d, j), CGRN_ERROR_INVALID);
    layout->partials.are_used = layout->inputs.n_columns > layout->inputs.n_shifted;
    layout->partials.count = layout->partials.are_used ? n_partials : 0;
    return n_texts;
}

static inline void cgrn_read_links(cgrn_cursor *cursor, cgrn_layout *layout) {
    size_t n_texts = 0;
    cgrn_start_side(cursor, &layout->outputs);
    for (size_t k = 0; k < layout->n_outputs && cursor->status == CGRN_OK; k++) {
        const cgrn_column column = cgrn_read_column(cursor, k, &n_texts);
        cgrn_count_column(&layout->outputs, column);
        layout->n_sums += cgrn_count_more(column);
        cgrn_expect(cursor,
                    column.kind <= CGRN_LOG || column.kind == CGRN_BOUNDED ||
                        (column.kind == CGRN_PERIODIC && column.option == CGRN_AS_VECTOR),
                    CGRN_ERROR_INVALID);
    }
}

/* Whether a query's scratch holds z, and all that cgrn_room_size counts. */
static inline int cgrn_has_room(const cgrn_layout *layout) {
    return (layout->n_sums == layout->n_outputs || layout->n_sums <= CGRN_MAX_SCRATCH) &&
           layout->n_features + cgrn_room_size(layout) <= CGRN_MAX_SCRATCH;
}

/* Fills the table, the parameters and the list of logarithms, in which the shifted come last. */
static inline void cgrn_lay_out_side(cgrn_pool *pool, size_t count, cgrn_transforms *side) {
    cgrn_cursor cursor = {pool->file, side->logs, SIZE_MAX, CGRN_OK};
    side->logs = cgrn_reserve_indices(pool, side->n_logs);
    side->columns = cgrn_reserve_indices(pool, CGRN_COLUMN_SIZE * side->n_columns);
    side->parameters = cgrn_reserve(pool, side->n_parameters);
    if (!pool->numbers || !(side->n_logs + side->n_columns)) return;
    uint32_t *plain = pool->indices + side->logs, *shifted = plain + side->n_logs - side->n_shifted;
    uint32_t *row = pool->indices + side->columns;
    for (size_t j = 0, more = count, offset = 0, n_texts = 0; j < count; j++) {
        const cgrn_column column = cgrn_read_column(&cursor, j, &n_texts);
        if (cgrn_is_log(column)) *(column.kind == CGRN_LOG ? plain++ : shifted++) = (uint32_t)j;
        if (!cgrn_is_in_table(column)) continue;
        const size_t fields[] = {column.kind, j, more, column.option, column.n_parameters, offset};
        for (size_t i = 0; i < CGRN_COLUMN_SIZE; i++)
            *row++ = (uint32_t)fields[i];
        for (size_t i = 0; i < column.n_parameters; i++)
            pool->numbers[side->parameters + offset++] = cgrn_stored(pool, column.parameters + i);
        more += cgrn_count_more(column);
    }
}

/* Lists the partials of the features that are in the inputs' places, and then those of the others.
 */
static inline void cgrn_lay_out_partials(cgrn_pool *pool, cgrn_layout *layout) {
    cgrn_partials *partials = &layout->partials;
    if (!partials->are_used) return;
    partials->starts = cgrn_reserve_indices(pool, layout->n_features + 1);
    partials->ends = cgrn_reserve_indices(pool, 2 * partials->count);
    uint32_t feature = 0, count = 0;
    for (int is_more = 0; pool->numbers && is_more < 2; is_more++) {
        cgrn_cursor cursor = {pool->file, layout->inputs.logs, SIZE_MAX, CGRN_OK};
        for (size_t j = 0, n_texts = 0; j < layout->n_inputs; j++) {
            const cgrn_column column = cgrn_read_column(&cursor, j, &n_texts);
            for (size_t n = is_more ? cgrn_count_more(column) : 1; n; n--) {
                for (size_t i = 0; i < cgrn_count_partials(column); i++, count++) {
                    pool->indices[partials->ends + 2 * count] = feature;
                    pool->indices[partials->ends + 2 * count + 1] =
                        (uint32_t)(i ? column.option : j);
                }
                pool->indices[partials->starts + ++feature] = count;
            }
        }
    }
}

static inline void cgrn_lay_out_transforms(cgrn_pool *pool, cgrn_layout *layout) {
    cgrn_lay_out_partials(pool, layout);
    cgrn_lay_out_side(pool, layout->n_inputs, &layout->inputs);
    cgrn_lay_out_side(pool, layout->n_outputs, &layout->outputs);
}

static inline double cgrn_side_cost(const cgrn_network *network, const cgrn_transforms *side) {
    double cost = CGRN_TRANSFORM_COST * (double)((side->n_logs + 7) / 8) +
                  CGRN_LANE_COST * (double)side->n_logs;
    for (size_t i = 0; i < side->n_columns; i++) {
        const cgrn_column column = cgrn_column_at(network, side, i);
        const int is_angle = cgrn_is_cartesian(column) ||
                             (column.kind == CGRN_PERIODIC && column.option != CGRN_AS_SCALAR);
        cost += is_angle ? CGRN_ANGLE_COST : CGRN_COLUMN_COST;
    }
    return cost;
}

#endif
