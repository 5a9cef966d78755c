#include "harness.h"
#include "reference.h"

const cgrn_kernel kernels[N_KERNELS] = {
    {CGRN_ODD_POWER, 0, CGRN_RADIAL},
    {CGRN_ODD_POWER, 1, CGRN_RADIAL},
    {CGRN_ODD_POWER, 2, CGRN_RADIAL},
    {CGRN_ODD_POWER, 3, CGRN_RADIAL},
    {CGRN_LOG_POWER, 1, CGRN_RADIAL},
    {CGRN_LOG_POWER, 2, CGRN_RADIAL},
    {CGRN_LOG_POWER, 3, CGRN_RADIAL},
    {CGRN_LOG_POWER, 4, CGRN_RADIAL},
    {CGRN_INVERSE_MULTIQUADRIC, 0, CGRN_RADIAL},
    {CGRN_INVERSE_QUADRATIC, 0, CGRN_RADIAL},
    {CGRN_MULTIQUADRIC, 0, CGRN_RADIAL},
    {CGRN_GAUSSIAN, 0, CGRN_RADIAL},
    {CGRN_EXPONENTIAL, 0, CGRN_RADIAL},
    {CGRN_MATERN32, 0, CGRN_RADIAL},
    {CGRN_MATERN52, 0, CGRN_RADIAL},
};

cgrn_kernel kernel_of_any_kind(size_t index) {
    if (index < N_KERNELS) return kernels[index];
    index -= N_KERNELS;
    if (index < N_FACTORS) return (cgrn_kernel){CGRN_INVERSE_MULTIQUADRIC + index, 0, CGRN_TENSOR};
    index -= N_FACTORS;
    if (index < CGRN_N_ACTIVATIONS) return (cgrn_kernel){index, 0, CGRN_UNITS};
    return (cgrn_kernel){0, 0, CGRN_SPLINE};
}

exact exact_squared_distance(size_t rank, const double *a, const double *b) {
    exact sum = 0;
    for (size_t axis = 0; axis < rank; axis++)
        sum += ((exact)a[axis] - b[axis]) * ((exact)a[axis] - b[axis]);
    return sum;
}

/* (1 + r^2)^p */
static exact_jet shifted_power(exact sign, exact r2, exact p) {
    const exact base = 1 + r2, g = sign * powl(base, p);
    return (exact_jet){g, 2 * p * g / base, 4 * p * (p - 1) * g / (base * base)};
}

static exact_jet spline(cgrn_kernel kernel, exact r) {
    if (r == 0) return (exact_jet){0, 0, 0};
    const exact p = (exact)(2 * kernel.order + (kernel.family == CGRN_ODD_POWER));
    const exact g = (kernel.order % 2 ? 1 : -1) * powl(r, p), r2 = r * r, ln = logl(r);
    if (kernel.family == CGRN_ODD_POWER)
        return (exact_jet){g, p * g / r2, p * (p - 2) * g / (r2 * r2)};
    return (exact_jet){g * ln, (p * ln + 1) * g / r2,
                       (p * (p - 2) * ln + 2 * p - 2) * g / (r2 * r2)};
}

exact_jet exact_kernel(cgrn_kernel kernel, exact r2) {
    const exact r = sqrtl(r2), inverse = r > 0 ? 1 / r : 0;
    exact s, e;
    switch ((cgrn_family)kernel.family) {
    case CGRN_ODD_POWER:
    case CGRN_LOG_POWER: return spline(kernel, r);
    case CGRN_MULTIQUADRIC: return shifted_power(-1, r2, 0.5L);
    case CGRN_INVERSE_MULTIQUADRIC: return shifted_power(1, r2, -0.5L);
    case CGRN_INVERSE_QUADRATIC: return shifted_power(1, r2, -1);
    case CGRN_GAUSSIAN: e = expl(-r2); return (exact_jet){e, -2 * e, 4 * e};
    case CGRN_EXPONENTIAL:
        e = expl(-r);
        return (exact_jet){e, -e * inverse, (1 + r) * e * inverse * inverse * inverse};
    case CGRN_MATERN32:
        s = sqrtl(3) * r, e = expl(-s);
        return (exact_jet){(1 + s) * e, -3 * e, 3 * sqrtl(3) * e * inverse};
    case CGRN_MATERN52:
        s = sqrtl(5) * r, e = expl(-s);
        return (exact_jet){(1 + s + s * s / 3) * e, -5 * (1 + s) * e / 3, 25 * e / 3};
    }
    abort();
}

