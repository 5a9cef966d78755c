#include <stdarg.h>
#include <stdio.h>

#include "harness.h"
#include "../../runtime/cgrn.h"

static size_t failed_checks;
static uint64_t random_state;

void fail(const char *file, int line, const char *format, ...) {
    if (++failed_checks > 10) return;
    va_list arguments;
    va_start(arguments, format);
    printf("%s:%d: ", file, line);
    vprintf(format, arguments);
    printf("\n");
    va_end(arguments);
}

/* Asks the compiler's library, so that a fault in the runtime's detection cannot pass as a skip. */
static int processor_lacks(const char *isa) {
#if defined(__x86_64__) && !defined(CGRN_SIMDE)
    if (!strcmp(isa, "avx2"))
        return !__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma");
    if (!strcmp(isa, "avx512")) return !__builtin_cpu_supports("avx512f");
#endif
    (void)isa;
    return 0;
}

int run_tests(const char *program, void (*const *tests)(void), size_t count) {
    const char *wanted = getenv("CGRN_ISA"), *isa = cgrn_instruction_set();
    if (wanted && processor_lacks(wanted)) {
        printf("%s[%s]: skipped, this processor lacks it\n", program, wanted);
        return EXIT_SUCCESS;
    }
    if (wanted && strcmp(wanted, isa)) {
        printf("%s: asked for %s, but %s is in use\n", program, wanted, isa);
        return EXIT_FAILURE;
    }
    size_t failed = 0;
    for (size_t i = 0; i < count; i++) {
        failed_checks = 0;
        random_state = 0;
        tests[i]();
        failed += failed_checks > 0;
    }
    printf("%s[%s]: %zu passed, %zu failed\n", program, isa, count - failed, failed);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* Knuth's MMIX generator, of which only the high bits are good. */
double uniform(double low, double high) {
    random_state = random_state * 6364136223846793005u + 1442695040888963407u;
    return low + (high - low) * ((double)(random_state >> 11) * 0x1p-53);
}

double *random_array(size_t count, double low, double high) {
    double *array = malloc(count * sizeof *array);
    for (size_t i = 0; i < count; i++)
        array[i] = uniform(low, high);
    return array;
}

double *nan_array(size_t count) { return random_array(count, NAN, NAN); }
