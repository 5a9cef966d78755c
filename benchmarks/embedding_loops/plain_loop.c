/* The sum of Gaussians as one would write it, with the sizes known to the compiler. */
#include <math.h>

void plain(const double *centers, const double *coefficients, int n, const double *x, double *y) {
    for (int i = 0; i < n; i++, x += N_INPUTS) {
        double sum = 0;
        for (int center = 0; center < N_CENTERS; center++) {
            double r2 = 0;
            for (int j = 0; j < N_INPUTS; j++) {
                double difference = x[j] - centers[center * N_INPUTS + j];
                r2 += difference * difference;
            }
            sum += coefficients[center] * exp(-r2);
        }
        y[i] = sum;
    }
}
