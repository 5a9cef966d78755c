/* Checks, repeatable random numbers, and the main function of a test program. */
#ifndef TESTS_HARNESS_H
#define TESTS_HARNESS_H

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* After the condition comes a message in the style of printf. A failed test carries on. */
#define CHECK(condition, ...) ((condition) ? (void)0 : fail(__FILE__, __LINE__, __VA_ARGS__))
#ifdef __MINGW32__
__attribute__((format(gnu_printf, 3, 4))) /* its "printf" is Microsoft's, which lacks %zu */
#else
__attribute__((format(printf, 3, 4)))
#endif
void fail(const char *file, int line, const char *format, ...);

/* Runs the listed functions on the instruction set that CGRN_ISA names. */
#define MAIN(...)                                                                                  \
    int main(int argc, char **argv) {                                                              \
        void (*const tests[])(void) = {__VA_ARGS__};                                               \
        return run_tests(argc ? argv[0] : __FILE__, tests, COUNT(tests));                          \
    }
int run_tests(const char *program, void (*const *tests)(void), size_t count);

/* Each test starts from the same seed. */
double uniform(double low, double high);

/* Arrays of exactly this size, so that the address sanitizer sees any overrun. */
double *random_array(size_t count, double low, double high);
double *nan_array(size_t count);

static inline int same_bits(const double *a, const double *b, size_t count) {
    return memcmp(a, b, count * sizeof *a) == 0;
}

#endif
