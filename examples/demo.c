/* Calls a model of two inputs that demo.py exports, at one point and then all over a box.
 * Usage: demo X0 X1 LOWER0 LOWER1 UPPER0 UPPER1 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "model.h"

enum { POINTS = 1000, ROUNDS = 500 };

int main(int argc, char **argv) {
    if (argc != 7 || model_self_test() != 0) return 1;
    double x[2] = {atof(argv[1]), atof(argv[2])}, y, slope[2];
    model_eval_jacobian(x, &y, slope);
    printf("From C:      %.9g, slope (%.4g, %.4g)", y, slope[0], slope[1]);

    static double points[POINTS][2];
    for (int j = 0; j < 2; j++) {
        const double lower = atof(argv[3 + j]), upper = atof(argv[5 + j]);
        for (int i = 0; i < POINTS; i++)
            points[i][j] = lower + (upper - lower) * rand() / RAND_MAX;
    }
    const clock_t start = clock();
    for (int round = 0; round < ROUNDS; round++)
        for (int i = 0; i < POINTS; i++)
            model_eval(points[i], &y);
    printf(", %.0f ns a call\n",
           1e9 * (double)(clock() - start) / CLOCKS_PER_SEC / (POINTS * ROUNDS));
    return 0;
}
