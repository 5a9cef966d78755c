/* Trusts nothing in a file: every count is checked against the bytes that remain. */
#include "reader.h"

/* CRC-32 as in zlib, eight bytes a step (Kounavis and Berry's slicing). Building the tables takes
 * about a microsecond, and spares the runtime any global state. */
static uint32_t cgrn_checksum(const unsigned char *bytes, size_t n_words) {
    uint32_t tables[8][256], crc = 1;
    for (int slice = 0; slice < 8; slice++) {
        uint32_t *table = tables[slice];
        table[0] = 0;
        for (unsigned bit = 128; bit; bit /= 2) {
            crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
            for (unsigned i = 0; i < 256; i += 2 * bit)
                table[i + bit] = table[i] ^ crc;
        }
    }
    crc = 0xffffffff;
    for (size_t i = 0; i < n_words; i++) {
        uint64_t word = cgrn_word(bytes, i) ^ crc;
        crc = 0;
        for (int slice = 7; slice >= 0; slice--, word >>= 8)
            crc ^= tables[slice][word & 0xff];
    }
    return ~crc;
}

cgrn_status cgrn_read_header(const unsigned char *bytes, size_t size, uint64_t *length) {
    if (size && memcmp(bytes, "\211CGRN\r\n\032", CGRN_MIN(size, 8))) return CGRN_ERROR_NOT_A_MODEL;
    if (size < CGRN_HEADER_SIZE) return CGRN_ERROR_TRUNCATED;
    *length = cgrn_word(bytes, 2);
    if (cgrn_word(bytes, 1) > CGRN_FORMAT_VERSION) return CGRN_ERROR_NEWER;
    if (cgrn_word(bytes, 1) == 0 || *length % 8 || *length <= CGRN_HEADER_SIZE)
        return CGRN_ERROR_ALTERED;
    return CGRN_OK;
}

cgrn_status cgrn_verify(const unsigned char *bytes, size_t size) {
    uint64_t length;
    cgrn_status status = cgrn_read_header(bytes, size, &length);
    if (status != CGRN_OK) return status;
    if (size != length) return size < length ? CGRN_ERROR_TRUNCATED : CGRN_ERROR_ALTERED;
    const size_t last = size / 8 - 1;
    return cgrn_checksum(bytes, last) == cgrn_word(bytes, last) ? CGRN_OK : CGRN_ERROR_ALTERED;
}

/* The words of a record that are still to be read. After a failure every read gives 0, so a
 * record is read straight through and its status looked at once. */
typedef struct {
    const unsigned char *bytes;
    size_t next, end;
    cgrn_status status;
} cgrn_cursor;

static int cgrn_expect(cgrn_cursor *cursor, int holds, cgrn_status otherwise) {
    if (!holds && cursor->status == CGRN_OK) cursor->status = otherwise;
    return cursor->status == CGRN_OK;
}

static size_t cgrn_read_count(cgrn_cursor *cursor, size_t least, size_t most) {
    if (!cgrn_expect(cursor, cursor->next < cursor->end, CGRN_ERROR_INVALID)) return 0;
    uint64_t count = cgrn_word(cursor->bytes, cursor->next++);
    return cgrn_expect(cursor, least <= count && count <= most, CGRN_ERROR_INVALID) ? (size_t)count
                                                                                    : 0;
}

/* One of a list that later releases may extend. */
static size_t cgrn_read_choice(cgrn_cursor *cursor, size_t last) {
    size_t choice = cgrn_read_count(cursor, 0, SIZE_MAX);
    return cgrn_expect(cursor, choice <= last, CGRN_ERROR_NEWER) ? choice : 0;
}

