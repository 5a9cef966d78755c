/* The one reader of .cgrn files; docs/file-format.md is its specification. */
#ifndef CGRN_READER_H
#define CGRN_READER_H

#include "cursor.h"

#define CGRN_FORMAT_VERSION 2

/* The signature, the version and the length, a word each. */
#define CGRN_HEADER_SIZE 24

/* A file's contents, checked. Offsets count 8-byte words from its first byte. */
typedef struct {
    cgrn_layout layout;
    size_t input_names, output_names; /* each name ends in a zero byte; 0 if there are none */
    size_t n_levels, levels;          /* the texts of the categories' levels, likewise */
    size_t accuracy;                  /* 0 if there is no such record */
} cgrn_contents;

/* From the first `size` bytes of a file, the length that the whole should have. */
cgrn_status cgrn_read_header(const unsigned char *bytes, size_t size, uint64_t *length);

/* Checks the header, the length and the checksum. */
cgrn_status cgrn_verify(const unsigned char *bytes, size_t size);

/* Checks and describes the records of a verified file, allocating nothing. `terms` is NULL, or
 * has room for the number of terms that an earlier call reported. */
cgrn_status cgrn_read(const unsigned char *bytes, size_t size, cgrn_contents *contents,
                      cgrn_term *terms);

/* Builds the network that a verified file describes. */
cgrn_status cgrn_build(const unsigned char *bytes, size_t size, cgrn_network **network);

/* Nominal nanoseconds a call, from the structure alone. */
double cgrn_cost(const cgrn_network *network);

#endif
