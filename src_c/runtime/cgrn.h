/* cgrn: evaluate a fitted network from C or C++.
 *
 *     cc sim.c $(python -m cgrn config --cflags --libs)
 *
 * A network never changes after loading. Every function that takes a const network is reentrant,
 * allocates nothing, prints nothing and starts no thread. Arrays are row-major, in the user's
 * units, and must not overlap. A query that holds a NaN or an infinity gives NaN. */
#ifndef CGRN_H
#define CGRN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Scratch space is on the stack, under 64 KiB of it, and so the number of inputs has a limit. */
#define CGRN_MAX_INPUTS 1024

typedef struct cgrn_network cgrn_network;

/* These numbers never change. */
typedef enum {
    CGRN_OK = 0,
    CGRN_ERROR_IO = 1,          /* the file could not be read; errno says why */
    CGRN_ERROR_MEMORY = 2,      /* out of memory */
    CGRN_ERROR_NOT_A_MODEL = 3, /* not a .cgrn file */
    CGRN_ERROR_TRUNCATED = 4,   /* shorter than its header says */
    CGRN_ERROR_ALTERED = 5,     /* the checksum or the length does not match */
    CGRN_ERROR_NEWER = 6,       /* written by a later release of cgrn */
    CGRN_ERROR_INVALID = 7      /* intact, but it describes no network */
} cgrn_status;

/* On failure *network is NULL. The network keeps no reference to the path or the bytes. */
cgrn_status cgrn_load(const char *path, cgrn_network **network);
cgrn_status cgrn_load_memory(const void *bytes, size_t size, cgrn_network **network);

/* Accepts NULL. */
void cgrn_free(cgrn_network *network);

/* A sentence that names the cause. Never NULL. */
const char *cgrn_status_message(cgrn_status status);

size_t cgrn_n_inputs(const cgrn_network *network);
size_t cgrn_n_outputs(const cgrn_network *network);

/* UTF-8, owned by the network; NULL if it has no names or the index is out of range. */
const char *cgrn_input_name(const cgrn_network *network, size_t index);
const char *cgrn_output_name(const cgrn_network *network, size_t index);

/* x[inputs] -> y[outputs] */
void cgrn_eval(const cgrn_network *network, const double *x, double *y);

/* x[n][inputs] -> y[n][outputs], bit for bit what cgrn_eval gives for each row */
void cgrn_eval_batch(const cgrn_network *network, size_t n, const double *x, double *y);

/* Also jacobian[outputs][inputs], from the same pass. */
void cgrn_eval_jacobian(const cgrn_network *network, const double *x, double *y, double *jacobian);

/* Also hessian[outputs][inputs][inputs]. */
void cgrn_eval_hessian(const cgrn_network *network, const double *x, double *y, double *jacobian,
                       double *hessian);

/* 1 if x is in the region that the training inputs cover, or in the declared bounds; else 0. */
int cgrn_contains(const cgrn_network *network, const double *x);

/* Clips each coordinate to the box of the training inputs. `clamped` may be x itself. */
void cgrn_clamp(const cgrn_network *network, const double *x, double *clamped);

/* "scalar", "avx2", "avx512" or "neon": the fastest that this processor runs, unless the
 * environment variable CGRN_ISA names another that it runs. */
const char *cgrn_instruction_set(void);

/* A function of x[n] to minimise. NaN counts as worse than any number. */
typedef double (*cgrn_objective)(size_t n, const double *x, void *data);

/* All that the random step remembers between calls, beside the point itself. */
typedef struct {
    double value;      /* the objective at the point */
    double step;       /* the next change to each coordinate is uniform within this of 0 */
    double first_step; /* what the step returns to when it falls below min_step */
    double min_step;
    uint64_t random; /* the generator's state: a seed gives the same numbers on every platform */
    const double *scales; /* NULL at the start; or a factor, at most 1, on each coordinate's step */
} cgrn_search;

/* Begins at a point where the objective is `value`. Needs finite steps, 0 < min_step <= step. */
cgrn_search cgrn_start_search(double value, double step, double min_step, uint64_t seed);

/* Tries n_steps random changes to x[n], and keeps those that lower the objective. The step doubles
 * after a success and halves after a failure. Trials are finite, and clipped to lower[n] and
 * upper[n], either of which may be NULL. scratch[n] holds the trial; nothing is allocated.
 * Splitting the steps among several calls changes no bit of the result. */
void cgrn_random_step(cgrn_search *search, size_t n_steps, cgrn_objective objective, void *data,
                      size_t n, const double *lower, const double *upper, double *x,
                      double *scratch);

#ifdef __cplusplus
}
#endif

#endif
