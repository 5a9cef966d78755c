/* Times calls of a model of D inputs and Q outputs, and prints the least nanoseconds for each way
 * of calling. The model is another object file or, with LINKED, the file model.cgrn.
 *
 * The points come from points.bin, and the values go to values.bin to be checked. */
#include <stdio.h>
#include <string.h>
#include <time.h>

typedef REAL real;

#ifdef LINKED
#include <cgrn.h>
static cgrn_network *network;
#define CALL(name, ...) cgrn_##name(network, __VA_ARGS__)
#else
void model_eval(const real *x, real *y);
void model_eval_batch(size_t n, const real *x, real *y);
void model_eval_jacobian(const real *x, real *y, real *jacobian);
#define CALL(name, ...) model_##name(__VA_ARGS__)
#endif

enum { N = 1024, MOST_REPEATS = 300 };

static real x[N][D], y[N][Q], jacobian[Q][D];
static volatile real zero;

static void independent(void) {
    for (int i = 0; i < N; i++)
        CALL(eval, x[i], y[i]);
}

/* Each call needs the result of the one before, as the steps of an integrator do. */
static void dependent(void) {
    const real nothing = zero;
    real point[D], last = 0;
    for (int i = 0; i < N; i++) {
        for (int j = 0; j < D; j++)
            point[j] = x[i][j] + nothing * last;
        CALL(eval, point, y[i]);
        last = y[i][0];
    }
}

#ifndef PLAIN
static void with_jacobian(void) {
    for (int i = 0; i < N; i++)
        CALL(eval_jacobian, x[i], y[i], *jacobian);
}

static void batch(void) { CALL(eval_batch, N, *x, *y); }
#endif

static double now(void) {
    struct timespec time;
    timespec_get(&time, TIME_UTC);
    return 1e9 * (double)(time.tv_sec % 1000) + (double)time.tv_nsec;
}

static void measure(const char *name, void (*loop)(void), FILE *values) {
    double least = 1e300;
    memset(y, 0, sizeof y);
    for (int repeat = 0; repeat < MOST_REPEATS && (repeat < 3 || repeat * least < 1e7); repeat++) {
        const double start = now();
        loop();
        const double time = now() - start;
        if (time > 0 && time < least) least = time;
    }
    printf("%s %g\n", name, least / N);
    fwrite(y, sizeof y, 1, values);
}

int main(void) {
    FILE *points = fopen("points.bin", "rb"), *values = fopen("values.bin", "wb");
    if (!points || !values || fread(x, sizeof x, 1, points) != 1) return 1;
#ifdef LINKED
    if (cgrn_load("model.cgrn", &network) != CGRN_OK) return 1;
#endif
    measure("independent", independent, values);
    measure("dependent", dependent, values);
#ifndef PLAIN
    measure("Jacobian", with_jacobian, values);
    measure("batch", batch, values);
#endif
    return fclose(values) != 0;
}
