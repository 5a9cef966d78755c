/* Loading from a path or from memory. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "reader.h"

cgrn_status cgrn_load_memory(const void *bytes, size_t size, cgrn_network **network) {
    *network = NULL;
    cgrn_status status = cgrn_verify(bytes, size);
    return status == CGRN_OK ? cgrn_build(bytes, size, network) : status;
}

/* Reads to the end, or to one byte past the stated length. The buffer grows with the bytes that
 * really arrive, so a false length costs nothing, and a file of another kind is left unread. */
static cgrn_status cgrn_read_stream(FILE *stream, unsigned char **bytes, size_t *size) {
    uint64_t length = 0;
    for (size_t capacity = CGRN_HEADER_SIZE;;
         capacity = (size_t)CGRN_MIN(2 * (uint64_t)capacity + 65536, length + 1)) {
        unsigned char *grown = capacity > *size ? realloc(*bytes, capacity) : NULL;
        if (!grown) return CGRN_ERROR_MEMORY;
        *bytes = grown;
        *size += fread(grown + *size, 1, capacity - *size, stream);
        if (ferror(stream)) return CGRN_ERROR_IO;
        cgrn_status status = cgrn_read_header(grown, *size, &length);
        if (status != CGRN_OK || *size < capacity || *size > length) return status;
    }
}

cgrn_status cgrn_load(const char *path, cgrn_network **network) {
    *network = NULL;
    FILE *stream = fopen(path, "rb");
    if (!stream) return CGRN_ERROR_IO;
    unsigned char *bytes = NULL;
    size_t size = 0;
    cgrn_status status = cgrn_read_stream(stream, &bytes, &size);
    const int cause = errno;
    fclose(stream);
    if (status == CGRN_OK) status = cgrn_load_memory(bytes, size, network);
    free(bytes);
    errno = cause;
    return status;
}

const char *cgrn_status_message(cgrn_status status) {
    switch (status) {
    case CGRN_OK: return "success";
    case CGRN_ERROR_IO: return "the file could not be opened or read";
    case CGRN_ERROR_MEMORY: return "there is not enough memory for the model";
    case CGRN_ERROR_NOT_A_MODEL: return "this is not a cgrn model: it lacks the .cgrn signature";
    case CGRN_ERROR_TRUNCATED: return "the model is truncated: it ends before its stated length";
    case CGRN_ERROR_ALTERED: return "the model was altered: its checksum or length does not match";
    case CGRN_ERROR_NEWER: return "the model is in a newer format than this release of cgrn reads";
    case CGRN_ERROR_INVALID:
        return "the model is invalid: a size does not fit or a number is not finite";
    }
    return "unknown status";
}
