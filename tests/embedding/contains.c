/* Reads points as raw doubles, and writes for each whether an export contains it, and gives NaN. */
#include <stdio.h>

#include "model.h"

int main(void) {
    double given[MODEL_N_INPUTS];
    while (fread(given, sizeof given, 1, stdin)) {
        REAL x[MODEL_N_INPUTS], y;
        for (int j = 0; j < MODEL_N_INPUTS; j++)
            x[j] = (REAL)given[j];
        model_eval(x, &y);
        putchar(model_contains(x)), putchar(y != y);
    }
    return model_self_test();
}
