/* The transforms as a user would write them round a plain export, with libm. KIND picks one. */
#include <math.h>
#include <stddef.h>

#include "bare.h"

enum { PERIODIC, SPHERE, CATEGORY, SHIFTED_LOG, BOUNDED, HEADING };

static const double radians = 3.141592653589793 / 180;

void model_eval(const double *x, double *y) {
    double u[8] = {x[0], x[1], x[2], x[3]}, sums[2];
    if (KIND == PERIODIC) u[0] = cos(radians * x[0]), u[4] = sin(radians * x[0]);
    if (KIND == SPHERE) {
        const double radius = cos(radians * x[1]);
        u[0] = radius * cos(radians * x[0]), u[1] = radius * sin(radians * x[0]);
        u[4] = sin(radians * x[1]);
    }
    if (KIND == CATEGORY) u[0] = 0, u[x[0] > 0 ? 3 + (int)x[0] : 0] = 1;
    if (KIND == SHIFTED_LOG) u[0] = log(x[0] + 1);
    bare_eval(u, sums);
    *y = KIND == BOUNDED ? fmin(fmax(*sums, -1), 1) : *sums;
    if (KIND == HEADING) *y = atan2(sums[1], sums[0]) / radians;
}
