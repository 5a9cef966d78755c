/* Loading: a damaged file gets the status that names its fault. */
#define _POSIX_C_SOURCE 200809L
#include <errno.h>
#include <stdio.h>

#include "../runtime/columns.h"
#include "../runtime/cursor.h"
#include "support/harness.h"
#include "support/model.h"

static const recipe small = {.inputs = 2,
                             .outputs = 2,
                             .degree = 1,
                             .terms = 1,
                             .centers = 3,
                             .kernel = {CGRN_GAUSSIAN, 0, CGRN_RADIAL}};

/* Its term has this tag, if the tag is a term's. */
static model small_model_with(const char *tag) {
    recipe r = small;
    for (size_t kind = 0; kind < CGRN_N_BASES; kind++)
        if (!strcmp(tag, term_tags[kind])) r.kernel = one_of_each_kind[kind];
    if (!strcmp(tag, "LAYERS  "))
        r.kernel = (cgrn_kernel){0, 0, CGRN_LAYERS}, r.widths[0] = 3, r.widths[1] = 2;
    r.has_logs = !strcmp(tag, "FEATURES") || !strcmp(tag, "LINKS   ");
    return make_model(r);
}

/* Word 0 of a record is its tag, and word 1 its length. */
static void falsify(model *m, const char *tag, size_t word, uint64_t value) {
    size_t record = 0;
    while (memcmp(m->file + 8 * record, tag, 8))
        record++;
    set_word(m->file, record + word, value);
    seal(m->file, m->size);
}

/* Loads from memory and from a path, which must agree. */
static cgrn_status load(const unsigned char *file, size_t size) {
    /* A copy of the exact size, and not aligned: callers owe the reader neither. */
    unsigned char *copy = malloc(size + 1);
    memcpy(copy + 1, file, size);
    cgrn_network *network = (cgrn_network *)copy;
    const cgrn_status status = cgrn_load_memory(copy + 1, size, &network);
    CHECK((network != NULL) == (status == CGRN_OK), "status %d disagrees with the handle", status);
    cgrn_free(network);
    free(copy);

    char path[] = "/tmp/cgrn-test-XXXXXX";
    FILE *stream = fdopen(mkstemp(path), "wb");
    CHECK(fwrite(file, 1, size, stream) == size, "cannot write %s", path);
    fclose(stream);
    CHECK(cgrn_load(path, &network) == status, "from a path, the status is not %d", status);
    cgrn_free(network);
    remove(path);
    return status;
}

static void a_file_of_many_reads_loads(void) {
    recipe large = small;
    large.centers = 10000;
    model m = make_model(large);
    CHECK(load(m.file, m.size) == CGRN_OK, "whole");
    CHECK(load(m.file, m.size - 1) == CGRN_ERROR_TRUNCATED, "a byte short");
    CHECK(load(m.file, m.size + 1) == CGRN_ERROR_ALTERED, "a byte too long");
    free_model(&m);
}

static void every_truncation_is_named(void) {
    model m = make_model(small);
    for (size_t size = 0; size < m.size; size++)
        CHECK(load(m.file, size) == CGRN_ERROR_TRUNCATED, "at %zu bytes", size);
    free_model(&m);
}

static void every_altered_byte_is_noticed(void) {
    model m = make_model(small);
    for (size_t i = 0; i < m.size; i++) {
        const unsigned char before = m.file[i];
        m.file[i] ^= 0x10;
        const cgrn_status expected = i < 8                          ? CGRN_ERROR_NOT_A_MODEL
                                     : i < 16                       ? CGRN_ERROR_NEWER
                                     : i < 24 && m.file[i] > before ? CGRN_ERROR_TRUNCATED
                                                                    : CGRN_ERROR_ALTERED;
        CHECK(load(m.file, m.size) == expected, "byte %zu", i);
        m.file[i] = before;
    }
    free_model(&m);
}

static void check_cuts(const char *tag) {
    model m = small_model_with(tag);
    unsigned char *cut = malloc(m.size);
    for (size_t size = 32; size < m.size; size += 8) {
        memcpy(cut, m.file, size);
        seal(cut, size);
        const int lacks_only_the_term = !memcmp(m.file + size - 8, tag, 8);
        CHECK(load(cut, size) == (lacks_only_the_term ? CGRN_OK : CGRN_ERROR_INVALID), "%zu", size);
    }
    free(cut), free_model(&m);
}