/* Passes over an array of finite numbers and returns its offset. */
static size_t cgrn_read_array(cgrn_cursor *cursor, size_t rows, size_t columns) {
    const size_t start = cursor->next, left = cursor->end - start;
    if (!cgrn_expect(cursor, !columns || rows <= left / columns, CGRN_ERROR_INVALID)) return 0;
    int finite = 1;
    for (size_t i = 0; i < rows * columns; i++)
        finite &= (cgrn_word(cursor->bytes, start + i) >> 52 & 0x7ff) != 0x7ff;
    cgrn_expect(cursor, finite, CGRN_ERROR_INVALID);
    cursor->next += rows * columns;
    return start;
}

static void cgrn_expect_in_order(cgrn_cursor *cursor, size_t lower, size_t upper, size_t count) {
    for (size_t i = 0; cursor->status == CGRN_OK && i < count; i++)
        cgrn_expect(cursor,
                    cgrn_from_bits(cgrn_word(cursor->bytes, lower + i)) <=
                        cgrn_from_bits(cgrn_word(cursor->bytes, upper + i)),
                    CGRN_ERROR_INVALID);
}

static cgrn_map cgrn_read_map(cgrn_cursor *cursor, size_t n_inputs, size_t least_rank) {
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

static void cgrn_read_shape(cgrn_cursor *cursor, cgrn_layout *layout) {
    layout->n_inputs = cgrn_read_count(cursor, 1, CGRN_MAX_INPUTS);
    layout->n_outputs = cgrn_read_count(cursor, 1, SIZE_MAX);
    layout->is_scalar = cgrn_read_count(cursor, 0, layout->n_outputs == 1);
    layout->outside = cgrn_read_choice(cursor, CGRN_NAN);
}

static void cgrn_read_domain(cgrn_cursor *cursor, cgrn_layout *layout) {
    cgrn_domain *domain = &layout->domain;
    const size_t d = layout->n_inputs;
    domain->n_normals = cgrn_read_count(cursor, 0, d);
    domain->lower = cgrn_read_array(cursor, 1, d);
    domain->upper = cgrn_read_array(cursor, 1, d);
    domain->anchor = cgrn_read_array(cursor, 1, d);
    domain->normals = cgrn_read_array(cursor, domain->n_normals, d);
    cgrn_expect_in_order(cursor, domain->lower, domain->upper, d);
}

static void cgrn_read_polynomial(cgrn_cursor *cursor, cgrn_layout *layout) {
    cgrn_polynomial *polynomial = &layout->polynomial;
    polynomial->degree = cgrn_read_count(cursor, 0, CGRN_MAX_DEGREE);
    polynomial->map = cgrn_read_map(cursor, layout->n_inputs, 0);
    /* The binomial coefficient (rank + degree, degree), stopped before it can overflow. */
    uint64_t count = 1;
    for (size_t k = 1; k <= polynomial->degree && cursor->status == CGRN_OK; k++) {
        count = count * (polynomial->map.rank + k) / k;
        cgrn_expect(cursor, count <= cursor->end, CGRN_ERROR_INVALID);
    }
    polynomial->n_monomials = (size_t)count;
    polynomial->coefficients = cgrn_read_array(cursor, polynomial->n_monomials, layout->n_outputs);
}

static cgrn_kernel cgrn_read_kernel(cgrn_cursor *cursor, size_t kind) {
    const size_t n_families[] = {CGRN_N_FAMILIES, CGRN_N_FAMILIES, CGRN_N_ACTIVATIONS, 1};
    const size_t family = cgrn_read_choice(cursor, n_families[kind] - 1);
    const int has_order = kind == CGRN_RADIAL && family <= CGRN_LOG_POWER;
    /* The factors of a product must be positive. */
    cgrn_expect(cursor, kind != CGRN_TENSOR || family > CGRN_MULTIQUADRIC, CGRN_ERROR_INVALID);
    const size_t order = cgrn_read_count(cursor, has_order && family == CGRN_LOG_POWER,
                                         has_order ? CGRN_MAX_DEGREE : 0);
    return (cgrn_kernel){family, order, kind};
}

static cgrn_term cgrn_read_term(cgrn_cursor *cursor, const cgrn_layout *layout, size_t kind) {
    cgrn_term term;
    term.kernel = cgrn_read_kernel(cursor, kind);
    term.n_centers = cgrn_read_count(cursor, 1, cursor->end);
    term.map = cgrn_read_map(cursor, layout->n_inputs, 1);
    term.centers = cgrn_read_array(cursor, term.n_centers, cgrn_width(&term));
    term.coefficients = cgrn_read_array(cursor, cgrn_n_coefficients(&term), layout->n_outputs);
    if (kind == CGRN_SPLINE && cgrn_expect(cursor, term.map.rank == 1, CGRN_ERROR_INVALID))
        cgrn_expect_in_order(cursor, term.centers, term.centers + 1, term.n_centers - 1);
    return term;
}

/* CGRN_N_KINDS if the tag is not a term's. */
static size_t cgrn_kind_of(const unsigned char *tag) {
    static const char *const tags[] = {"RADIAL  ", "TENSOR  ", "UNITS   ", "SPLINE  "};
    size_t kind = 0;
    while (kind < CGRN_N_KINDS && memcmp(tag, tags[kind], 8))
        kind++;
    return kind;
}

static size_t cgrn_read_names(cgrn_cursor *cursor, size_t count) {
    const size_t start = cursor->next, end = 8 * cursor->end;
    size_t at = 8 * start;
    for (; count && at < end; at++)
        count -= cursor->bytes[at] == 0;
    cgrn_expect(cursor, count == 0, CGRN_ERROR_INVALID);
    cursor->next = CGRN_ROUND_UP(at, 8) / 8;
    return start;
}

cgrn_status cgrn_read(const unsigned char *bytes, size_t size, cgrn_contents *contents,
                      cgrn_term *terms) {
    static const char *const opening[] = {"NETWORK ", "DOMAIN  ", "POLYNOM "};
    static void (*const read_opening[])(cgrn_cursor *, cgrn_layout *) = {
        cgrn_read_shape, cgrn_read_domain, cgrn_read_polynomial};
    cgrn_cursor file = {bytes, CGRN_HEADER_SIZE / 8, size / 8 - 1, CGRN_OK};
    cgrn_layout *layout = &contents->layout;
    memset(contents, 0, sizeof *contents);

    for (size_t index = 0; index < 3 || file.next < file.end; index++) {
        if (file.end - file.next < 2) return CGRN_ERROR_INVALID;
        const unsigned char *tag = bytes + 8 * file.next++;
        const size_t length = cgrn_read_count(&file, 0, 8 * (file.end - file.next - 1));
        if (!cgrn_expect(&file, length % 8 == 0, CGRN_ERROR_INVALID)) return file.status;
        cgrn_cursor record = {bytes, file.next, file.next + length / 8, CGRN_OK};
        file.next = record.end;

        if (index < 3) {
            if (memcmp(tag, opening[index], 8)) return CGRN_ERROR_INVALID;
            read_opening[index](&record, layout);
        } else if (cgrn_kind_of(tag) < CGRN_N_KINDS) {
            cgrn_term term = cgrn_read_term(&record, layout, cgrn_kind_of(tag));
            if (terms) terms[layout->n_terms] = term;
            layout->n_terms++;
        } else if (!memcmp(tag, "INPUTS  ", 8)) {
            cgrn_expect(&record, !contents->input_names, CGRN_ERROR_INVALID);
            contents->input_names = cgrn_read_names(&record, layout->n_inputs);
        } else if (!memcmp(tag, "OUTPUTS ", 8)) {
            cgrn_expect(&record, !contents->output_names, CGRN_ERROR_INVALID);
            contents->output_names = cgrn_read_names(&record, layout->n_outputs);
        } else {
            /* Skipping what might be a term would give a wrong model. */
            return CGRN_ERROR_NEWER;
        }
        if (!cgrn_expect(&record, record.next == record.end, CGRN_ERROR_INVALID))
            return record.status;
    }
    return CGRN_OK;
}
