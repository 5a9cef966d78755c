/* Two layers as one would write them, with the sizes and the weights known to the compiler.
 * weights.h defines real, D, H and the arrays. Each order of the loops is tried: with UNITS_INNER
 * the matrices are stored input by input, so that the compiler can give each unit a lane. */
#include <tgmath.h>

#include "weights.h"

static inline void layer(int n, const real *w, const real *t, const real *in, real *out) {
    real s[H];
    for (int i = 0; i < H; i++)
        s[i] = -t[i];
#ifdef UNITS_INNER
    for (int j = 0; j < n; j++)
        for (int i = 0; i < H; i++)
            s[i] += w[j * H + i] * in[j];
#else
    for (int i = 0; i < H; i++)
        for (int j = 0; j < n; j++)
            s[i] += w[i * n + j] * in[j];
#endif
    for (int i = 0; i < H; i++)
        out[i] = s[i] / sqrt(1 + s[i] * s[i]);
}

void model_eval(const real *x, real *y) {
    real first[H], second[H], sum = 0;
    layer(D, w1, t1, x, first);
    layer(H, w2, t2, first, second);
    for (int i = 0; i < H; i++)
        sum += c[i] * second[i];
    *y = sum;
}