static void a_file_cut_and_sealed_again_loads_only_between_records(void) {
    for (size_t kind = 0; kind < CGRN_N_BASES; kind++)
        check_cuts(term_tags[kind]);
}

static void a_false_field_under_a_true_checksum_is_refused(void) {
    const uint64_t infinity = cgrn_to_bits(INFINITY), huge = UINT64_C(1) << 61;
    const struct {
        const char *tag;
        size_t word;
        uint64_t value;
        cgrn_status status;
    } faults[] = {
        {"NETWORK ", 0, 0, CGRN_ERROR_INVALID},
        {"NETWORK ", 1, 33, CGRN_ERROR_INVALID},
        {"NETWORK ", 1, 40, CGRN_ERROR_INVALID},
        {"NETWORK ", 1, UINT64_MAX - 7, CGRN_ERROR_INVALID},
        {"NETWORK ", 2, 0, CGRN_ERROR_INVALID},
        {"NETWORK ", 2, CGRN_MAX_INPUTS + 1, CGRN_ERROR_INVALID},
        {"NETWORK ", 3, 0, CGRN_ERROR_INVALID},
        {"NETWORK ", 3, huge + 2, CGRN_ERROR_INVALID},
        {"NETWORK ", 4, 1, CGRN_ERROR_INVALID},
        {"NETWORK ", 5, CGRN_NAN + 1, CGRN_ERROR_NEWER},
        {"DOMAIN  ", 2, 3, CGRN_ERROR_INVALID},
        {"DOMAIN  ", 3, cgrn_to_bits(2), CGRN_ERROR_INVALID},
        {"DOMAIN  ", 5, infinity, CGRN_ERROR_INVALID},
        {"POLYNOM ", 2, 2, CGRN_ERROR_INVALID},
        {"POLYNOM ", 2, CGRN_MAX_DEGREE + 1, CGRN_ERROR_INVALID},
        {"POLYNOM ", 3, 2, CGRN_ERROR_INVALID},
        {"POLYNOM ", 4, 1, CGRN_ERROR_INVALID},
        {"RADIAL  ", 0, 0, CGRN_ERROR_NEWER},
        {"RADIAL  ", 2, CGRN_N_FAMILIES, CGRN_ERROR_NEWER},
        {"RADIAL  ", 2, CGRN_LOG_POWER, CGRN_ERROR_INVALID},
        {"RADIAL  ", 3, 1, CGRN_ERROR_INVALID},
        {"RADIAL  ", 4, 0, CGRN_ERROR_INVALID},
        {"RADIAL  ", 4, 2, CGRN_ERROR_INVALID},
        {"RADIAL  ", 4, 4 * huge + 3, CGRN_ERROR_INVALID},
        {"RADIAL  ", 6, 3, CGRN_ERROR_INVALID},
        {"RADIAL  ", 22, cgrn_to_bits(NAN), CGRN_ERROR_INVALID},
        {"TENSOR  ", 2, CGRN_N_FAMILIES, CGRN_ERROR_NEWER},
        {"TENSOR  ", 2, CGRN_ODD_POWER, CGRN_ERROR_INVALID},
        {"TENSOR  ", 2, CGRN_LOG_POWER, CGRN_ERROR_INVALID},
        {"TENSOR  ", 2, CGRN_MULTIQUADRIC, CGRN_ERROR_INVALID},
        {"TENSOR  ", 3, 1, CGRN_ERROR_INVALID},
        {"TENSOR  ", 4, 0, CGRN_ERROR_INVALID},
        {"TENSOR  ", 22, infinity, CGRN_ERROR_INVALID},
        {"UNITS   ", 2, CGRN_N_ACTIVATIONS, CGRN_ERROR_NEWER},
        {"UNITS   ", 3, 1, CGRN_ERROR_INVALID},
        {"UNITS   ", 4, 0, CGRN_ERROR_INVALID},
        {"UNITS   ", 4, 4, CGRN_ERROR_INVALID},
        {"UNITS   ", 19, infinity, CGRN_ERROR_INVALID},
        {"SPLINE  ", 2, 1, CGRN_ERROR_NEWER},
        {"SPLINE  ", 3, 1, CGRN_ERROR_INVALID},
        {"SPLINE  ", 4, 0, CGRN_ERROR_INVALID},
        {"SPLINE  ", 4, 2, CGRN_ERROR_INVALID},
        {"SPLINE  ", 4, 2 * huge + 3, CGRN_ERROR_INVALID},
        {"SPLINE  ", 6, 0, CGRN_ERROR_INVALID},
        {"SPLINE  ", 11, cgrn_to_bits(0.1), CGRN_ERROR_INVALID},
        {"SPLINE  ", 13, cgrn_to_bits(-0.1), CGRN_ERROR_INVALID},
        {"SPLINE  ", 13, cgrn_to_bits(0), CGRN_OK}, /* knots may repeat */
        {"SPLINE  ", 45, infinity, CGRN_ERROR_INVALID},
        {"LAYERS  ", 2, 2, CGRN_ERROR_NEWER},
        {"LAYERS  ", 3, 0, CGRN_ERROR_INVALID},
        {"LAYERS  ", 3, 9, CGRN_ERROR_INVALID},
        {"LAYERS  ", 4, 0, CGRN_ERROR_INVALID},
        {"LAYERS  ", 4, 4, CGRN_ERROR_INVALID},
        {"LAYERS  ", 5, 8 * (huge / 2) + 2, CGRN_ERROR_INVALID},
        {"LAYERS  ", 12, infinity, CGRN_ERROR_INVALID},
        {"LAYERS  ", 32, infinity, CGRN_ERROR_INVALID},
        {"FEATURES", 0, 0, CGRN_ERROR_NEWER},
        {"FEATURES", 2, 0, CGRN_OK},
        {"FEATURES", 3, 1, CGRN_ERROR_INVALID},
        {"FEATURES", 4, CGRN_SHIFTED_LOG + 1, CGRN_ERROR_NEWER},
        {"LINKS   ", 0, cgrn_word((const unsigned char *)"FEATURES", 0), CGRN_ERROR_INVALID},
        {"LINKS   ", 2, CGRN_SHIFTED_LOG + 1, CGRN_ERROR_NEWER},
        {"LINKS   ", 5, 1, CGRN_ERROR_INVALID},
    };
    for (size_t i = 0; i < COUNT(faults); i++) {
        model m = small_model_with(faults[i].tag);
        falsify(&m, faults[i].tag, faults[i].word, faults[i].value);
        CHECK(load(m.file, m.size) == faults[i].status, "fault %zu", i);
        free_model(&m);
    }
}

