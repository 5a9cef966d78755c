/* Baobzi's tree for FORMULA on the unit cube, through its C interface. */
#include <baobzi.h>
#include <math.h>

long n_samples;

/* Past the budget the function is 0, which ends the refinement. */
static double f(const double *x, const void *budget) {
    return ++n_samples > *(const long *)budget ? 0 : FORMULA;
}

baobzi_t fit(int d, int order, double tolerance, long budget) {
    const double half[] = {0.5, 0.5, 0.5};
    const baobzi_input_t input = {f, &budget, d, order, tolerance, 0, 1};
    n_samples = 0;
    return baobzi_init(&input, half, half);
}

void singly(baobzi_t tree, int n, const double *x, double *y) {
    for (int i = 0; i < n; i++)
        y[i] = baobzi_eval(tree, x + i * tree->DIM);
}

void together(baobzi_t tree, int n, const double *x, double *y) {
    baobzi_eval_multi(tree, x, y, n);
}
