/* Many threads on one network, and the stack that each needs. */
#define _POSIX_C_SOURCE 200809L
#include <pthread.h>

#include "support/harness.h"
#include "support/model.h"

enum { N_THREADS = 8, N = 40, D = 3, Q = 2 };

static const recipe shared = {.inputs = D,
                              .outputs = Q,
                              .degree = 2,
                              .terms = 2,
                              .centers = 70,
                              .rank = 2,
                              .kernel = {CGRN_LOG_POWER, 1, CGRN_RADIAL},
                              .outside = CGRN_CLAMP};

typedef struct {
    const cgrn_network *network;
    const double *x;
    struct {
        double batch[N * Q], y[N][Q], jacobians[N][Q * D], hessians[N][Q * D * D];
    } results;
} job;

static void *work(void *argument) {
    job *own = argument;
    cgrn_eval_batch(own->network, N, own->x, own->results.batch);
    for (size_t i = 0; i < N; i++)
        cgrn_eval_hessian(own->network, own->x + i * D, own->results.y[i],
                          own->results.jacobians[i], own->results.hessians[i]);
    return NULL;
}

static void eight_threads_give_the_bits_of_one(void) {
    model m = make_model(shared);
    double *x = random_array(N_THREADS * N * D, -1.5, 1.5);
    job jobs[N_THREADS];
    pthread_t threads[N_THREADS];
    for (size_t t = 0; t < N_THREADS; t++) {
        jobs[t] = (job){.network = m.network, .x = x + t * N * D};
        if (pthread_create(threads + t, NULL, work, jobs + t)) abort();
    }
    for (size_t t = 0; t < N_THREADS; t++)
        pthread_join(threads[t], NULL);
    for (size_t t = 0; t < N_THREADS; t++) {
        job alone = {.network = m.network, .x = jobs[t].x};
        work(&alone);
        CHECK(!memcmp(&alone.results, &jobs[t].results, sizeof alone.results), "thread %zu", t);
    }
    free(x), free_model(&m);
}

/* Sanitizers and SIMDe have frames of their own. Windows lets no thread be given a stack. */
#if defined(INSTRUMENTED) || defined(_WIN32)
MAIN(eight_threads_give_the_bits_of_one)
#else

static void *idle(void *argument) { return argument; }

/* Runs a thread on a painted stack, and sees how far down the paint was disturbed. */
static size_t stack_used(void *(*routine)(void *), void *argument) {
    enum { size = 1 << 20, paint = 0xa5 };
    unsigned char *stack = memset(aligned_alloc(1 << 16, size), paint, size);
    pthread_attr_t attributes;
    pthread_t thread;
    if (pthread_attr_init(&attributes) || pthread_attr_setstack(&attributes, stack, size) ||
        pthread_create(&thread, &attributes, routine, argument) || pthread_join(thread, NULL))
        abort();
    pthread_attr_destroy(&attributes);
    size_t untouched = 0;
    while (stack[untouched] == paint)
        untouched++;
    free(stack);
    return size - untouched;
}

static void evaluation_takes_under_64_kib_of_stack(void) {
    for (size_t kind = 0; kind < CGRN_N_BASES; kind++) {
        recipe r = shared;
        r.kernel = one_of_each_kind[kind];
        model m = make_model(r);
        double *x = random_array(N * D, -1.5, 1.5);
        job own = {.network = m.network, .x = x};
        const size_t used = stack_used(work, &own) - stack_used(idle, NULL);
        CHECK(used < 64 * 1024, "kind %zu: %zu bytes", kind, used);
        free(x), free_model(&m);
    }
}

MAIN(eight_threads_give_the_bits_of_one, evaluation_takes_under_64_kib_of_stack)
#endif