/* Nine knots of two coordinates fill the record of ten knots of one, so only the rank is wrong. */
static void a_spline_of_two_coordinates_is_refused(void) {
    recipe r = small;
    r.kernel = one_of_each_kind[CGRN_SPLINE], r.centers = 10;
    model m = make_model(r);
    falsify(&m, "SPLINE  ", 4, 9);
    falsify(&m, "SPLINE  ", 5, 0);
    falsify(&m, "SPLINE  ", 6, 2);
    CHECK(load(m.file, m.size) == CGRN_ERROR_INVALID, "accepted");
    free_model(&m);
}

static void a_logarithmic_input_must_be_positive_in_its_box(void) {
    const double lowers[] = {-1, 0, DBL_MIN / 2, DBL_MIN};
    for (size_t i = 0; i < COUNT(lowers); i++) {
        model m = small_model_with("FEATURES");
        falsify(&m, "DOMAIN  ", 3, cgrn_to_bits(lowers[i]));
        CHECK(load(m.file, m.size) == (i < 3 ? CGRN_ERROR_INVALID : CGRN_OK), "from %g", lowers[i]);
        free_model(&m);
    }
}

static void a_record_is_refused_in_a_version_before_its_own(void) {
    const char *tags[] = {"LAYERS  ", "FEATURES"};
    for (size_t i = 0; i < COUNT(tags); i++) {
        model m = small_model_with(tags[i]);
        falsify(&m, "\211CGRN\r\n\032", 1, 1);
        CHECK(load(m.file, m.size) == CGRN_ERROR_INVALID, "%s", tags[i]);
        free_model(&m);
    }
}

