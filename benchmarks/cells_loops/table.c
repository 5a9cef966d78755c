/* What an engineer writes: cubic B-splines on N cells a side of the unit cube, in D = 2 or 3. */
enum { ROW = N + 3 };

static inline int weigh(double x, double *w) {
    const int i = x * N < N - 1 ? (int)(x * N) : N - 1;
    const double u = x * N - i, v = 1 - u;
    w[0] = v * v * v / 6, w[1] = (u / 2 - 1) * u * u + 2.0 / 3;
    w[3] = u * u * u / 6, w[2] = (v / 2 - 1) * v * v + 2.0 / 3;
    return i;
}

void table(const double *restrict c, int n, const double *restrict x, double *restrict y) {
    for (int point = 0; point < n; point++, x += D) {
        double w[3][4], sums[4] = {0};
        long first = 0;
        for (int a = 0; a < D; a++)
            first = first * ROW + weigh(x[a], w[3 - D + a]);
        for (int i = 0; i < (D == 3 ? 4 : 1); i++)
            for (int j = 0; j < 4; j++) {
                const double weight = D == 3 ? w[0][i] * w[1][j] : w[1][j];
                for (int k = 0; k < 4; k++)
                    sums[k] += weight * c[first + (i * ROW + j) * ROW + k];
            }
        y[point] = sums[0] * w[2][0] + sums[1] * w[2][1] + sums[2] * w[2][2] + sums[3] * w[2][3];
    }
}
