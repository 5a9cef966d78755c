/* A perceptron as one would write it, with the sizes and the unit known to the compiler. */
#include <math.h>

void plain(const double *units, const double *coefficients, int n, const double *x, double *y) {
    for (int i = 0; i < n; i++, x += N_INPUTS) {
        double sum = 0;
        for (int unit = 0; unit < N_UNITS; unit++) {
            const double *w = units + unit * (N_INPUTS + 1);
            double s = -w[N_INPUTS];
            for (int j = 0; j < N_INPUTS; j++)
                s += w[j] * x[j];
            sum += coefficients[unit] * UNIT(s);
        }
        y[i] = sum;
    }
}