/* left |s + 1| + middle |s| + right |s - 1| */
static exact_jet kinks(exact s, exact left, exact middle, exact right) {
    const exact slope =
        left * ((s > -1) - (s < -1)) + middle * ((s > 0) - (s < 0)) + right * ((s > 1) - (s < 1));
    return (exact_jet){left * fabsl(s + 1) + middle * fabsl(s) + right * fabsl(s - 1), slope, 0};
}

exact_jet exact_activation(size_t activation, exact s) {
    const exact near = fmaxl(-2, fminl(s, 2)); /* far out on a flat side, the terms would cancel */
    exact e;
    switch ((cgrn_activation)activation) {
    case CGRN_GAUSSIAN_UNIT:
        e = expl(-s * s);
        return (exact_jet){e, -2 * s * e, (4 * s * s - 2) * e};
    case CGRN_SIGMOID:
        e = tanhl(s / 2);
        return (exact_jet){(1 + e) / 2, (1 - e * e) / 4, -e * (1 - e * e) / 4};
    case CGRN_ABSOLUTE: return kinks(s, 0, 1, 0);
    case CGRN_RAMP: return (exact_jet){fmaxl(s, 0), s == 0 ? 0.5L : s > 0, 0};
    case CGRN_LINEAR_SIGMOID: return kinks(near, 0.5L, 0, -0.5L);
    case CGRN_BUMP: return kinks(near, 0.5L, -1, 0.5L);
    case CGRN_N_ACTIVATIONS: break;
    }
    abort();
}

static size_t rank_of(const recipe *r) { return r->rank ? r->rank : r->inputs; }

static exact weight(const recipe *r, const model_part *part, size_t axis, size_t j) {
    return r->rank ? part->matrix[axis * r->inputs + j] : axis == j ? part->matrix[j] : 0;
}

static exact coordinate(const recipe *r, const model_part *part, size_t axis, const double *x) {
    exact sum = 0;
    for (size_t j = r->rank ? 0 : axis; j < (r->rank ? r->inputs : axis + 1); j++)
        sum += weight(r, part, axis, j) * ((exact)x[j] - part->origin[j]);
    return sum;
}

/* Adds `product` times each monomial that has `left` more factors, from `first` on. */
static void add_monomials(const model *m, const double *x, const exact *product, size_t first,
                          size_t left, const double **coefficient, exact *sum) {
    const recipe *r = &m->recipe;
    const size_t d = r->inputs, size = 1 + d + d * d;
    if (!left) {
        for (size_t i = 0; i < size; i++)
            sum[i] += **coefficient * product[i];
        *coefficient += r->outputs;
        return;
    }
    exact *next = malloc(size * sizeof *next);
    for (size_t axis = first; axis < rank_of(r); axis++) {
        const exact u = coordinate(r, &m->polynomial, axis, x);
        for (size_t i = 0; i < size; i++)
            next[i] = u * product[i];
        for (size_t i = 0; i < d; i++) {
            const exact w = weight(r, &m->polynomial, axis, i);
            next[1 + i] += w * product[0];
            for (size_t j = 0; w != 0 && j < d; j++) {
                next[1 + d + i * d + j] += w * product[1 + j];
                next[1 + d + j * d + i] += w * product[1 + j];
            }
        }
        add_monomials(m, x, next, axis, left - 1, coefficient, sum);
    }
    free(next);
}

/* Each of these adds c times one function of z to `sum`: its value, gradient and Hessian by z. */

static void add_radial(cgrn_kernel kernel, size_t rank, const exact *z, const double *t, exact c,
                       exact *sum) {
    exact r2 = 0;
    for (size_t a = 0; a < rank; a++)
        r2 += (z[a] - t[a]) * (z[a] - t[a]);
    const exact_jet g = exact_kernel(kernel, r2);
    sum[0] += c * g.value;
    for (size_t a = 0; a < rank; a++) {
        sum[1 + a] += c * g.slope * (z[a] - t[a]);
        for (size_t b = 0; b < rank; b++)
            sum[1 + rank + a * rank + b] +=
                c * (g.curvature * (z[a] - t[a]) * (z[b] - t[b]) + (a == b ? g.slope : 0));
    }
}