static void an_accuracy_may_be_infinite_but_not_negative_or_nan(void) {
    const double errors[] = {0, INFINITY, -1e-300, NAN};
    enum { n_words = 1 + 6 * 2 };
    model m = small_model_with("LAYERS  ");
    const size_t start = m.size / 8 - 1, size = m.size + 8 * (2 + n_words);
    unsigned char *file = memcpy(calloc(size, 1), m.file, m.size);
    memcpy(file + 8 * start, "ACCURACY", 8);
    set_word(file, start + 1, 8 * n_words), set_word(file, start + 2, 1000);
    for (size_t i = 0; i < COUNT(errors); i++) {
        set_word(file, start + 1 + n_words, cgrn_to_bits(errors[i]));
        seal(file, size);
        CHECK(load(file, size) == (i < 2 ? CGRN_OK : CGRN_ERROR_INVALID), "%g", errors[i]);
    }
    free(file), free_model(&m);
}

/* Adds a record of one word to a sealed file, and returns the new size. */
static size_t append(unsigned char *file, size_t size, const char *tag, const char *word) {
    memcpy(file + size - 8, tag, 8);
    set_word(file, size / 8, 8);
    memcpy(file + size + 8, word, 8);
    seal(file, size + 24);
    return size + 24;
}

static void names_are_read_and_must_be_complete_and_given_once(void) {
    model m = make_model(small);
    CHECK(!cgrn_input_name(m.network, 0) && !cgrn_output_name(m.network, 0), "names from nowhere");
    unsigned char *file = memcpy(malloc(m.size + 48), m.file, m.size);
    size_t size = append(file, m.size, "INPUTS  ", "x\0unended");
    CHECK(load(file, size) == CGRN_ERROR_INVALID, "an unended name");
    size = append(file, m.size, "INPUTS  ", "x\0speed");
    CHECK(load(file, append(file, size, "INPUTS  ", "x\0speed")) == CGRN_ERROR_INVALID, "twice");

    cgrn_network *network;
    size = append(file, size, "OUTPUTS ", "\0drag\0\0");
    CHECK(cgrn_load_memory(file, size, &network) == CGRN_OK, "refused");
    free(file);
    CHECK(!strcmp(cgrn_input_name(network, 1), "speed"), "input 1");
    CHECK(!strcmp(cgrn_output_name(network, 0), ""), "output 0");
    CHECK(!strcmp(cgrn_output_name(network, 1), "drag"), "output 1");
    CHECK(!cgrn_input_name(network, 2) && !cgrn_output_name(network, 2), "past the end");
    cgrn_free(network), free_model(&m);
}

static void an_unreadable_path_leaves_its_cause_in_errno(void) {
    cgrn_network *network;
    CHECK(cgrn_load("no/such.cgrn", &network) == CGRN_ERROR_IO && errno == ENOENT, "missing");
#ifdef _WIN32
    const int cause = EACCES;
#else
    const int cause = EISDIR;
#endif
    CHECK(cgrn_load(".", &network) == CGRN_ERROR_IO && errno == cause && !network, "a folder");
}

static void each_status_has_its_own_message(void) {
    for (unsigned a = 0; a <= CGRN_ERROR_INVALID + 1; a++)
        for (unsigned b = 0; b < a; b++)
            CHECK(strcmp(cgrn_status_message(a), cgrn_status_message(b)), "%u and %u", a, b);
}

MAIN(a_file_of_many_reads_loads, every_truncation_is_named, every_altered_byte_is_noticed,
     a_file_cut_and_sealed_again_loads_only_between_records,
     a_false_field_under_a_true_checksum_is_refused, a_spline_of_two_coordinates_is_refused,
     a_logarithmic_input_must_be_positive_in_its_box,
     a_record_is_refused_in_a_version_before_its_own,
     an_accuracy_may_be_infinite_but_not_negative_or_nan,
     names_are_read_and_must_be_complete_and_given_once,
     an_unreadable_path_leaves_its_cause_in_errno, each_status_has_its_own_message)
