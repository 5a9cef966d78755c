/* Trusts nothing in a file: every count is checked against the bytes that remain. */
#include "reader.h"
#include "region_loading.h"
#include "transforms_loading.h"

#define CGRN_LOADING
#include "terms/all.h"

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

static void cgrn_read_shape(cgrn_cursor *cursor, cgrn_layout *layout) {
    layout->n_features = layout->n_inputs = cgrn_read_count(cursor, 1, CGRN_MAX_INPUTS);
    layout->n_sums = layout->n_outputs = cgrn_read_count(cursor, 1, SIZE_MAX);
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
    cgrn_expect(cursor, cgrn_has_room(layout), CGRN_ERROR_INVALID);
    polynomial->degree = cgrn_read_count(cursor, 0, CGRN_MAX_DEGREE);
    polynomial->map = cgrn_read_map(cursor, layout->n_features, 0);
    /* The binomial coefficient (rank + degree, degree), stopped before it can overflow. */
    uint64_t count = 1;
    for (size_t k = 1; k <= polynomial->degree && cursor->status == CGRN_OK; k++) {
        count = count * (polynomial->map.rank + k) / k;
        cgrn_expect(cursor, count <= cursor->end, CGRN_ERROR_INVALID);
    }
    polynomial->n_monomials = (size_t)count;
    polynomial->coefficients = cgrn_read_array(cursor, polynomial->n_monomials, layout->n_sums);
}

/* A record cannot be in a file of a version before its own. */
static void cgrn_expect_version(cgrn_cursor *cursor, uint64_t since) {
    cgrn_expect(cursor, cgrn_word(cursor->bytes, 1) >= since, CGRN_ERROR_INVALID);
}

/* Returns 0 if the tag is not a term's. */
static int cgrn_read_term(cgrn_cursor *cursor, const unsigned char *tag, const cgrn_layout *layout,
                          cgrn_term *term) {
#define CGRN_ROW(constant, number, name, own_tag, since)                                           \
    if (!memcmp(tag, own_tag, 8)) {                                                                \
        *term = (cgrn_term){.kernel.kind = constant};                                              \
        cgrn_expect_version(cursor, since);                                                        \
        cgrn_read_##name(cursor, layout, term);                                                    \
        return 1;                                                                                  \
    }
    CGRN_TERMS(CGRN_ROW)
#undef CGRN_ROW
    return 0;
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

/* Errors and tolerances are not negative. Alone in a file, they may be infinite. */
static size_t cgrn_read_accuracy(cgrn_cursor *cursor, size_t n_outputs) {
    enum { n_rows = 6 };
    const size_t start = cursor->next;
    cgrn_read_count(cursor, 1, SIZE_MAX);
    for (size_t i = 0; i / n_rows < n_outputs &&
                       cgrn_expect(cursor, cursor->next < cursor->end, CGRN_ERROR_INVALID);
         i++)
        cgrn_expect(cursor, cgrn_word(cursor->bytes, cursor->next++) <= cgrn_to_bits(INFINITY),
                    CGRN_ERROR_INVALID);
    return start;
}

static int cgrn_is_tag(const unsigned char *tag, const char *name) { return !memcmp(tag, name, 8); }

/* The records between the domain and the polynomial say what its map and the terms' maps act on. */
static void cgrn_read_before_sum(cgrn_cursor *record, const unsigned char *tag,
                                 cgrn_contents *contents) {
    cgrn_layout *layout = &contents->layout;
    if (cgrn_is_tag(tag, "POLYNOM ")) {
        cgrn_read_polynomial(record, layout);
        return;
    }
    cgrn_expect_version(record, 2);
    if (cgrn_is_tag(tag, "FEATURES"))
        contents->n_levels = cgrn_read_features(record, layout);
    else if (cgrn_is_tag(tag, "LINKS   "))
        cgrn_read_links(record, layout);
    else if (cgrn_is_tag(tag, "REGION  "))
        cgrn_read_region(record, layout);
    else
        cgrn_expect(record, 0, CGRN_ERROR_NEWER);
}

static void cgrn_read_after_polynomial(cgrn_cursor *record, const unsigned char *tag,
                                       cgrn_contents *contents, cgrn_term *terms) {
    cgrn_layout *layout = &contents->layout;
    cgrn_term term;
    if (cgrn_read_term(record, tag, layout, &term)) {
        if (terms) terms[layout->n_terms] = term;
        layout->n_terms++;
    } else if (cgrn_is_tag(tag, "INPUTS  ")) {
        cgrn_expect(record, !contents->input_names, CGRN_ERROR_INVALID);
        contents->input_names = cgrn_read_names(record, layout->n_inputs);
    } else if (cgrn_is_tag(tag, "OUTPUTS ")) {
        cgrn_expect(record, !contents->output_names, CGRN_ERROR_INVALID);
        contents->output_names = cgrn_read_names(record, layout->n_outputs);
    } else if (cgrn_is_tag(tag, "LEVELS  ")) {
        cgrn_expect(record, contents->n_levels && !contents->levels, CGRN_ERROR_INVALID);
        contents->levels = cgrn_read_names(record, contents->n_levels);
    } else if (cgrn_is_tag(tag, "ACCURACY")) {
        cgrn_expect_version(record, 2);
        cgrn_expect(record, !contents->accuracy, CGRN_ERROR_INVALID);
        contents->accuracy = cgrn_read_accuracy(record, layout->n_outputs);
    } else {
        /* Skipping what might be a term would give a wrong model. */
        cgrn_expect(record, 0, CGRN_ERROR_NEWER);
    }
}

cgrn_status cgrn_read(const unsigned char *bytes, size_t size, cgrn_contents *contents,
                      cgrn_term *terms) {
    cgrn_cursor file = {bytes, CGRN_HEADER_SIZE / 8, size / 8 - 1, CGRN_OK};
    cgrn_layout *layout = &contents->layout;
    memset(contents, 0, sizeof *contents);

    /* Each of the three parts that every file has is known by a field that it makes positive. */
    while (!layout->polynomial.n_monomials || file.next < file.end) {
        if (file.end - file.next < 2) return CGRN_ERROR_INVALID;
        const unsigned char *tag = bytes + 8 * file.next++;
        const size_t length = cgrn_read_count(&file, 0, 8 * (file.end - file.next - 1));
        if (!cgrn_expect(&file, length % 8 == 0, CGRN_ERROR_INVALID)) return file.status;
        cgrn_cursor record = {bytes, file.next, file.next + length / 8, CGRN_OK};
        file.next = record.end;

        if (!layout->n_inputs) {
            cgrn_expect(&record, cgrn_is_tag(tag, "NETWORK "), CGRN_ERROR_INVALID);
            cgrn_read_shape(&record, layout);
        } else if (!layout->domain.lower) {
            cgrn_expect(&record, cgrn_is_tag(tag, "DOMAIN  "), CGRN_ERROR_INVALID);
            cgrn_read_domain(&record, layout);
        } else if (!layout->polynomial.n_monomials) {
            cgrn_read_before_sum(&record, tag, contents);
        } else {
            cgrn_read_after_polynomial(&record, tag, contents, terms);
        }
        if (!cgrn_expect(&record, record.next == record.end, CGRN_ERROR_INVALID))
            return record.status;
    }
    return contents->n_levels && !contents->levels ? CGRN_ERROR_INVALID : CGRN_OK;
}