static void add_product(cgrn_kernel kernel, size_t rank, const exact *z, const double *t, exact c,
                        exact *sum) {
    exact(*factors)[3] = malloc(rank * sizeof *factors); /* g, g' and g'' along each axis */
    for (size_t a = 0; a < rank; a++) {
        const exact gap = z[a] - t[a];
        const exact_jet g = exact_kernel(kernel, gap * gap);
        factors[a][0] = g.value;
        factors[a][1] = g.slope * gap;
        factors[a][2] =
            kernel.family == CGRN_EXPONENTIAL ? g.value : g.slope + g.curvature * gap * gap;
    }
    /* Entry i is differentiated along axes a and b, where `rank` stands for none. */
    for (size_t i = 0; i < 1 + rank + rank * rank; i++) {
        const size_t a = i ? (i - 1) % rank : rank, b = i > rank ? (i - 1) / rank - 1 : rank;
        exact product = c;
        for (size_t axis = 0; axis < rank; axis++)
            product *= factors[axis][(axis == a) + (axis == b)];
        sum[i] += product;
    }
    free(factors);
}

static void add_unit(cgrn_kernel kernel, size_t rank, const exact *z, const double *w, exact c,
                     exact *sum) {
    exact s = -w[rank];
    for (size_t a = 0; a < rank; a++)
        s += w[a] * z[a];
    const exact_jet g = exact_activation(kernel.family, s);
    sum[0] += c * g.value;
    for (size_t a = 0; a < rank; a++) {
        sum[1 + a] += c * g.slope * w[a];
        for (size_t b = 0; b < rank; b++)
            sum[1 + rank + a * rank + b] += c * g.curvature * w[a] * w[b];
    }
}

static void add_piece(const recipe *r, const model_part *term, size_t output, exact z, exact *sum) {
    size_t piece = 0;
    while (piece < r->centers && term->centers[piece] <= z)
        piece++;
    const exact u = z - term->centers[piece ? piece - 1 : 0];
    for (size_t power = 0; power < 4; power++) {
        exact c = term->coefficients[(4 * piece + power) * r->outputs + output];
        for (size_t order = 0; order <= power && order < 3; order++) {
            sum[order] += c * powl(u, (exact)(power - order));
            c *= (exact)(power - order);
        }
    }
}

/* The chain rule, from derivatives by z to those by x. */
static void add_through_map(const recipe *r, const model_part *term, const exact *by_z,
                            exact *sum) {
    const size_t d = r->inputs, rank = rank_of(r);
    sum[0] += by_z[0];
    for (size_t a = 0; a < rank; a++)
        for (size_t i = 0; i < d; i++) {
            sum[1 + i] += by_z[1 + a] * weight(r, term, a, i);
            exact mixed = 0;
            for (size_t b = 0; b < rank; b++)
                mixed += by_z[1 + rank + a * rank + b] * weight(r, term, b, i);
            for (size_t j = 0; j < d; j++)
                sum[1 + d + i * d + j] += mixed * weight(r, term, a, j);
        }
}

static void add_term(const recipe *r, const model_part *term, size_t output, const double *x,
                     exact *sum) {
    const size_t rank = rank_of(r), kind = r->kernel.kind, width = rank + (kind == CGRN_UNITS);
    exact *z = calloc(rank, sizeof *z), *by_z = calloc(1 + rank + rank * rank, sizeof *by_z);
    for (size_t axis = 0; axis < rank; axis++)
        z[axis] = coordinate(r, term, axis, x);
    if (kind == CGRN_SPLINE) add_piece(r, term, output, z[0], by_z);
    for (size_t i = 0; i < r->centers; i++) {
        const double *center = term->centers + i * width,
                     c = term->coefficients[i * r->outputs + output];
        if (kind == CGRN_RADIAL) add_radial(r->kernel, rank, z, center, c, by_z);
        if (kind == CGRN_TENSOR) add_product(r->kernel, rank, z, center, c, by_z);
        if (kind == CGRN_UNITS) add_unit(r->kernel, rank, z, center, c, by_z);
    }
    add_through_map(r, term, by_z, sum);
    free(z), free(by_z);
}

exact *exact_output(const model *m, size_t output, const double *x) {
    const size_t d = m->recipe.inputs, size = 1 + d + d * d;
    exact *sum = calloc(size, sizeof *sum), *one = calloc(size, sizeof *one);
    const double *coefficient = m->polynomial.coefficients + output;
    one[0] = 1;
    for (size_t degree = 0; degree <= m->recipe.degree; degree++)
        add_monomials(m, x, one, 0, degree, &coefficient, sum);
    for (size_t t = 0; t < m->recipe.terms; t++)
        add_term(&m->recipe, m->terms + t, output, x, sum);
    free(one);
    return sum;
}
